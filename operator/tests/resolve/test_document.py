import copy

import pytest

from tests.resolve.specs import CATALOG, document, joined, resolution, talker
from tts_operator.resolve.resolver import resolve
from tts_operator.resolve.result import Images

FULL = document(
    source={"hub": {"repo": "acme/tuned", "revision": "main"}},
    topology="Split",
    dtype="float16",
    allowUnknownKeys=["newer"],
    stages={
        "talker": {
            "maxNumSeqs": 8,
            "samplingParams": {"top_k": 5, "min_tokens": 1},
            "engineArgs": {"newer": 1, "env": {"A": "b"}, "compilation_config": {"cudagraph_capture_sizes": [1]}},
            "unset": ["silence_ban_frames"],
        },
        "codec": {"replicas": 2, "engineArgs": {"tensor_parallel_size": 1, "kv_cache_dtype": "auto"}},
        "aligner": {},
    },
    voices=[{"name": "ada", "text": "Hi.", "audio": {"secretKeyRef": {"name": "a", "key": "b"}}}],
    rollout={"maxSurge": 1, "drainTimeout": "1m"},
    **joined("Nixl", {"rdma/hca": 1}, zmq_port=30000, codec_chunk_frames=10, initial_codec_chunk_frames=1),
)
ODD_VALUES = [None, True, -1, 10**400, 0.5, float("inf"), "", "\x1b[0m", [], [None], {}, {"\n": {}}]


def paths(value, path=()):
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for step, item in items:
        yield (*path, step)
        yield from paths(item, (*path, step))


def fields(changed):
    return [problem.field for problem in resolve(changed, CATALOG, Images()).problems]


@pytest.mark.parametrize("value", ODD_VALUES, ids=lambda value: ascii(value)[:12])
def test_any_value_anywhere_gives_a_result_or_printable_reasons(value):
    for path in paths(FULL):
        holder = changed = copy.deepcopy(FULL)
        for step in path[:-1]:
            holder = holder[step]
        holder[path[-1]] = value
        result = resolve(changed, CATALOG, Images())
        assert (result.resolved is None) == bool(result.problems), path
        assert all(str(problem).isprintable() for problem in result.problems), path


def test_the_document_is_left_as_it_was():
    before = copy.deepcopy(FULL)
    assert fields(FULL) == []
    assert before == FULL


@pytest.mark.parametrize("name", [None, 7, "", "1st", "Upper", "dotted.name", "a" * 46, "line\n"])
def test_a_name_that_a_service_cannot_have(name):
    assert fields(document() | {"metadata": {"name": name}}) == ["metadata.name"]


def test_the_envelope():
    assert fields(document() | {"apiVersion": "tts-operator.io/v1", "hardware": "H100"}) == ["apiVersion", "hardware"]
    assert fields(document() | {"spec": {}}) == ["spec.model", "spec.hardware"]
    assert fields(document() | {"spec": []}) == ["spec"]
    assert fields(document() | {"status": {"anything": 1}}) == []


def test_limits():
    deep = {}
    for _ in range(2000):
        deep = {"a": deep}
    assert "24 levels" in str(resolution(podTemplate=deep).problems)
    assert "256 KiB" in str(resolution(podTemplate={"a": "x" * 300_000}).problems)
    many = resolution(**talker(engineArgs={f"key{index}": 1 for index in range(3000)})).problems
    assert len(many) == 50
    (long,) = resolution(**talker(engineArgs={"k" * 9000: 1})).problems
    assert len(str(long)) < 300
