"""Pipelines of any length, whose stages have the recipe's own names."""

import pytest
import yaml

from tts_operator.catalog.load import load_catalog
from tts_operator.render.revision import codec_pods, render_revision, revision_name
from tts_operator.resolve.resolver import resolve
from tts_operator.resolve.result import Images

from .specs import CATALOG, config, document, flag

# The stages are in the order that Helm gives them.
RECIPES = """
kind: Recipe
name: two
extends: qwen3-tts-1.7b-base
stages:
  talker: null
  codec: null
  aligner: null
  clock: {kind: aligner, memory: {share: 0.1, weightsGiB: 2}}
  decoder: {id: 1, kind: generation, memory: {share: 0.2, weightsGiB: 1}}
  model: {id: 0, kind: autoregressive, memory: {share: 0.4, weightsGiB: 4}}
---
kind: Recipe
name: three
extends: two
pipeline: nemotron_voicechat
stages:
  decoder: {id: 2}
  middle: {id: 1, kind: autoregressive, memory: {share: 0.1, weightsGiB: 1}}
---
kind: Recipe
name: unpackaged
extends: two
packages: [phonemizer]
"""


@pytest.fixture(scope="module")
def resolution(tmp_path_factory):
    file = tmp_path_factory.mktemp("recipes") / "own.yaml"
    file.write_text(RECIPES)
    catalog = load_catalog(file)
    return lambda *args, **spec: resolve(document(*args, **spec), catalog, Images())


def connector(sender, receiver, kind="SharedMemory", **extra):
    return {"from": sender, "to": receiver, "type": kind, "extra": extra}


def test_three_stages_are_chained_by_id_and_tuned_by_name(resolution):
    own = [connector("middle", "decoder", codec_chunk_frames=10)]
    resolved = resolution("three", stages={"middle": {"maxNumSeqs": 3}, "clock": {}}, connectors=own).resolved
    (engine,) = resolved.engines
    deploy = config(engine)
    assert resolved.stages == ["model", "middle", "decoder", "clock"]
    assert [(it.get("input_connectors"), it.get("output_connectors")) for it in deploy["stages"]] == [
        (None, {"to_stage_1": "model_to_middle"}),
        ({"from_stage_0": "model_to_middle"}, {"to_stage_2": "middle_to_decoder"}),
        ({"from_stage_1": "middle_to_decoder"}, None),
    ]
    assert [it["extra"]["codec_chunk_frames"] for it in deploy["connectors"].values()] == [25, 10]
    assert [it.get("max_num_seqs") for it in deploy["stages"]] == [None, 3, None]
    assert list(yaml.safe_load(flag(engine.argv, "--stage-overrides"))) == ["3"]
    assert render_revision("tts", resolved, Images(), {}).word_timestamps


def test_split_puts_the_second_stage_in_the_codec_pods_whatever_its_name(resolution):
    def split(**decoder):
        return resolution("two", topology="Split", stages={"decoder": {"hardware": "l4"} | decoder}).resolved

    assert [(it.role, it.placement.hardware) for it in split().engines] == [("talker", "H100"), ("codec", "L4")]
    assert codec_pods(split(replicas=3)) == 3
    assert revision_name(split(replicas=3)) == revision_name(split(hardware="L4"))


def test_an_empty_stage_is_the_same_revision_unless_it_is_the_aligner(resolution):
    plain, empty, aligned = (resolution("two", stages=it).resolved for it in ({}, {"model": {}}, {"clock": {}}))
    assert revision_name(plain) == revision_name(empty) != revision_name(aligned)
    assert [it.field for it in resolution("two", stages={"clock": None}).warnings] == ["spec.stages.clock"]


def test_a_cards_settings_for_a_usual_stage_reach_others_of_its_kind(resolution):
    (engine,) = resolution("two", "Ascend310P").resolved.engines
    assert [it["enforce_eager"] for it in config(engine)["stages"]] == [True, True]


@pytest.mark.parametrize(
    ("variant", "spec", "field", "words"),
    [
        ("two", {"stages": {"talker": {}}}, "stages.talker", "use model, decoder or clock"),
        ("two", {"stages": {"decodr": {}}}, "stages.decodr", "did you mean decoder?"),
        ("two", {"stages": {"a\nb": {}}}, r"stages.a\nb", r"has no a\nb stage"),
        ("two", {"connectors": [connector("talker", "codec")]}, "connectors[0]", "join model to decoder"),
        ("three", {"connectors": [connector("model", "decoder")]}, "connectors[0]", "or middle to decoder"),
        ("three", {"topology": "Split"}, "topology", "stays in one pod"),
        ("three", {"connectors": [connector("middle", "decoder", "Nixl")]}, "connectors[0].type", "stays in one pod"),
        ("indextts-2", {"asyncChunk": True}, "asyncChunk", "has no chunks"),
        ("indextts-2.5", {"hardware": "GB300"}, "hardware", "has no amd64 host"),
        ("unpackaged", {}, "image", "needs phonemizer"),
    ],
)
def test_refusals(resolution, variant, spec, field, words):
    (problem,) = resolution(variant, **spec).problems
    assert problem.field == f"spec.{field}"
    assert words in str(problem)


def test_a_spec_may_bring_the_image_that_has_a_recipes_packages(resolution):
    assert resolution("unpackaged", image="example.com/own:1").problems == []


def test_a_diffusion_stage_has_keys_of_its_own(resolution):
    def problems(variant, **arguments):
        first = CATALOG.recipe(variant).chain[0]
        return [it.cause for it in resolution(variant, stages={first: {"engineArgs": arguments}}).problems]

    unknown = ["the engine has no such key here"]
    assert (problems("omnivoice", step_execution=True), problems("omnivoice", block_size=16)) == ([], unknown)
    assert (problems("voxcpm2", step_execution=True), problems("voxcpm2", block_size=16)) == (unknown, [])


def test_a_diffusion_stage_has_sampling_parameters_of_its_own(resolution):
    def sampled(**parameters):
        return resolution("omnivoice", stages={"diffusion": {"samplingParams": parameters}})

    (stage,) = config(sampled(num_inference_steps=16).resolved.engines[0])["stages"]
    assert stage["default_sampling_params"] == {"num_inference_steps": 16}
    assert [it.field for it in sampled(temperature=0.3).problems] == [
        "spec.stages.diffusion.samplingParams.temperature"
    ]
