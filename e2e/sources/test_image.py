"""Downloads from a real registry."""

import gzip
import hashlib
import json
import random
import tarfile

import pytest

from e2e.sources.pods import CODEC, MODEL, manifest, read
from e2e.stores.registry import OCI, PASSWORD, USER, Link, archive, docker_config, registry
from e2e.stores.server import free_ports
from e2e.stores.wire import wire_to
from tts_operator.launcher.config import Failure, Reason

WEIGHTS = random.Random(0).randbytes(2**21)
LARGE = MODEL | {"model.safetensors": WEIGHTS}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with registry(tmp_path_factory.mktemp("registry")) as server:
        yield server


@pytest.fixture
def wire(server):
    with wire_to(server.port) as wire:
        yield wire


@pytest.fixture
def pod(server, name, new_pod):
    def make(host=server.host, access=None, pins=None, cache=None, **fields):
        source = {"reference": f"{host}/{name}:1", "plainHTTP": True, "pullSecretRef": {"name": "pull"}} | fields
        return new_pod(manifest({"image": source}), docker_config(host) if access is None else access, pins, cache)

    return make


def fetched(pod):
    pod.fetch()
    return pod.files()


@pytest.mark.parametrize("compression", ["", "+gzip", "+zstd"])
def test_layers_in_each_compression(server, name, pod, compression):
    digest = server.push(name, "1", MODEL, {"more": b"more"}, compression=compression)["digest"]
    only = pod()
    assert only.fetch() == {f"{server.host}/{name}:1": digest}
    assert only.files() == MODEL | {"more": b"more"}


def test_files_are_held_to_the_images_own_checksums(server, name, pod):
    sums = {"SHA256SUMS": f"{hashlib.sha256(b'weights').hexdigest()}  a.bin\n".encode()}
    server.push(name, "1", MODEL | sums | {"a.bin": b"wEights"})
    with pytest.raises(Failure, match=r"SHA256SUMS does not match a\.bin") as failure:
        pod().fetch()
    assert failure.value.reason is Reason.DOWNLOAD_CORRUPT
    server.push(name, "1", MODEL | sums | {"a.bin": b"weights"})
    assert fetched(pod())["a.bin"] == b"weights"


def test_a_layer_of_several_gzip_members(server, name, pod):
    plain = archive(MODEL)
    layer = server.blob(name, gzip.compress(plain[:1024]) + gzip.compress(plain[1024:]), f"{OCI}.layer.v1.tar+gzip")
    server.image(name, "1", [layer])
    assert fetched(pod()) == MODEL


def test_later_layers_replace_and_hide_earlier_files(server, name, pod):
    below = MODEL | dict.fromkeys(["gone", "old/a", "emptied/a", "was-a-folder/a", "was-a-file", ".DS_Store"], b"x")
    above = {
        "./config.json": b"newer",
        ".wh.gone": b"",
        ".wh.old": b"",
        "emptied/b": b"b",
        "emptied/.wh..wh..opq": b"",
        "was-a-folder": b"file",
        "was-a-file/c": b"c",
    }
    server.push(name, "1", below, above)
    added = {"config.json": b"newer", "emptied/b": b"b", "was-a-folder": b"file", "was-a-file/c": b"c"}
    assert fetched(pod()) == MODEL | added


def test_path_and_links_are_followed_within_the_image(server, name, pod):
    files = {
        "etc/mtab": Link("/proc/mounts"),
        "blobs/1": b"talker",
        "blobs/2": b"weights",
        "codec/config.json": b"codec",
        "models": Link("snapshots/abc"),
        "snapshots/abc/config.json": Link("../../blobs/1"),
        "snapshots/abc/weights/a.bin": Link("blobs/2", tarfile.LNKTYPE),
        f"snapshots/abc/{CODEC}": Link("/codec"),
    }
    server.push(name, "1", files)
    assert fetched(pod(path="/models/")) == MODEL
    assert "has no folder /weights. Its root holds blobs, codec" in pod(path="/weights").failure()[1]


def test_nothing_outside_the_models_folder_is_written_or_read(server, name, pod, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "kept").write_bytes(b"kept")
    up = "../" * 30 + str(outside).lstrip("/")
    entries = {f"{up}/relative": b"1", f"{outside}/absolute": b"2", "door": Link(str(outside)), "door/through": b"3"}
    server.push(name, "1", MODEL | entries, {f"{up}/.wh.kept": b""})
    assert fetched(pod())["door/through"] == b"3"
    assert read(outside) == {"kept": b"kept"}

    for link in (Link(str(outside / "kept")), Link(f"{up}/kept"), Link(f"{up}/kept", tarfile.LNKTYPE), Link("peek")):
        server.push(name, "1", MODEL | {"peek": link})
        reason, message = pod().failure()
        assert (reason, "peek in" in message and "which the image lacks" in message) == ("ModelNotFound", True)
    server.push(name, "1", MODEL | {"loop": Link(".")})
    assert "nest without end" in pod().failure()[1]


def test_an_index_gives_an_image_and_never_its_attestation(server, name, pod):
    note = server.push(name, "note", {"attestation": b""}) | {"platform": {"architecture": "unknown", "os": "unknown"}}
    image = server.push(name, "other", MODEL) | {"platform": {"architecture": "s390x", "os": "linux"}}
    index = server.manifest(name, "1", f"{OCI}.index.v1+json", {"manifests": [note, image]})
    by_digest = pod(reference=f"{server.host}/{name}:ignored@{index['digest']}")
    assert [*pod().fetch().values(), *by_digest.fetch().values()] == [image["digest"]] * 2
    assert by_digest.files() == MODEL


def test_an_artifact_of_bare_files(server, name, pod):
    files = MODEL | {"twin.json": MODEL["config.json"]}
    layers = [
        server.blob(name, content, f"{OCI}.layer.v1.tar") | {"annotations": {"org.opencontainers.image.title": title}}
        for title, content in files.items()
    ]
    server.image(name, "1", layers, "application/vnd.oci.empty.v1+json")
    assert fetched(pod()) == files


def test_a_later_pod_gets_the_checked_image_or_none(server, name, pod):
    digest = server.push(name, "1", MODEL)["digest"]
    first = pod()
    pins = first.fetch()
    server.push(name, "1", MODEL | {"config.json": b"moved"})
    assert fetched(pod(pins=pins)) == fetched(first) == MODEL
    assert fetched(pod())["config.json"] == b"moved"
    server.call("DELETE", name, f"manifests/{digest}")
    reason, message = pod(pins=pins).failure()
    assert (reason, digest in message) == ("SourceChanged", True)


def test_versions_share_their_layers_in_the_cache(server, name, pod, wire, tmp_path):
    weights = server.blob(name, archive(LARGE), f"{OCI}.layer.v1.tar")
    server.image(name, "1", [weights])
    server.image(name, "2", [weights, server.blob(name, archive({"config.json": b"2"}), f"{OCI}.layer.v1.tar")])
    options = {"host": wire.host, "cache": tmp_path / "cache"}
    pins = pod(**options).fetch()
    wire.mend()
    assert fetched(pod(reference=f"{wire.host}/{name}:2", **options)) == LARGE | {"config.json": b"2"}
    assert wire.sent < len(WEIGHTS) / 10
    assert pod(pins=pins, **options).files() == LARGE
    stored = [it.stat().st_size for it in (tmp_path / "cache").rglob("*") if it.is_file() and not it.is_symlink()]
    assert sum(stored) < 1.1 * len(WEIGHTS)


def test_a_download_cut_in_half_says_so_and_resumes(server, name, pod, wire, tmp_path):
    server.push(name, "1", LARGE)
    wire.cut_at, wire.blocks_resuming = len(WEIGHTS) // 2, True
    options = {"host": wire.host, "cache": tmp_path / "cache"}
    assert pod(**options).failure()[0] == "DownloadInterrupted"
    assert not (tmp_path / "cache/receipts").exists()
    wire.mend()
    assert fetched(pod(**options)) == LARGE
    assert wire.sent < 0.6 * len(WEIGHTS)


def test_damage_on_the_way(server, name, pod, wire):
    server.push(name, "1", LARGE, compression="")
    wire.damage_at, wire.damages_left = 2**20, 3
    assert pod(wire.host).failure()[0] == "DownloadCorrupt"
    wire.damages_left = 1
    assert fetched(pod(wire.host)) == LARGE


def test_what_is_missing_is_named(server, name, pod):
    reason, message = pod().failure()
    assert (reason, f"{name}:1" in message) == ("ModelNotFound", True)
    server.push(name, "1", {"config.json": b""})
    assert f"lacks {CODEC}" in pod().failure()[1]
    server.push(name, "1", {f"models/{file}": it for file, it in MODEL.items()})
    assert "only models. Name its folder in path." in pod().failure()[1]
    server.image(name, "1", [server.blob(name, b"not an archive" * 99, f"{OCI}.layer.v1.tar+gzip")])
    assert pod().failure()[0] == "DownloadCorrupt"
    assert pod(f"127.0.0.1:{free_ports(1)[0]}").failure()[0] == "SourceUnreachable"


def test_pull_secrets(server, name, pod):
    server.push(name, "1", MODEL)
    for access, words in [
        (docker_config(server.host, "hush"), "to the credentials in Secret pull"),
        (docker_config("other.example"), f"Secret pull has none for {server.host}"),
        ({"password": "hush"}, "Secret pull has no valid .dockerconfigjson"),
    ]:
        reason, message = pod(access=access).failure()
        assert (reason, words in message, "hush" in message) == ("SourceUnauthorized", True, False), message
    auths = {
        server.host: {"username": USER, "password": "for other repositories"},
        f"https://{server.host}/{name}": {"username": USER, "password": PASSWORD},
    }
    assert pod(access={".dockerconfigjson": json.dumps({"auths": auths}).encode("utf-16")}).fetch()


def test_tokens(name, pod, tmp_path):
    with registry(tmp_path, "token") as server:
        server.push(name, "1", MODEL)
        server.push(f"public/{name}", "1", MODEL)
        assert fetched(pod(server.host)) == MODEL
        refreshing = {".dockerconfigjson": json.dumps({"auths": {server.host: {"identitytoken": PASSWORD}}})}
        assert pod(server.host, refreshing).fetch()
        assert pod(reference=f"{server.host}/public/{name}:1", pullSecretRef=None).fetch()
        assert pod(server.host, pullSecretRef=None).failure()[0] == "SourceUnauthorized"
        assert pod(server.host, docker_config(server.host, "wrong")).failure()[0] == "SourceUnauthorized"


def test_tls_is_needed_unless_it_is_turned_off(server, name, pod, tmp_path):
    reason, message = pod(plainHTTP=None).failure()
    assert (reason, "plainHTTP" in message) == ("SourceUnreachable", True)
    with registry(tmp_path, tls=True) as secure:
        secure.push(name, "1", MODEL)
        assert "caConfigMapRef" in pod(secure.host, plainHTTP=None).failure()[1]
        access = docker_config(secure.host) | {"trusted/ca.pem": secure.ca.read_bytes()}
        assert pod(secure.host, access, plainHTTP=None, caConfigMapRef={"name": "trust", "key": "ca.crt"}).fetch()
