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
from images.install import read_pins
from tts_operator import __version__
from tts_operator.catalog.load import load_catalog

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


def test_each_recipes_image_has_its_packages():
    needing = [recipe for recipe in load_catalog().recipes.values() if recipe.packages]
    for recipe in needing:
        pins = read_pins(REPO / "images" / recipe.image / "requirements.txt")
        assert set(recipe.packages) <= {pin.name for pin in pins}, recipe.name
    assert needing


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
        ("kit", "1.0", 'voice; extra == "tts"', 'absent; extra == "asr"'),
        ("voice", "1.0"),
        ("greedy", "1.0", "torch>=2.13"),
        ("tts", "1.0", "whisper"),
        ("whisper", "1.0", "triton"),
        ("triton", "3.0"),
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


def test_a_build_follows_extras_and_markers(vendor_image):
    code, output = install(vendor_image, "torch==2.10.0", 'kit[tts]==1.0\nabsent==1; platform_machine == "vax"')
    assert code == 0, output
    assert installed(vendor_image) >= {"kit-1.0", "voice-1.0"}


def test_a_build_on_the_wrong_base_fails_and_says_why(vendor_image):
    assert install(vendor_image, "torch==2.13.0\nvllm==0.30.0", "omni==0.30.0") == (
        1,
        "torch==2.13.0 is needed, and 2.10.0+vendor is installed\nvllm==0.30.0 is needed, and vllm is not installed\n",
    )


def test_a_build_fails_rather_than_replace_the_vendors_torch(vendor_image):
    code, _ = install(vendor_image, "torch==2.10.0", "greedy")
    assert code == 1
    assert "torch-2.10.0+vendor" in installed(vendor_image)


def test_a_build_fails_if_a_dependency_brings_in_what_is_left_out(vendor_image):
    code, output = install(vendor_image, "torch==2.10.0", "tts", "triton")
    assert (code, output.splitlines()[-1]) == (1, "triton was to be left out, and a dependency brought it in")
    call(vendor_image / "bin" / "python", "-m", "pip", "uninstall", "--yes", "triton")
    code, output = install(vendor_image, "torch==2.10.0", "tts\nwhisper", "triton")
    assert code == 0, output
    assert "triton-3.0" not in installed(vendor_image)


PROVIDER = {
    "__init__.py": "LAZY = ['OnDemand']\ndef __getattr__(name): ...",
    "star.py": "from .utils import *",
    "folder/module.py": "",
    "utils.py": """
from typing import TYPE_CHECKING
import os as renamed
first, second = 1, 2
declared: int
try:
    def guarded():
        local = 1
except ImportError:
    pass
if TYPE_CHECKING:
    from os import for_types
""",
}


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("from vendor.utils import renamed, second, guarded", []),
        ("from vendor import OnDemand, utils\nimport vendor.folder.module\nfrom vendor.star import first", []),
        ("from other import anything\nfrom .vendor import anything\nif TYPE_CHECKING:\n  import vendor.gone", []),
        ("def f():\n  try:\n    from vendor.utils import gone\n  except ImportError:\n    pass", ["utils.gone"]),
        ("from vendor.utils import declared, for_types, local", ["utils.declared", "utils.for_types", "utils.local"]),
        ("import vendor.gone\nfrom vendor import Never\nfrom vendor.star import no", ["Never", "gone", "star.no"]),
    ],
)
def test_a_build_fails_on_an_import_of_a_name_that_is_not_there(tmp_path, code, absent):
    for name, text in {"omni/__init__.py": code, **{f"vendor/{name}": text for name, text in PROVIDER.items()}}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    status, output = call(sys.executable, "images/imports.py", "omni", "vendor", env={"PYTHONPATH": str(tmp_path)})
    expected = [f"omni/__init__.py imports vendor.{name}, which does not exist" for name in absent]
    assert (status, output.splitlines()[:-1]) == (bool(absent), expected)
