import pytest

from tts_operator.launcher import preflight
from tts_operator.launcher.config import Config, Failure


def install(folder, monkeypatch, vllm, omni):
    for name, version in (("vllm", vllm), ("vllm_omni", omni)):
        (folder / f"{name}-{version}.dist-info").mkdir()
        (folder / f"{name}-{version}.dist-info/METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
    monkeypatch.syspath_prepend(folder)


@pytest.mark.parametrize("omni", ["0.30.1", "0.30.0rc1+npu", "0.1.dev7+gabc"])
def test_accepts_versions_that_may_match(tmp_path, monkeypatch, omni):
    install(tmp_path, monkeypatch, "0.30.0+cu130", omni)
    assert preflight.check(Config()) is None


def test_refuses_versions_that_differ(tmp_path, monkeypatch):
    install(tmp_path, monkeypatch, "0.31.0", "0.30.0")
    with pytest.raises(Failure, match=r"vllm 0\.31 and vllm-omni 0\.30"):
        preflight.check(Config())
    monkeypatch.setenv("TTS_LAUNCHER_SKIP_CHECKS", "accelerator,versions")
    preflight.check(Config())


@pytest.mark.parametrize(("platform", "device"), [("cuda", "nvidia3"), ("rocm", "kfd"), ("npu", "davinci0")])
def test_needs_a_device_and_not_just_a_driver(tmp_path, platform, device):
    config = Config(platform=platform, accelerators=1, root=tmp_path)
    (tmp_path / "dev").mkdir()
    (tmp_path / "dev/nvidiactl").touch()
    (tmp_path / "dev/davinci_manager").touch()
    with pytest.raises(Failure, match=f"No {platform} accelerator"):
        preflight.check(config)
    (tmp_path / "dev" / device).touch()
    preflight.check(config)
