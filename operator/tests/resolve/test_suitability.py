"""What a recipe's facts about its model refuse, or warn of."""

import pytest

from tests.resolve.specs import resolution, talker


def voices(**fields):
    return [{"name": "ada", "audio": {"configMapKeyRef": {"name": "voices", "key": "ada.wav"}}, **fields}]


@pytest.mark.parametrize(
    ("variant", "warned"), [("fish-s2-pro", True), ("indextts-2", False), ("ming-flash-omni-tts", False)]
)
def test_only_a_licence_that_forbids_commercial_use_is_warned_of(variant, warned):
    result = resolution(variant)
    assert result.resolved
    assert [(it.field, "Fish Audio Research License" in it.cause) for it in result.warnings] == [
        ("spec.model.variant", True)
    ] * warned


def test_a_canary_language_that_the_model_does_not_speak_is_warned_of():
    result = resolution("glm-tts", canary={"language": "de"})
    assert result.resolved
    assert [(it.field, it.fix) for it in result.warnings] == [("spec.canary.language", "use en or zh")]
    assert resolution("glm-tts", canary={"language": "zh"}).warnings == []


def test_a_model_whose_languages_are_not_listed_takes_any():
    assert resolution("gepard-1.0", canary={"language": "de"}).warnings == []


@pytest.mark.parametrize("fields", [{}, {"text": " "}])
def test_a_voice_with_no_transcript_is_refused_only_where_the_engine_would_refuse_it(fields):
    (problem,) = resolution("cosyvoice3", voices=voices(**fields)).problems
    assert (problem.field, problem.fix) == ("spec.voices[0].text", "add what the clip says")
    assert resolution("cosyvoice3", voices=voices(text="Hello.")).problems == []
    assert resolution("ming-omni-tts-0.5b", voices=voices(**fields)).problems == []


@pytest.mark.parametrize(
    ("variant", "fields", "where", "fix"),
    [
        ("breeze-tts-2", {"maxNumSeqs": 1}, "maxNumSeqs", "use at least 2"),
        ("breeze-tts-2", {"engineArgs": {"max_num_seqs": 1}}, "engineArgs.max_num_seqs", "use at least 2"),
        ("audio8-tts-0.6b", {"maxModelLen": 2049}, "maxModelLen", "use at most 2048"),
    ],
)
def test_a_models_own_bound_holds_however_the_key_is_set(variant, fields, where, fix):
    problems = resolution(variant, **talker(**fields)).problems
    assert (f"spec.stages.talker.{where}", fix) in [(it.field, it.fix) for it in problems]
