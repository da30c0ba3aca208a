"""`ttsctl gather`, with the real hub client against a hub on loopback."""

import json
import subprocess

import pytest
from typer.testing import CliRunner

from e2e.sources.pods import CODEC, MODEL, RECIPES, manifest, read, write
from e2e.stores.seaweed import READER
from tts_operator import __version__
from tts_operator.cli.main import app


@pytest.fixture
def gather(hub, tmp_path):
    def run(*documents, to=tmp_path / "out", options=()):
        files = [tmp_path / f"{number}.yaml" for number in range(len(documents))]
        for file, document in zip(files, documents, strict=True):
            file.write_text(json.dumps(document))
        args = ["--recipes", RECIPES, "gather", *files, *(["--to", to] if to else []), *options]
        return CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False)

    return run


def models_in(folder):
    subprocess.run(["sha256sum", "--check", "--strict", "--quiet", "SHA256SUMS"], cwd=folder, check=True)
    return {name: it for name, it in read(folder).items() if name != "SHA256SUMS"}


def test_what_is_gathered_serves_from_a_bucket_with_no_hub(gather, hub, store, name, new_pod, tmp_path):
    source = {"uri": f"s3://models/{name}", "endpoint": store.endpoint, "credentialsSecretRef": {"name": "s3"}}
    document = manifest({"s3": source}, "narrowed", stages={"aligner": {}})
    assert gather(document).exit_code == 0
    assert models_in(tmp_path / "out") == {
        "config.json": b"large",
        "talker/a.bin": b"a",
        "side-models/tokens/vocab.json": b"vocab",
        "side-models/acme/speaker/speaker.bin": b"speaker",
        "side-models/acme/aligner/config.json": b"aligner",
    }
    store.put(name, read(tmp_path / "out"))
    requests, pod = hub.requests, new_pod(document, READER)
    pod.fetch()
    assert (pod.files(), hub.requests) == (read(tmp_path / "out") | {"speaker.bin": b"speaker"}, requests)


def test_a_second_run_adds_only_what_is_missing_at_the_same_commit(gather, hub, tmp_path):
    gather(manifest(None))
    moved = hub.commit("acme/talker", {"weights/a.bin": b"moved"})
    (tmp_path / "out/weights/a.bin").unlink()
    hub.downloads.clear()
    assert gather(manifest(None)).exit_code == 0
    assert (models_in(tmp_path / "out"), hub.downloads) == (MODEL, ["weights/a.bin"])
    for other in (manifest({"hub": {"revision": moved}}), manifest(None, "narrowed")):
        result = gather(other)
        assert (result.exit_code, "already holds acme/talker@" in result.stderr) == (2, True)


@pytest.mark.parametrize("own", [b"tuned!", b"tuned, and longer"])
def test_a_checkpoint_of_the_users_own_is_never_overwritten(gather, tmp_path, own):
    write(tmp_path / "out", {"config.json": own})
    result = gather(manifest(None))
    assert (result.exit_code, "its own config.json" in result.stderr) == (2, True)
    assert gather(manifest(None), options=["--side-models-only"]).exit_code == 0
    kept = {name: it for name, it in models_in(tmp_path / "out").items() if not name.startswith(".cache/")}
    assert kept == {"config.json": own, f"{CODEC}/config.json": b"codec"}


def test_several_resources_get_a_folder_each(gather, hub, tmp_path):
    hub.lists_sizes = False
    assert gather(manifest(None), manifest(None, "narrowed", "other")).exit_code == 0
    assert models_in(tmp_path / "out/narrator") == MODEL
    assert models_in(tmp_path / "out/other")["config.json"] == b"large"
    assert "two manifests are named" in gather(manifest(None), manifest(None, "narrowed")).stderr


def test_it_lists_every_image_and_what_the_canary_would_download(gather, hub):
    pod = {"spec": {"initContainers": [{"name": "first", "image": "example.com/first:1"}]}}
    canary = {"recogniser": {"model": "openai/whisper-large-v3-turbo"}}
    document = manifest({"image": {"reference": "example.com/weights:1"}}, podTemplate=pod, canary=canary)
    result = gather(document, to=None, options=["--registry=inside/tts/", "--image=canary=inside/ears:2"])
    own = [f"inside/tts/{name}:{__version__}" for name in ("cpu", "operator")]
    assert result.stdout.split() == ["example.com/first:1", "example.com/weights:1", "inside/ears:2", *own]
    assert "the canary downloads openai/whisper-large-v3-turbo" in result.stderr
    assert ("needs acme/codec" in result.stderr, hub.requests) == (True, 0)


def test_errors_name_their_cause(gather, hub, tmp_path):
    (tmp_path / "file").touch()
    for result, words in [
        (gather(manifest({"hub": {"repo": "acme/absent"}})), "HTTP 404 for acme/absent"),
        (gather(manifest({"s3": {"uri": "models"}})), "spec.model.source.s3.uri"),
        (gather(manifest(None), to=tmp_path / "file"), "Not a directory"),
        (gather(), "no manifest"),
    ]:
        assert (result.exit_code, words in result.stderr) == (2, True), result.stderr
    assert not (tmp_path / "out").exists()
