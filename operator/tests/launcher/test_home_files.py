import json

import pytest

from tts_operator.launcher import models
from tts_operator.launcher.config import Config, Failure
from tts_operator.render.revision import render_revision
from tts_operator.resolve.result import Images

from ..resolve.specs import resolved

FILE = "models/Fun-CosyVoice3-0.5B-2512/speech_tokenizer_v3.onnx"
COPY = ".cache/s3tokenizer/speech_tokenizer_v3_25hz.onnx"


def settings(source=None):
    revision = render_revision("tts", resolved("cosyvoice3", source=source), Images(), {})
    return json.loads(revision.config_maps[f"tts-{revision.name}-engine"]["launcher.json"])


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return Config(root=tmp_path, home_files=settings({"persistentVolumeClaim": {"claimName": "own"}})["homeFiles"])


def test_a_library_finds_its_file_at_home_and_cannot_change_the_checkpoints(config, tmp_path):
    (tmp_path / FILE).parent.mkdir(parents=True)
    (tmp_path / FILE).write_text("weights")
    models.environment(config)
    assert (tmp_path / "home" / COPY).read_text() == "weights"
    (tmp_path / "home" / COPY).write_text("a download")
    assert (tmp_path / FILE).read_text() == "weights"


def test_a_checkpoint_without_it_is_named(config):
    with pytest.raises(Failure, match=r"has no speech_tokenizer_v3\.onnx"):
        models.environment(config)


def test_a_checkpoint_from_the_hub_is_linked_where_the_file_is_read():
    hub = settings()
    assert hub["homeFiles"] == {COPY: f"{hub['models'][0]['path']}/speech_tokenizer_v3.onnx"}
