import os
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import packaging
import pytest
import yaml

from e2e.lab import tool
from e2e.lab.paths import REPO
from tts_operator import __version__

FOLDERS = sorted(path.parent.name for path in REPO.glob("images/*/Dockerfile"))


def call(*argv, **options):
    result = subprocess.run(argv, cwd=REPO, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options)
    return result.returncode, result.stdout


def make(*args):
    env = {name: value for name, value in os.environ.items() if name not in ("REGISTRY", "MAKEFLAGS", "MAKELEVEL")}
    return call("make", "--dry-run", "BUILDER=docker", *args, env=env)


def test_hadolint_has_no_complaint():
    dockerfiles = [*REPO.glob("images/*/Dockerfile"), *REPO.glob("e2e/*/*Dockerfile")]
    assert call(Path(sys.executable).with_name("hadolint"), *dockerfiles) == (0, "")


def test_actionlint_has_no_complaint():
    assert call(tool("actionlint"), *REPO.glob(".github/workflows/*.yaml")) == (0, "")


def test_a_tag_publishes_every_image():
    workflow = yaml.safe_load((REPO / ".github" / "workflows" / "images.yaml").read_text())
    assert sorted(cell["image"] for cell in workflow["jobs"]["push"]["strategy"]["matrix"]["include"]) == FOLDERS


def test_make_builds_and_pushes_under_the_name_that_the_operator_expects():
    _, commands = make("images", "push", "REGISTRY=example.com/tts/", "IMAGES=rocm")
    reference = f"example.com/tts/rocm:{__version__}"
    assert [line.split() for line in commands.splitlines()] == [
        ["docker", "build", "--file", "images/rocm/Dockerfile", "--tag", reference, "."],
        ["docker", "push", reference],
    ]


def test_make_asks_for_a_registry():
    code, message = make("images")
    assert code == 2
    assert "make images push REGISTRY=" in message


@pytest.fixture(scope="module")
def vendor_image(tmp_path_factory):
    """A stand-in for a vendor's image, with its own build of torch, and a folder for an index."""
    root = tmp_path_factory.mktemp("vendor")
    for name, version, *needs in [
        ("torch", "2.10.0+vendor"),
        ("torch", "2.13.0"),
        ("small", "1.0", "torch"),
        ("omni", "0.30.0", "small", "cuda-only==1", 'absent; extra == "dev"'),
        ("greedy", "1.0", "torch>=2.13"),
    ]:
        with zipfile.ZipFile(root / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
            head = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
            files = {
                "METADATA": "\n".join(head + [f"Requires-Dist: {need}" for need in needs]),
                "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true",
                "RECORD": "",
            }
            for file, text in files.items():
                wheel.writestr(f"{name}-{version}.dist-info/{file}", text)
    venv.create(root, with_pip=True)
    (site,) = root.glob("lib/*/site-packages")
    (site / "packaging").symlink_to(Path(packaging.__file__).parent)
    zipfile.ZipFile(root / "torch-2.10.0+vendor-py3-none-any.whl").extractall(site)
    return root


def install(root, base, added, *left_out):
    (root / "base.txt").write_text(base)
    (root / "requirements.txt").write_text(added)
    env = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(root), "PIP_CONFIG_FILE": os.devnull}
    return call(root / "bin" / "python", "images/install.py", root, *left_out, env=env)


def installed(root):
    return {path.stem for path in root.glob("lib/*/site-packages/*.dist-info")}


def test_a_build_adds_dependencies_except_those_left_out(vendor_image):
    code, output = install(vendor_image, "torch==2.10.0  # note", "omni==0.30.0", "cuda-only")
    assert code == 0, output
    assert installed(vendor_image) >= {"omni-0.30.0", "small-1.0", "torch-2.10.0+vendor"}


def test_a_build_on_the_wrong_base_fails_and_says_why(vendor_image):
    assert install(vendor_image, "torch==2.13.0\nvllm==0.30.0", "omni==0.30.0") == (
        1,
        "torch==2.13.0 is needed, and 2.10.0+vendor is installed\nvllm==0.30.0 is needed, and vllm is not installed\n",
    )


def test_a_build_fails_rather_than_replace_the_vendors_torch(vendor_image):
    code, _ = install(vendor_image, "torch==2.10.0", "greedy")
    assert code == 1
    assert "torch-2.10.0+vendor" in installed(vendor_image)
