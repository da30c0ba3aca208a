import json

import pytest

from tests.resolve.specs import CATALOG, codec, config, flag, joined, resolution, resolved, talker
from tts_operator import __version__
from tts_operator.resolve.fitting import cards_that_fit
from tts_operator.resolve.result import HEAD_HOST, POD_IP, Download, Images

VOLUME = {"persistentVolumeClaim": {"claimName": "local-models", "subPath": "local/realtime"}}
CELLS = [
    (name, card.name)
    for name, it in CATALOG.recipes.items()
    if not it.unservable
    for card in cards_that_fit(it, CATALOG)
]


@pytest.mark.parametrize(("variant", "hardware"), CELLS)
def test_variant_and_hardware_are_enough(variant, hardware):
    result = resolution(variant, hardware, source=VOLUME if variant == "easymagpie" else None)
    assert result.problems == []
    noncommercial = CATALOG.recipe(variant).licence.commercial_use == "forbidden"
    assert [it.cause.endswith("forbids commercial use") for it in result.warnings] == [True] * noncommercial
    (engine,) = result.resolved.engines
    assert engine.placement.accelerators == (hardware != "CPU")
    assert config(engine)["pipeline"] == CATALOG.recipe(variant).pipeline


def test_a_hub_id_in_any_case_names_the_recipe():
    result = resolved("openmoss-team/moss-tts-local-transformer-V1.5", "H200")
    assert (result.variant, result.model_name) == (
        "moss-tts-local-v1.5",
        "OpenMOSS-Team/MOSS-TTS-Local-Transformer-v1.5",
    )
    assert (result.speech.sample_rate, result.speech.channels, result.speech.reference) == (48000, 2, "required")


@pytest.mark.parametrize(
    ("source", "argument", "main"),
    [
        (None, "OpenMOSS-Team/MOSS-TTSD-v1.0", [Download(repo="OpenMOSS-Team/MOSS-TTSD-v1.0")]),
        (
            {"hub": {"revision": "abc123"}},
            "OpenMOSS-Team/MOSS-TTSD-v1.0",
            [Download(repo="OpenMOSS-Team/MOSS-TTSD-v1.0", revision="abc123")],
        ),
        (
            {"hub": {"repo": "acme/local"}},
            "/models/MOSS-TTSD-v1.0",
            [Download(repo="acme/local", path="/models/MOSS-TTSD-v1.0")],
        ),
        (VOLUME, "/models/MOSS-TTSD-v1.0", []),
    ],
)
def test_sources(source, argument, main):
    result = resolved("moss-ttsd-v1.0", source=source)
    assert result.engines[0].argv[:3] == ["vllm", "serve", argument]
    assert flag(result.engines[0].argv, "--served-model-name") == "OpenMOSS-Team/MOSS-TTSD-v1.0"
    assert result.downloads == [*main, Download(repo="OpenMOSS-Team/MOSS-Audio-Tokenizer")]


def test_the_aligner_is_downloaded_unless_it_is_built_in():
    assert resolved(stages={"aligner": {}}).downloads[-1].repo == "Qwen/Qwen3-ForcedAligner-0.6B"
    piper = resolved("piper-24k-mono", "CPU", stages={"aligner": {}}, topology="Split")
    assert piper.downloads == []
    assert (piper.engines[0].argv[2], piper.engines[0].aligner_argv) == ("/opt/voices", None)


@pytest.mark.parametrize("variant", ["piper-24k-mono", "piper-22k-mono", "piper-48k-stereo"])
def test_the_cpu_engine_is_told_the_format_that_the_canary_expects(variant):
    result = resolved(variant, "CPU")
    told = config(result.engines[0])["stages"][1]["hf_overrides"]
    assert told == {"sample_rate": result.speech.sample_rate, "channels": result.speech.channels}


def test_every_stage_on_the_310p_is_float16_on_v1():
    (engine,) = resolved(hardware="Ascend310P", stages={"talker": {"maxModelLen": 16384}, "aligner": {}}).engines
    stages = [*config(engine)["stages"], json.loads(flag(engine.argv, "--stage-overrides"))["2"]]
    assert [stage["dtype"] for stage in stages] == ["float16"] * 3
    assert config(engine)["model_runner"] == "v1"


def test_an_allowed_key_is_passed_on_with_a_warning():
    result = resolution(allowUnknownKeys=["newer"], **talker(engineArgs={"newer": {"a": [1]}}))
    assert config(result.resolved.engines[0])["stages"][0]["newer"] == {"a": [1]}
    assert [warning.field for warning in result.warnings] == ["spec.stages.talker.engineArgs.newer"]


def test_a_dead_key_changes_nothing():
    assert resolved(**joined(codec_streaming=True)).engines == resolved().engines


def test_what_the_api_server_changes_does_not_change_the_config():
    written = talker(samplingParams={"top_p": 1.0, "top_k": 3}, engineArgs={"hf_overrides": {"b": 1, "a": 2}})
    stored = talker(samplingParams={"top_k": 3, "top_p": 1}, engineArgs={"hf_overrides": {"a": 2, "b": 1}})
    assert resolved(**written).engines == resolved(**stored).engines


@pytest.mark.parametrize(
    ("spec", "images", "expected"),
    [
        ({}, Images(), "vllm/vllm-omni:v0.30.0"),
        ({}, Images(mirror="mirror.example/hub/"), "mirror.example/hub/vllm/vllm-omni:v0.30.0"),
        ({}, Images(overrides={"cuda": "mine:1"}), "mine:1"),
        ({"image": "own:2"}, Images(overrides={"cuda": "mine:1"}), "own:2"),
        ({"topology": "Split"}, Images(registry="r"), f"r/cuda:{__version__}"),
        ({"hardware": "MI300X"}, Images(registry="r"), f"r/rocm:{__version__}"),
        ({"variant": "easymagpie", "source": VOLUME}, Images(registry="r"), f"r/easymagpie:{__version__}"),
    ],
)
def test_images(spec, images, expected):
    assert resolved(images=images, **spec).engines[0].image == expected


def test_split_pods_find_each_other():
    result = resolved(hardware="H200", topology="Split", **codec(hardware="H100", engineArgs={"env": {"A": "1"}}))
    head, worker = result.engines
    assert [(it.role, it.placement.hardware) for it in result.engines] == [("talker", "H200"), ("codec", "H100")]
    assert flag(head.argv, "--omni-master-address") is POD_IP
    assert flag(worker.argv, "--omni-master-address") is HEAD_HOST
    assert head.deploy_config == worker.deploy_config
    assert (worker.env["A"], "A" in head.env, "env" in config(worker)["stages"][1]) == ("1", False, False)
    (connector,) = config(head)["connectors"].values()
    for port in (int(flag(head.argv, "--omni-master-port")), connector["extra"]["zmq_port"], 32768, 60999):
        assert any(first <= port <= last for first, last in result.private_ports)
    assert not any(first <= 8000 <= last for first, last in result.private_ports)
    assert connector["extra"]["zmq_port"] + 1024 * (head.max_joins - 1) <= 65535


def test_the_number_of_codec_pods_changes_no_engine():
    one, many = (resolved(topology="Split", **codec(replicas=count)) for count in (1, 15))
    assert (one.engines, one.private_ports) == (many.engines, many.private_ports)


@pytest.mark.parametrize(
    ("hardware", "name"),
    [
        ("H100", "NixlConnector"),
        ("MI300X", "MooncakeTransferEngineConnector"),
        ("Ascend310P", "YuanrongTransferEngineConnector"),
    ],
)
def test_the_default_network_connector(hardware, name):
    result = resolution(hardware=hardware, topology="Split")
    assert result.warnings == []
    assert [it["name"] for it in config(result.resolved.engines[0])["connectors"].values()] == [name]


def test_rdma_is_requested_at_both_ends():
    for engine in resolved(topology="Split", **joined("Nixl", {"rdma/hca": 2})).engines:
        for amounts in engine.placement.resources.values():
            assert (amounts["rdma/hca"], amounts["nvidia.com/gpu"]) == ("2", "1")
