import pytest

from tests.resolve.specs import QWEN, codec, joined, resolution

CUSTOM = "qwen3-tts-1.7b-customvoice"
STEP = "spec.stages.codec.engineArgs.max_num_batched_tokens"
LENGTH = "spec.stages.codec.maxModelLen"


def step(tokens, streams=1):
    return codec(maxNumSeqs=streams, engineArgs={"max_num_batched_tokens": tokens})


@pytest.mark.parametrize(
    ("variant", "spec", "refused", "warned"),
    [
        # 25 frames of 16 codes.
        (CUSTOM, step(399), [STEP], []),
        (CUSTOM, step(400), [], []),
        (CUSTOM, codec(maxModelLen=399), [LENGTH], []),
        (CUSTOM, step(400) | joined(codec_chunk_ramp=[2, 26]), [STEP], []),
        (CUSTOM, step(160) | joined(codec_chunk_frames=10), [], []),
        (CUSTOM, step(799, streams=2), [], [STEP]),
        (CUSTOM, step(800, streams=2), [], []),
        # A clip of 3 s and one frame, then all 72 frames of context and one.
        (QWEN, step(623), [STEP], []),
        (QWEN, step(624), [], [STEP]),
        (QWEN, step(1168), [], []),
        (QWEN, step(400) | joined(ref_code_context_frames=24), [], []),
        (QWEN, joined(ref_code_context_frames=100000), [], []),
        # Short utterances would pass.
        (CUSTOM, step(300) | {"asyncChunk": False}, [], [STEP]),
        ("moss-tts", codec(maxModelLen=4096), [], [LENGTH]),
        # Its left context goes with every chunk.
        ("higgs-audio-v3", step(431), [STEP], []),
        ("fish-s2-pro", codec(maxModelLen=499), [LENGTH], []),
        ("fish-s2-pro", codec(maxModelLen=499) | joined(fish_speech_tensor_codes=True), [], []),
    ],
)
def test_limits(variant, spec, refused, warned):
    result = resolution(variant, **spec)
    assert [it.field for it in result.problems] == refused
    assert [it.field for it in result.warnings if it.field in (STEP, LENGTH)] == warned


def test_the_fix_is_enough_for_any_clip():
    (problem,) = resolution(**step(500)).problems
    assert problem.fix.startswith("use at least 1168")


@pytest.mark.parametrize(("variant", "frames"), [("cosyvoice3", 15), ("glm-tts", 25)])
def test_where_chunks_grow_the_first_must_fit_and_the_last_should(variant, frames):
    assert "the first chunk takes" in str(resolution(variant, **codec(maxModelLen=frames - 1)).problems)
    enough = resolution(variant, **codec(maxModelLen=frames))
    assert enough.problems == []
    assert "the longest utterance" in str(enough.warnings)
