"""The tables of docs/models.md say what the recipes say."""

import re
from pathlib import Path

import pytest

from tts_operator.catalog.load import load_catalog
from tts_operator.resolve.fitting import with_defaults

PAGE = Path(__file__).parents[2] / "docs/models.md"
CATALOG = load_catalog()
SERVABLE = {name: recipe for name, recipe in CATALOG.recipes.items() if not recipe.unservable}
VENDORS = {"cuda": "NVIDIA", "rocm": "AMD", "npu": "Ascend", "cpu": "CPU"}


def table(heading):
    """Each variant's cells, by column. A row may be for several variants."""
    section = PAGE.read_text().partition(f"## {heading}\n")[2].partition("\n## ")[0]
    lines = [line for line in section.splitlines() if line.startswith("|")]
    header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return {name: dict(zip(header, row, strict=True)) for row in rows for name in re.findall(r"`(.*?)`", row[0])}


def voices(recipe):
    built_in = f"{len(recipe.built_in_voices)} built in" if recipe.built_in_voices else None
    cloning = "clones" if recipe.takes_voices else "clones in a request" if recipe.speech.reference != "never" else None
    return ", ".join(filter(None, [built_in, cloning])) or "-"


def smallest_card(recipe):
    cards = sorted((it for it in CATALOG.cards_for(recipe) if it.platform == "cuda"), key=lambda it: it.memory_gib)
    return next((card.name for card in cards if with_defaults(recipe, card, CATALOG)), "-")


def choosing(recipe):
    speech = recipe.speech
    return {
        "kHz": f"{speech.sample_rate / 1000:g}" + " stereo" * (speech.channels == 2),
        "Voices": voices(recipe),
        "Longest": f"{speech.longest_seconds} s" if speech.longest_seconds else "-",
        "Runs on": ", ".join(VENDORS[platform] for platform in recipe.platforms),
        "Smallest": smallest_card(recipe),
        "Commercial use": recipe.licence.commercial_use,
        "Has spoken": "**yes**" if recipe.platforms == ["cpu"] else "no",
    }


def weights(recipe):
    return {
        "Repository": recipe.hub_id or "-",
        "Side models": ", ".join(side.repo for side in recipe.downloads) or "-",
        "Licence": ". ".join(filter(None, [recipe.licence.name, recipe.licence.note])),
    }


@pytest.mark.parametrize(("heading", "facts"), [("Choosing one", choosing), ("Weights and licences", weights)])
def test_a_table_has_every_variant_with_its_recipes_facts(heading, facts):
    rows = table(heading)
    assert rows.keys() == SERVABLE.keys()
    for name, recipe in SERVABLE.items():
        expected = facts(recipe)
        assert {column: rows[name][column] for column in expected} == expected, name


def test_languages_are_listed_or_counted():
    rows = table("Choosing one")
    for name, recipe in SERVABLE.items():
        if codes := recipe.languages:
            assert rows[name]["Languages"] == (" ".join(codes) if len(codes) < 12 else str(len(codes))), name


def test_no_variant_is_said_to_stream_that_cannot():
    rows = table("Choosing one")
    for name, recipe in SERVABLE.items():
        in_one_step = recipe.stages[recipe.chain[0]].kind != "autoregressive"
        whole = in_one_step or recipe.chunks.unsupported or "once the talker has finished" in recipe.description
        assert rows[name]["Streams"] == ("no" if whole else "yes"), name


def test_every_variant_has_its_request_described():
    assert table("Requests").keys() == SERVABLE.keys()
