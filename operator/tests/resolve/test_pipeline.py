from pathlib import Path

import pytest

from tests.resolve.specs import CATALOG, document
from tts_operator.catalog.load import with_recipe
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


def problems(recipe=(), images=None, **spec):
    catalog = with_recipe(CATALOG, RECIPE | dict(recipe), Path())
    return list(map(str, resolve(document("own", **spec), catalog, images or Images()).problems))


@pytest.mark.parametrize(
    "spec", [{}, {"recipe": {"image": "cuda-models"}}, {"podTemplate": {"spec": {"containers": [{"name": "engine"}]}}}]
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
