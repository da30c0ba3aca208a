import re

import pytest

from tts_operator.api.canary import BUILT_IN_LANGUAGES, CanaryConfig
from tts_operator.canary import text
from tts_operator.canary.client.bank import passage, sentences, very_short
from tts_operator.canary.client.plan import Planner, body
from tts_operator.canary.client.references import REFERENCES
from tts_operator.errors import InputError

each_language = pytest.mark.parametrize("language", BUILT_IN_LANGUAGES)


def config(profile=None, settings=None, **more):
    profile = {"sampleRate": 24000, "channels": 1, **(profile or {})}
    return CanaryConfig(url="", model_name="m", profile=profile, settings=settings or {}, **more)


def requests(config, seed=0, name=None):
    batches = [batch for batch in Planner(config, seed).batches() if name in (None, batch.name)]
    return [request for batch in batches for request in batch.requests]


@each_language
def test_a_language_has_distinct_texts_of_every_length(language):
    short, long = sentences(language)
    assert (len(short), len(long)) == {"en": (96, 8), "zh": (32, 4)}.get(language, (32, 3))
    texts = [very_short(language), *short, *long, passage(language)]
    assert len(set(texts)) == len(texts)
    assert len(very_short(language)) < min(map(len, short)) <= max(map(len, short)) < min(map(len, long))
    assert not re.search(r"[\d\[]", "".join(texts))


@each_language
def test_the_passage_takes_about_a_minute_and_repeats_nothing(language):
    story = passage(language)
    # A phrase that is in the text twice would hide a loop.
    unit, phrase = (r"\w", 6) if language in ("zh", "ja") else (r"\w+", 3)
    units = re.findall(unit, story.lower())
    least = {"zh": 210, "ja": 250, "ko": 100}.get(language, 151)
    assert least <= len(units) <= least * 1.1
    phrases = [tuple(units[start : start + phrase]) for start in range(len(units) - phrase + 1)]
    assert len(set(phrases)) == len(phrases)
    assert not any(sentence in story for group in sentences(language) for sentence in group)


def test_other_languages_have_no_texts():
    assert (sentences("nl"), very_short("nl"), passage("nl")) == (([], []), None, None)


@each_language
def test_a_run_starts_with_two_batches_of_eight_distinct_sentences_with_the_long_one_first(language):
    first, second, *rest = Planner(config(settings={"language": language}), 0).batches()
    texts = [request.text for request in first.requests + second.requests]
    assert len(set(texts)) == 16
    assert texts[0] in sentences(language)[1]
    assert first.stagger > second.stagger == 0
    assert [batch.name for batch in rest] == ["lengths", "repeated"]


def test_the_seed_decides_the_prompts():
    assert requests(config(), 1) == requests(config(), 1) != requests(config(), 2)


@pytest.mark.parametrize("concurrency", [1, 2, 3, 8, 64])
def test_every_transport_is_tried_and_timestamps_only_where_they_are_served(concurrency):
    sent = requests(config(settings={"concurrency": concurrency}, word_timestamps=True))
    assert {request.transport for request in sent} == {"whole", "stream", "sse", "websocket"}
    assert {request.transport for request in sent if request.timestamps} == {"whole", "websocket"}


def test_a_pod_with_traffic_gets_two_short_sentences():
    sent = requests(config(settings={"prompts": ["Mine."]}, periodic=True, voices=["ada"]))
    assert [request.text in sentences("en")[0] for request in sent] == [True, True]


def test_every_prompt_and_voice_of_the_users_is_asked():
    prompts = [f"Sentence {number}." for number in range(20)]
    sent = requests(config(settings={"prompts": prompts}, voices=["ada"]))
    assert set(prompts) <= {request.text for request in sent}
    first, second = (request for request in sent if request.voice)
    assert first.voice == second.voice == "ada"
    assert first.text != second.text


def test_another_language_needs_prompts():
    with pytest.raises(InputError, match="'nl'"):
        requests(config(settings={"language": "nl"}))
    assert {each.text for each in requests(config(settings={"language": "nl", "prompts": ["Hallo."]}))} == {"Hallo."}


@each_language
@pytest.mark.parametrize("kind", ["speech", "dialogue"])
def test_a_very_short_text_and_the_passage_are_asked(language, kind):
    sent = requests(config({"kind": kind}, {"language": language}), name="lengths")
    assert [request.turns for request in sent] == [(very_short(language),), (passage(language),)]


def test_the_passage_can_be_left_out():
    assert [request.text for request in requests(config(settings={"longText": False}), name="lengths")] == ["Hello."]


@pytest.mark.parametrize("concurrency", [1, 2, 3, 8])
@pytest.mark.parametrize(
    ("transports", "expected"),
    [(["whole", "stream", "sse"], "stream"), (["whole", "sse"], "sse"), (["whole"], "whole")],
)
def test_the_passage_is_streamed_if_it_can_be(transports, expected, concurrency):
    _, long = requests(config({"transports": transports}, {"concurrency": concurrency}), name="lengths")
    assert long.transport == expected


@pytest.mark.parametrize(
    ("prompts", "expected"),
    [
        (["Goedemorgen allemaal.", "Hallo."], ["Hallo.", "Hallo. Goedemorgen allemaal."]),
        (["Hallo.", "Dag.", "lang " * 199], ["Dag.", "Dag. Hallo."]),
        (["Hallo.", "Hallo."], ["Hallo."]),
    ],
)
def test_without_built_in_texts_the_lengths_come_from_the_prompts(prompts, expected):
    sent = requests(config(settings={"language": "nl", "prompts": prompts}), name="lengths")
    assert [request.text for request in sent] == expected


@pytest.mark.parametrize("concurrency", [1, 8])
@pytest.mark.parametrize("reference", ["never", "optional", "required"])
def test_the_last_request_repeats_an_earlier_one_with_its_reference(reference, concurrency):
    *earlier, last = Planner(config({"reference": reference}, {"concurrency": concurrency}), 0).batches()
    (request,) = last.requests
    assert last.name == "repeated"
    assert any(request in batch.requests for batch in earlier)
    assert bool(request.references) == (reference != "never")


def test_a_sound_is_repeated_but_has_no_lengths():
    names = [batch.name for batch in Planner(config({"kind": "sound"}), 0).batches()]
    assert names == ["staggered", "simultaneous", "repeated"]


@pytest.mark.parametrize("concurrency", [1, 2, 3])
def test_no_batch_is_over_the_concurrency(concurrency):
    planner = Planner(config(settings={"concurrency": concurrency}, voices=["ada", "bob"]), 0)
    batches = [*planner.batches(), *planner.in_voices(["ada", "bob", "eve"], 3)]
    assert max(len(batch.requests) for batch in batches) == concurrency


def test_voices_are_compared_on_one_sentence_and_the_recipes_own_is_among_them():
    planner = Planner(config({"request": {"voice": "Eve"}, "reference": "optional"}), 0)
    (batch,) = planner.in_voices(["ada", "bob", "cy", "dee", "eve"], 3)
    assert len({each.voice for each in batch.requests}) == 3
    assert batch.requests[0].voice == "eve"
    assert len({(each.text, each.references) for each in batch.requests}) == 1


@pytest.mark.parametrize(("transports", "expected"), [(["sse", "whole"], "whole"), (["sse", "stream"], "sse")])
def test_a_sentence_in_each_voice_is_a_whole_response_if_it_can_be(transports, expected):
    (batch,) = Planner(config({"transports": transports}), 0).in_voices(["ada", "bob"], 3)
    assert [each.transport for each in batch.requests] == [expected, expected]


def test_neighbours_clone_different_voices():
    cloning = config({"reference": "required", "referenceText": True})
    first, second = (body(request, cloning) for request in requests(cloning)[:2])
    assert len(first["ref_audio"]) < len(second["ref_audio"])
    assert [first["ref_text"], second["ref_text"]] == [reference.text for reference in REFERENCES]


def test_references_share_no_content_word_with_the_prompts():
    bank = {word for group in sentences("en") for sentence in group for word in text.words(sentence)}
    assert bank & {word for each in REFERENCES for word in text.words(each.text)} <= {"while", "each"}


def test_a_dialogue_has_tagged_turns_and_a_reference_for_each():
    dialogue = config({"kind": "dialogue", "turnTags": ["[S1]", "[S2]"], "reference": "required"})
    request = requests(dialogue)[0]
    fields = body(request, dialogue)
    assert fields["input"] == "[S1] {} [S2] {}".format(*request.turns)
    assert fields["ref_audio"] != fields["ref_audio_2"]


def test_a_sound_is_described_in_the_recipes_field():
    sound = config({"kind": "sound", "textField": "ambient_sound", "request": {"input": ""}})
    request = requests(sound)[0]
    assert body(request, sound) == {"model": "m", "input": "", "ambient_sound": request.text}


@pytest.mark.parametrize(("seconds", "asked"), [(None, True), (90, True), (89, False)])
def test_the_passage_is_asked_only_of_a_model_that_can_say_it(seconds, asked):
    texts = [request.text for request in requests(config({"longestSeconds": seconds}), name="lengths")]
    assert texts == [very_short("en"), *[passage("en")] * asked]


def test_the_language_can_go_into_a_map_that_keeps_its_other_fields():
    request = {"extra_params": {"lang": "en", "emo_alpha": 0.5}}
    profile = {"request": request, "languageField": "extra_params.lang", "languageNames": {"ja": "jp"}}
    japanese, german = (config(profile, {"language": code}) for code in ("ja", "de"))
    fields = body(requests(japanese)[0], japanese)
    assert (fields["extra_params"], "language" in fields) == ({"lang": "jp", "emo_alpha": 0.5}, False)
    assert body(requests(german)[0], german)["extra_params"] == japanese.profile.request["extra_params"]
    assert japanese.profile.request["extra_params"]["lang"] == "en"


def test_an_older_canary_gets_no_newer_field_of_a_profile():
    assert not {"languageField", "longestSeconds"} & config().to_json()["profile"].keys()
