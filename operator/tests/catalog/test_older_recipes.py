"""A recipe that an admin wrote before its model was built in."""

import pytest

from tts_operator.catalog.load import load_catalog

HUB_ID = "FunAudioLLM/Fun-CosyVoice3-0.5B-2512"
WHOLE = """
kind: Recipe
name: {name}
hubId: {hub_id}
pipeline: cosyvoice3
platforms: [cuda]
speech: {{sampleRate: 24000, channels: 1}}
stages:
  talker: {{settings: {{max_num_seqs: 3}}}}
  codec: {{}}
"""


@pytest.fixture
def load(tmp_path):
    def load(*documents):
        (tmp_path / "own.yaml").write_text("\n---\n".join(documents))
        return load_catalog(tmp_path)

    return load


def test_with_the_built_in_ones_name_it_gains_nothing_from_that_one(load):
    catalog = load(WHOLE.format(name="cosyvoice3", hub_id=HUB_ID), WHOLE.format(name="unlike-any", hub_id=HUB_ID))
    assert catalog.recipe("cosyvoice3").replace(name="unlike-any") == catalog.recipe("unlike-any")


def test_it_keeps_its_hub_id_and_the_built_in_one_keeps_its_name(load):
    tuned = "{kind: Recipe, name: tuned, extends: moss-tts, hubId: openmoss-team/moss-tts-v1.5}"
    catalog = load(WHOLE.format(name="cosy", hub_id=HUB_ID), tuned)
    assert [catalog.recipe(it).name for it in (HUB_ID, "OpenMOSS-Team/MOSS-TTS-v1.5")] == ["cosy", "tuned"]
    assert catalog.recipe("cosyvoice3").needs_transcript


def test_a_patch_still_merges_and_a_copy_takes_no_hub_id(load):
    patch = "{kind: Recipe, name: cosyvoice3, stages: {talker: {settings: {max_num_seqs: 3}}}}"
    catalog = load(patch, "{kind: Recipe, name: a-copy, extends: cosyvoice3}")
    recipe = catalog.recipe(HUB_ID)
    assert (recipe.name, recipe.stages["talker"].settings["max_num_seqs"]) == ("cosyvoice3", 3)
    assert recipe.needs_transcript


def test_the_first_recipes_merge_and_keep_their_hub_ids_as_they_always_did(load):
    nano = "OpenMOSS-Team/MOSS-TTS-Nano"
    catalog = load(WHOLE.format(name="moss-tts", hub_id="acme/moss"), WHOLE.format(name="a-nano", hub_id=nano))
    assert catalog.recipe("moss-tts").speech.reference == "required"
    assert catalog.recipe(nano).name == "moss-tts-nano"
