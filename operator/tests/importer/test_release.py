from e2e.engine_release.compare import Comparison
from tests.resolve.specs import CATALOG
from tts_operator.importer.release import Release, pinned_release

PINNED = pinned_release()


def test_the_engines_lists_are_the_releases():
    shapes = {name: [stage.kind for stage in it.stages if it.speaks] for name, it in PINNED.pipelines.items()}
    assert (CATALOG.engine.version, CATALOG.engine.pipelines) == (PINNED.version, shapes)
    assert {card.stock_image for card in CATALOG.hardware.values()} == {None, *CATALOG.engine.stock_images}


def test_the_pinned_release_has_no_change_and_lacks_nothing():
    assert Comparison(PINNED, PINNED, CATALOG).sections() == {}


def test_each_change_is_listed_with_its_recipes():
    facts = PINNED.to_json()
    pipelines = facts["pipelines"]
    pipelines["newer"] = pipelines.pop("gepard")
    pipelines["voxcpm2"] = {"stages": [], "unreadable": "a new form"}
    pipelines["cosyvoice3"]["connectorKeys"] = ["codec_chunk_frames", "codec_streaming"]
    pipelines["glm_tts"]["stages"][1]["kind"] = "diffusion"
    pipelines["arktts"]["stages"][0]["sendsChunks"] = False
    facts["keys"]["diffusion"].remove("request_batch_max_wait_ms")
    facts["connectors"]["NixlConnector"].append("lanes")
    facts["adapters"]["voxtral_tts"]["requestFields"].append("word_timestamps")
    facts["files"]["voxtral_tts.yaml"]["values"]["stages"][1]["max_num_seqs"] = 5
    sections = Comparison(PINNED, Release.model_validate(facts), CATALOG).sections()
    found = {(it.subject, *it.details): it.recipes for changes in sections.values() for it in changes}
    expected = {
        ("voxcpm2", "a new form"): ["voxcpm2"],
        ("there is no pipeline gepard",): ["gepard-1.0"],
        ("newer is new", "stages: gepard (autoregressive)", "deploy config: gepard.yaml"): [],
        ("cosyvoice3 does not read the connector's codec_vocab_size",): ["cosyvoice3"],
        ("cosyvoice3 reads the connector's codec_streaming, which is listed as dead",): ["cosyvoice3"],
        ("the stages of glm_tts are autoregressive, diffusion",): ["glm-tts"],
        ("arktts sends no chunks",): ["audio8-tts-0.6b"],
        ("there is no diffusion key request_batch_max_wait_ms",): ["omnivoice"],
        ("NixlConnector", "added: lanes"): [],
        ("voxtral_tts", "requestFields added: word_timestamps"): ["voxtral-4b-tts"],
        ("voxtral_tts.yaml", "stages.1.max_num_seqs: 32 -> 5"): ["voxtral-4b-tts"],
    }
    assert {key: found.get(key) for key in expected} == expected
