"""What the launcher adds to the engine's environment, for images with different packages."""

import py_compile
from importlib import metadata
from pathlib import Path

import pytest

from tts_operator.launcher import compiled, plugins
from tts_operator.launcher.config import Config, Failure


@pytest.fixture
def image(tmp_path, monkeypatch):
    def install(folder, version):
        for name in ("vllm", "vllm_omni"):
            (info := tmp_path / folder / f"{name}-{version}.dist-info").mkdir(parents=True)
            (info / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
        (source := tmp_path / folder / "vllm/v1/engine/core.py").parent.mkdir(parents=True)
        source.touch()
        monkeypatch.syspath_prepend(tmp_path / folder)
        return source

    return install


@pytest.fixture
def config(tmp_path):
    return Config(root=tmp_path)


def after(step, config, **env):
    step(config, env)
    return env


def test_bytecode_goes_to_the_volume_in_a_folder_for_each_set_of_packages(image, config):
    image("old", "0.30.0")
    first = after(compiled.prepare, config, PYTHONDONTWRITEBYTECODE="1")
    assert list(first) == ["PYTHONPYCACHEPREFIX"]
    assert Path(first["PYTHONPYCACHEPREFIX"]).is_relative_to(config.root / "cache/compiled")
    assert after(compiled.prepare, config) == first
    image("new", "0.30.1")
    assert after(compiled.prepare, config) != first


def test_an_images_own_bytecode_and_a_users_choice_are_kept(image, config):
    source = image("site", "0.30.0")
    assert after(compiled.prepare, config, PYTHONPYCACHEPREFIX="") == {"PYTHONPYCACHEPREFIX": ""}
    py_compile.compile(source)
    assert after(compiled.prepare, config) == {}


def test_cache_folders_are_made_on_the_volume_alone(config):
    after(compiled.prepare, config, OURS=f"{config.root}/cache/compiled/npu/a", THEIRS=f"{config.root}/b")
    assert ((config.root / "cache/compiled/npu/a").is_dir(), (config.root / "b").exists()) == (True, False)


def declared(env):
    (distribution,) = metadata.distributions(path=[env["PYTHONPATH"]])
    return {entry.name: entry.value for entry in distribution.entry_points.select(group="vllm.general_plugins")}


def test_patches_load_beside_a_users_own_list_of_plugins(image, config):
    image("site", "0.30.1.dev5")
    skipped = "request_checks, nixl_connections,nixl_last_chunk,connector_fields,mooncake_pin"
    env = after(plugins.install_patches, config, VLLM_PLUGINS="mine", TTS_LAUNCHER_SKIP_PATCHES=skipped)
    assert declared(env) == {"tts_single_connector": "tts_patches:single_connector"}
    assert env["VLLM_PLUGINS"] == "mine,tts_single_connector"


@pytest.mark.parametrize("version", ["0.24.0", "0.300.0"])
def test_other_releases_are_not_patched(image, config, version):
    image("site", version)
    assert after(plugins.install_patches, config) == {}


def test_a_misspelt_patch_is_named(config):
    with pytest.raises(Failure, match=r"names 'single'\. The patches are single_connector, "):
        after(plugins.install_patches, config, TTS_LAUNCHER_SKIP_PATCHES="single")
