"""Side models on a claim and from the hub, and the recipe's fields for both."""

import shutil
from pathlib import Path

from e2e.sources.pods import CODEC, MODEL, manifest, read, write

CLAIM = {"persistentVolumeClaim": {"claimName": "models"}}


def by_name(pod, repo):
    (snapshot,) = Path(pod.engine_env()["HF_HUB_CACHE"]).glob(f"models--{repo.replace('/', '--')}/snapshots/*")
    return read(snapshot)


def test_a_claim_with_its_side_models_needs_no_hub(hub, new_pod):
    pod = new_pod(manifest(CLAIM))
    write(pod.model, MODEL | {f"{CODEC}/config.json": b"ours"})
    assert pod.fetch() == {"acme/codec": "claim"}
    assert (by_name(pod, "acme/codec"), hub.requests) == ({"config.json": b"ours"}, 0)

    shutil.rmtree(pod.model / CODEC)
    assert (pod.failure()[0], hub.requests) == ("SourceChanged", 0)


def test_a_claim_with_only_the_checkpoint_still_gets_them_from_the_hub(hub, new_pod):
    first = new_pod(manifest(CLAIM))
    write(first.model, {"config.json": b"talker", f"{CODEC}/.DS_Store": b""})
    pins = first.fetch()
    assert pins == {"acme/codec": hub.repos["acme/codec"].branches["main"]}

    later = new_pod(manifest(CLAIM), pins=pins)
    write(later.model, MODEL | {f"{CODEC}/config.json": b"not checked"})
    assert (later.fetch(), by_name(later, "acme/codec")) == (pins, {"config.json": b"codec"})

    hub.token = "now private"
    reason, message = new_pod(manifest(CLAIM)).failure()
    assert (reason, f"the claim has no {CODEC}" in message, "ttsctl gather" in message) == (
        "HubUnauthorized",
        True,
        True,
    )


def test_a_first_pod_keeps_its_commit_when_its_init_container_runs_again(hub, new_pod):
    pod = new_pod(manifest(None))
    pins = pod.fetch()
    hub.commit("acme/codec", {"config.json": b"moved"})
    assert (pod.fetch(), by_name(pod, "acme/codec")) == (pins, {"config.json": b"codec"})


def test_a_mirror_that_lists_no_sizes(hub, new_pod):
    hub.lists_sizes = False
    pod = new_pod(manifest(None))
    pod.fetch()
    assert by_name(pod, "acme/codec") == {"config.json": b"codec"}


def test_files_narrow_a_download_whose_receipt_counts_for_no_other(hub, new_pod, tmp_path):
    narrowed = new_pod(manifest(None, "narrowed"), cache=tmp_path / "cache")
    pins = narrowed.fetch()
    assert sorted(hub.downloads) == ["config.json", "speaker.bin", "talker/a.bin", "vocab.json"]
    assert by_name(narrowed, "tokens") == {"vocab.json": b"vocab"}
    whole = new_pod(manifest({"hub": {"repo": "acme/large"}}), pins=pins, cache=tmp_path / "cache")
    whole.fetch()
    assert "thinker/b.bin" in whole.files()


def test_a_folder_that_the_engine_writes_to_leaves_the_claim_alone(new_pod):
    pod = new_pod(manifest(CLAIM, "narrowed"))
    side = {"side-models/tokens/vocab.json": b"vocab", "side-models/acme/speaker/speaker.bin": b"speaker"}
    held = {"config.json": b"large", "talker/a.bin": b"a"} | side
    write(pod.root / "checkpoint", held)
    pod.fetch()
    assert pod.files() == held | {"speaker.bin": b"speaker"}
    (pod.model / "talker/b.bin").symlink_to("a.bin")
    assert pod.files() == held | {"speaker.bin": b"speaker"}, "a restart begins afresh"
    assert read(pod.root / "checkpoint") == held
