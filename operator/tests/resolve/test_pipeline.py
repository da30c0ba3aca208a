from pathlib import Path

import pytest

from tests.resolve.specs import CATALOG, document
from tts_operator.catalog.load import load_catalog, with_recipe
from tts_operator.resolve.resolver import resolve
from tts_operator.resolve.result import Images

RECIPE = {
    "name": "own",
    "hubId": "acme/own",
    "pipeline": "voxcpm3",
    "platforms": ["cuda", "cpu"],
    "speech": {"sampleRate": 24000, "channels": 1},
    "stages": {"talker": {}},
}
PLUGIN = {"spec": {"containers": [{"name": "engine", "env": [{"name": "PYTHONPATH", "value": "/plugin"}]}]}}


def resolution(recipe=(), images=None, catalog=CATALOG, **spec):
    return resolve(document("own", **spec), with_recipe(catalog, RECIPE | dict(recipe), Path()), images or Images())


def problems(**given):
    return list(map(str, resolution(**given).problems))


@pytest.mark.parametrize(
    "spec",
    [
        {},
        {"images": Images(registry="site", mirror="copy")},
        {"recipe": {"image": "cuda-models"}},
        {"podTemplate": {"spec": {"containers": [{"name": "engine"}]}}},
    ],
)
def test_an_unknown_pipeline_is_refused_on_the_default_image(spec):
    (problem,) = problems(**spec)
    assert 'vllm-omni 0.30.0 has no pipeline "voxcpm3" (it has voxcpm2)' in problem


@pytest.mark.parametrize(
    "given",
    [
        {"recipe": {"pipeline": "voxcpm2"}},
        {"recipe": {"image": "example/own:1"}},
        {"recipe": {"env": {"VLLM_PLUGINS": "own"}}},
        {"image": "example/own:1"},
        {"podTemplate": PLUGIN},
        {"images": Images(overrides={"cuda": "example/own:1"})},
        {"hardware": "CPU"},
    ],
)
def test_another_engine_may_have_it(given):
    assert problems(**given) == []


def test_a_cards_own_stock_image_may_have_it(tmp_path):
    (tmp_path / "own.yaml").write_text('{kind: Hardware, name: H100, stockImage: "acme/vllm-omni:v0.32.0"}')
    assert problems(catalog=load_catalog(tmp_path)) == []


def test_a_pipeline_that_gives_no_audio_is_refused():
    (problem,) = problems(recipe={"pipeline": "bagel"})
    assert "gives no audio" in problem


def test_stages_that_are_not_the_pipelines_get_a_warning():
    assert resolution({"pipeline": "voxcpm2"}).warnings == []
    (warning,) = resolution({"pipeline": "qwen3_tts"}).warnings
    assert warning.cause == "the stages of own are autoregressive, and qwen3_tts has autoregressive, generation"


@pytest.mark.parametrize(
    ("codec", "warned"),
    [({}, ["talker", "codec"]), ({"gpuMemoryUtilization": 0.05}, ["talker"]), ({"device": 1}, [])],
)
def test_stages_that_would_each_take_most_of_one_card_get_a_warning(codec, warned):
    found = resolution({"pipeline": "qwen3_tts", "stages": {"talker": {}, "codec": {}}}, stages={"codec": codec})
    assert [it.field for it in found.warnings] == [f"spec.stages.{name}.gpuMemoryUtilization" for name in warned]
