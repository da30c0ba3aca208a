import re
from pathlib import Path

import pytest

import tts_operator
from tts_operator.catalog.load import load_catalog
from tts_operator.errors import CatalogError, UnknownVariantError


def test_a_known_name_patches_that_entry_alone(load):
    catalog = load("""
        kind: Hardware
        name: H100
        runtimeClass: nvidia
        nodeLabels: {pool: [fast], nvidia.com/gpu.product: null}
    """)
    h100, h200 = catalog.hardware["H100"], catalog.hardware["H200"]
    assert (h100.runtime_class, h100.node_labels["pool"], h100.resource) == ("nvidia", ["fast"], "nvidia.com/gpu")
    assert "nvidia.com/gpu.product" not in h100.node_labels
    assert (h200.runtime_class, "pool" in h200.node_labels) == (None, False)


def test_a_new_recipe_extends_a_built_in_one(load):
    catalog = load("{kind: Recipe, name: house, extends: moss-tts, stages: {talker: {settings: {max_num_seqs: 2}}}}")
    settings = catalog.recipe("House").stages["talker"].settings
    assert (settings["max_num_seqs"], settings["max_model_len"]) == (2, 4096)
    assert catalog.recipe("OpenMOSS-Team/MOSS-TTS").name == "moss-tts"


def test_a_mounted_configmap(tmp_path):
    (tmp_path / "..2026").mkdir()
    (tmp_path / "..2026/own.yaml").write_text("{kind: Hardware, name: Ascend310P, runtimeClass: ascend}")
    (tmp_path / "..data").symlink_to("..2026")
    (tmp_path / "own.yaml").symlink_to("..data/own.yaml")
    assert load_catalog(tmp_path).hardware["Ascend310P"].runtime_class == "ascend"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("name: a", "kind: it is missing or unknown"),
        ("kind: Recipe", "name: it is required"),
        ("kind: [", "not YAML"),
        ("{kind: Recipe, name: a}", "pipeline: it is required"),
        ("{kind: Recipe, name: a, extends: b}", 'no Recipe is named "b"'),
        ("{kind: Recipe, name: a, extends: b}\n---\n{kind: Recipe, name: b, extends: a}", "remove the cycle"),
        ("{kind: Hardware, name: CPU}\n---\n{kind: Hardware, name: CPU}", "keep one"),
        ("{kind: Hardware, name: H100, runtimeClas: a}", "did you mean runtimeClass?"),
        ("{kind: Hardware, name: a/b, extends: H100}", "is not a valid value"),
        ("{kind: Hardware, name: H100, nodeLabels: {a: [NVIDIA H100]}}", "cannot be a label's value"),
        ("{kind: Hardware, name: H100, memoryGiB: 81559}", "less than or equal to 4096"),
        ("{kind: Hardware, name: 4090, extends: H100}", "put it in quotes"),
        ("{kind: Hardware, name: T4, extends: H100}\n---\n{kind: Hardware, name: t-4}", "keep one"),
        ("{kind: Recipe, name: a, extends: moss-tts, hardware: [H1000]}", "did you mean H100"),
        ("{kind: Recipe, name: moss-tts, stages: {codec: {per: {H1000: {}}}}}", "stages.codec.per: no Hardware"),
        ("{kind: Recipe, name: moss-tts, platforms: null}", "add platforms"),
        ("{kind: Engine, name: other, extends: vllm-omni}", "there is one Engine"),
        ("{kind: Recipe, name: moss-tts, stages: {talker: null}}", "ids are codec 1; number them from 0"),
        ("{kind: Recipe, name: moss-tts-nano, stages: {talker: null}}", "no stage that makes audio"),
        ("{kind: Recipe, name: moss-tts, stages: {vocoder: {id: 2}}}", "stages.vocoder.kind: it is required"),
        ("{kind: Recipe, name: moss-tts, stages: {vocoder: {kind: generation}}}", "vocoder 0, codec 1"),
        ("{kind: Recipe, name: moss-tts, stages: {words: {kind: aligner}}}", "alignerModel go together"),
        ("{kind: Recipe, name: moss-tts, chunks: {unsupported: why}}", "both required and unsupported"),
        ("{kind: Hardware, name: H100, stages: {tlaker: {}}}", "stages.tlaker: no recipe has such a stage"),
        ("{kind: Recipe, name: moss-tts, stages: {codec: {memory: {share: 2}}}}", "stages.codec.memory.share"),
        ("{kind: Recipe, name: moss-tts, stages: {codec: {settings: {max_num_seqs: many}}}}", "a whole number"),
        ("{kind: Recipe, name: moss-tts, stages: {codec: {settings: {max_seqs: 1}}}}", "did you mean max_num_seqs?"),
        ("{kind: Recipe, name: moss-tts, chunks: {settings: {frames: 1}}}", "chunks.settings.frames"),
        ("{kind: Hardware, name: H100, stages: {codec: {settings: {enforce_eager: 1}}}}", "true or false"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(load, text, words):
    with pytest.raises(CatalogError, match=rf"own\.yaml: .*{re.escape(words)}"):
        load(text)


def test_a_file_alone_or_with_its_ending_in_capitals(tmp_path):
    (path := tmp_path / "CARD.YAML").write_text("{kind: Hardware, name: Own, extends: H100}")
    assert load_catalog(path).card("own") == load_catalog(tmp_path).card("own")


def test_a_missing_folder(tmp_path):
    with pytest.raises(CatalogError, match="absent: No such file"):
        load_catalog(tmp_path / "absent")


def test_the_nearest_variant_is_suggested():
    with pytest.raises(UnknownVariantError, match="did you mean moss-tts-realtime"):
        load_catalog().recipe("moss-realtime")


def test_the_code_names_no_model():
    package = Path(tts_operator.__file__).parent
    naming = [path for path in package.rglob("*.py") if re.search(r"(?i)\b(qwen|moss|magpie|piper)", path.read_text())]
    # That one credits the source of the canary's reference clips.
    assert set(naming) <= {package / "canary/client/references.py"}
