"""Every name that one package of a serving image imports from another exists in the pinned release."""

import gc
import importlib.util
import shutil
import subprocess
import sys
from types import ModuleType, SimpleNamespace
from unittest import mock

import pytest

from e2e.images import plugin
from e2e.images.sources import package, pinned
from e2e.lab.paths import REPO
from images import imports

ASCEND = ["ascend-310p", "ascend-910b"]


@pytest.fixture(autouse=True)
def no_garbage_collection():
    """Parsing makes millions of objects, and each collection would also walk all of torch's."""
    gc.disable()
    yield
    gc.enable()


def providers(image, *names):
    return {name.replace("-", "_"): package(image, name) for name in names}


def build_step(folder, script, *args):
    """Runs one of the Dockerfile's scripts with only the packages in `folder` installed."""
    argv = [sys.executable, "-S", REPO / "images" / script, *args]
    return subprocess.run(argv, env={"PYTHONPATH": str(folder)}, text=True, capture_output=True)


@pytest.fixture
def site(tmp_path, image):
    """vLLM-Omni and vllm-ascend, as pip leaves them."""
    shutil.copytree(package(image, "vllm-omni"), tmp_path / "vllm_omni")
    (tmp_path / "vllm_ascend").symlink_to(package(image, "vllm-ascend"))
    return tmp_path


@pytest.mark.parametrize("image", ASCEND)
def test_the_npu_code_finds_its_names_in_vllm_ascend_only_once_mended(site, image):
    before = build_step(site, "imports.py", "vllm_omni", "vllm_ascend")
    assert before.returncode == 1
    assert before.stderr.splitlines()[:-1] == [
        "vllm_omni/platforms/npu/_310p/__init__.py imports vllm_ascend.utils.is_310p, which does not exist"
    ]
    assert build_step(site, "mend_ascend.py").returncode == 0
    after = build_step(site, "imports.py", "vllm_omni", "vllm_ascend")
    assert (after.returncode, after.stderr) == (0, "")
    dockerfile = (REPO / "images" / image / "Dockerfile").read_text()
    assert dockerfile.index("/mend_ascend.py") < dockerfile.index("/imports.py vllm_omni vllm vllm_ascend")


@pytest.mark.parametrize("image", ["ascend-310p"])
def test_mended_it_tells_a_310p_from_a_910b(site):
    """Runs upstream's own check on vllm-ascend's, without the packages' `__init__`, which need the card's libraries."""
    assert build_step(site, "mend_ascend.py").returncode == 0
    spec = importlib.util.spec_from_file_location("check", site / "vllm_omni/platforms/npu/_310p/__init__.py")
    check = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(check)
    answers = {}
    for built_for in ("_310P", "A2"):
        info = SimpleNamespace(__device_type__=built_for)
        with mock.patch.dict(sys.modules):
            for name in ("vllm_ascend", "vllm_ascend.device"):
                sys.modules[name] = ModuleType(name)
                sys.modules[name].__path__ = [str(site.joinpath(*name.split(".")))]
            sys.modules["vllm_ascend"]._build_info = info
            answers[built_for] = check.is_310p()
    assert answers == {"_310P": True, "A2": False}


def test_vllm_omni_finds_its_names_in_vllm_on_rocm_and_so_on_the_others():
    releases = {
        (pinned(image, "vllm-omni"), pinned(image, "vllm")) for image in ("rocm", "cuda", "cuda-models", *ASCEND)
    }
    assert len(releases) == 1, "check each pair"
    assert imports.missing(package("rocm", "vllm-omni"), providers("rocm", "vllm")) == {}


def test_easymagpies_vllm_omni_lacks_only_the_names_that_are_known_to_be_harmless():
    found = imports.missing(package("easymagpie", "vllm-omni"), providers("easymagpie", "vllm"))
    assert found.keys() == imports.known_absent()


def test_the_plugins_listed_names_exist():
    commit = (REPO / "images" / "easymagpie" / "Dockerfile").read_text().partition("PLUGIN_COMMIT=")[2].split()[0]
    assert commit in plugin.NAMES.read_text(), "list the names of the new commit"
    roots = providers("easymagpie", "vllm", "vllm-omni")
    assert [name for name in plugin.names() if not imports.exists(name, roots[name.partition(".")[0]])] == []
