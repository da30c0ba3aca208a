"""Downloads from a real S3 server."""

import hashlib
import json
import os
import random
import subprocess
import sys

import pytest

from e2e.sources.pods import CODEC, MODEL, manifest, read
from e2e.stores.seaweed import BUCKET, PART_BYTES, READER, ROLE
from e2e.stores.server import free_ports
from e2e.stores.wire import wire_to
from tts_operator.sources import s3

WEIGHTS = random.Random(0).randbytes(2**21)
LARGE = MODEL | {"model.safetensors": WEIGHTS}
SIDE_MODELS_BY_NAME = """
from huggingface_hub import hf_hub_download, snapshot_download
for path in hf_hub_download("acme/codec", "config.json"), snapshot_download("acme/codec") + "/config.json":
    print(open(path).read())
"""


@pytest.fixture
def pod(store, name, new_pod):
    def make(access=READER, spec=None, pins=None, cache=None, **fields):
        source = {"uri": f"s3://{BUCKET}/{name}", "endpoint": store.endpoint, "credentialsSecretRef": {"name": "s3"}}
        return new_pod(manifest({"s3": source | fields}, **spec or {}), access, pins, cache)

    return make


@pytest.fixture
def wire(store):
    with wire_to(store.port) as wire:
        yield wire


def sums(files, line_end="\n"):
    return "".join(f"{hashlib.sha256(it).hexdigest()}  ./{name}{line_end}" for name, it in files.items())


def test_the_step_reports_a_pin_and_the_hub_client_finds_side_models_offline(store, name, pod):
    uri = store.put(name, MODEL)
    first = pod()
    command = [sys.executable, "-I", "-m", "tts_operator.sources", first.config]
    subprocess.run(command, env=os.environ | first.env, check=True)
    assert list(json.loads((first.root / "dev/termination-log").read_text())["commits"]) == [uri]
    assert first.files() == MODEL
    found = subprocess.check_output([sys.executable, "-c", SIDE_MODELS_BY_NAME], env=first.engine_env(), text=True)
    assert found.split() == ["codec", "codec"]


def test_only_the_folder_is_fetched_without_litter_or_side_models_that_are_off(store, name, pod):
    wanted = MODEL | {"voices/Zoë 100% +$(HOME).wav": b"clip", "empty": b""}
    aligner = {"side-models/acme/aligner/config.json": b"aligner"}
    litter = dict.fromkeys([".DS_Store", "._config.json", "weights/Thumbs.db", ".git/HEAD", ".cache/a.lock"], b"x")
    store.put(name, wanted | aligner | litter)
    store.put(f"{name}-old", {"other.bin": b"x"})
    store.client.put_object(Bucket=BUCKET, Key=f"{name}/folder/")
    voices = [{"name": "zoe", "audio": {"path": "./voices/Zoë 100% +$(HOME).wav"}}]
    plain, aligned = pod(spec={"voices": voices}), pod(spec={"stages": {"aligner": {}}}, uri=f"s3://{BUCKET}/{name}/")
    plain.fetch(), aligned.fetch()
    assert (plain.files(), aligned.files()) == (wanted, wanted | aligner)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_secret_as_an_editor_saves_it(store, name, pod, encoding):
    store.put(name, MODEL)
    assert pod({key: f"{value}\r\n".encode(encoding) for key, value in READER.items()}).fetch()


def test_what_was_saved_as_utf_16_is_named(store, name, pod):
    store.put(name, MODEL | {"SHA256SUMS": sums(MODEL, "\r\n").encode("utf-16")})
    assert pod().failure() == ("FetchFailed", "SHA256SUMS is not text in UTF-8. Save it as that.")
    assert "in UTF-8" in pod({key: value.encode("utf-16") for key, value in READER.items()}).failure()[1]


@pytest.mark.parametrize(
    ("access", "words"),
    [
        (READER | {"AWS_SECRET_ACCESS_KEY": "hush-wrong"}, "(SignatureDoesNotMatch) to the credentials in Secret s3"),
        (READER | {"AWS_ACCESS_KEY_ID": "hush-nobody"}, "(InvalidAccessKeyId)"),
        ({"accesskey": "hush", "AWS_SECRET_ACCESS_KEY": "hush"}, "Secret s3 has no AWS_ACCESS_KEY_ID."),
        (READER | {"AWS_ACCESS_KEY_ID": "[default]\nkey = hush"}, "is not one line"),
    ],
)
def test_wrong_credentials(store, name, pod, access, words):
    store.put(name, MODEL)
    reason, message = pod(access).failure()
    assert (reason, words in message, "hush" in message) == ("SourceUnauthorized", True, False), message


def test_without_credentials_only_a_public_bucket_is_read(store, name, pod):
    store.put(name, MODEL)
    reason, message = pod({}, credentialsSecretRef=None).failure()
    assert (reason, "the pod has no identity" in message) == ("SourceUnauthorized", True)
    store.client.create_bucket(Bucket="public")
    assert pod({}, credentialsSecretRef=None, uri=store.put(name, MODEL, "public")).fetch()


def test_a_service_accounts_token_is_exchanged_for_credentials(store, name, pod, monkeypatch, tmp_path):
    store.put(name, MODEL)
    token, account = tmp_path / "token", "system:serviceaccount:speech:narrator"
    monkeypatch.setenv("AWS_ROLE_ARN", ROLE)
    monkeypatch.setenv("AWS_WEB_IDENTITY_TOKEN_FILE", str(token))
    monkeypatch.setenv("AWS_ENDPOINT_URL_STS", store.endpoint)
    assert pod({}, credentialsSecretRef=None).failure()[0] == "SourceUnauthorized"
    token.write_text(store.signer.token(sub=account, aud="another"))
    assert pod({}, credentialsSecretRef=None).failure()[0] == "SourceUnauthorized"
    token.write_text(store.signer.token(sub=account))
    assert pod({}, credentialsSecretRef=None).fetch()


def test_a_private_authority(store, name, pod):
    store.put(name, MODEL)
    endpoint, reference = f"https://127.0.0.1:{store.tls_port}", {"name": "trust", "key": "ca.crt"}
    reason, message = pod(endpoint=endpoint).failure()
    assert (reason, "caConfigMapRef" in message) == ("SourceUnreachable", True)
    assert pod(READER | {"trusted/ca.pem": store.ca.read_bytes()}, endpoint=endpoint, caConfigMapRef=reference).fetch()


def test_no_server_and_no_bucket(pod):
    assert pod(endpoint=f"http://127.0.0.1:{free_ports(1)[0]}").failure()[0] == "SourceUnreachable"
    admin = {"AWS_ACCESS_KEY_ID": "admin", "AWS_SECRET_ACCESS_KEY": "admin-secret"}
    assert pod(admin, uri="s3://absent/narrator").failure()[0] == "ModelNotFound"


INDEX = json.dumps({"weight_map": {"x": "1-of-2.safetensors", "y": "2-of-2.safetensors"}}).encode()


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({}, "There is no file in"),
        ({f"v2/{name}": it for name, it in MODEL.items()}, "no checkpoint at its top, only v2"),
        ({"config.json": b"", f"{CODEC}/.DS_Store": b""}, f"lacks {CODEC}, which the engine loads"),
        (MODEL | {"model.safetensors.index.json": INDEX, "1-of-2.safetensors": b""}, "lacks 2-of-2.safetensors"),
        (MODEL | {"SHA256SUMS": sums(MODEL | {"lost.bin": b""}, "\r\n").encode("utf-8-sig")}, "lacks lost.bin"),
    ],
)
def test_what_is_missing_is_named(store, name, pod, files, words):
    store.put(name, files)
    failed = pod()
    reason, message = failed.failure()
    assert (reason, words in message) == ("ModelNotFound", True), message
    assert not (failed.root / "cache/receipts").exists()


def test_a_missing_clip_a_pointer_and_too_many_objects(store, name, pod, monkeypatch):
    store.put(name, MODEL | {"model.bin": b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n"})
    assert "lacks ada.wav" in pod(spec={"voices": [{"name": "ada", "audio": {"path": "ada.wav"}}]}).failure()[1]
    reason, message = pod().failure()
    assert (reason, "git lfs pull" in message) == ("DownloadCorrupt", True)
    monkeypatch.setattr(s3, "MAX_OBJECTS", 3)
    assert "over 3 objects" in pod().failure()[1]


def test_a_later_pod_gets_the_checked_bytes_or_none(store, name, pod, tmp_path):
    store.put(name, MODEL)
    first = pod()
    pins = first.fetch()
    assert pod(cache=tmp_path / "cache").fetch() == pins

    store.put(name, {"weights/a.bin": b"WEIGHTS"})
    reason, message = pod(pins=pins).failure()
    assert (reason, "not those that the canary checked" in message) == ("SourceChanged", True)
    assert (first.fetch(), first.files()) == (pins, MODEL), "its init container ran again, with no pin yet"
    newer = pod(cache=tmp_path / "cache").fetch()
    assert pod(pins=newer, cache=tmp_path / "cache").files() == MODEL | {"weights/a.bin": b"WEIGHTS"}
    assert pod(pins=pins, cache=tmp_path / "cache").files() == MODEL

    store.put(name, MODEL)
    assert pod(pins=pins).fetch() == pins


def test_the_cache_is_asked_first_and_mended(store, name, pod, wire, tmp_path):
    store.put(name, LARGE)
    options = {"endpoint": f"http://{wire.host}", "cache": tmp_path / "cache"}
    pins = pod(**options).fetch()
    wire.mend()
    store.put(name, {"config.json": b"newer"})
    assert (pod(pins=pins, **options).fetch(), wire.sent) == (pins, 0)
    pins = pod(**options).fetch()
    assert wire.sent < len(WEIGHTS) / 10

    next(tmp_path.glob(f"cache/sources/*/blobs/{hashlib.sha256(WEIGHTS).hexdigest()}")).write_bytes(b"")
    assert pod(**options).fetch() == pins
    assert pod(pins=pins, **options).files() == LARGE | {"config.json": b"newer"}


def test_a_download_cut_in_half_says_so_and_resumes(store, name, pod, wire, tmp_path):
    store.put(name, LARGE)
    wire.cut_at, wire.blocks_resuming = len(WEIGHTS) // 2, True
    options = {"endpoint": f"http://{wire.host}", "cache": tmp_path / "cache"}
    reason, message = pod(**options).failure()
    assert (reason, "model.safetensors stopped at byte" in message) == ("DownloadInterrupted", True), message
    assert not (tmp_path / "cache/receipts").exists()

    wire.mend()
    assert pod(pins=pod(**options).fetch(), **options).files() == LARGE
    assert wire.sent < 0.6 * len(WEIGHTS)


def test_connections_that_keep_breaking_still_get_there(store, name, pod, wire):
    store.put(name, LARGE)
    wire.cut_at = len(WEIGHTS) // 7
    only = pod(endpoint=f"http://{wire.host}")
    only.fetch()
    assert only.files() == LARGE


@pytest.mark.parametrize("size", [len(WEIGHTS), PART_BYTES + 1], ids=["one part", "two parts"])
def test_a_damaged_download_is_made_again(store, name, pod, wire, size):
    files = MODEL | {"model.safetensors": random.Random(1).randbytes(size)}
    store.put(name, files)
    wire.damage_at = 2**20
    only = pod(endpoint=f"http://{wire.host}")
    only.fetch()
    assert (only.files() == files, wire.damages_left) == (True, 0)


def test_a_file_that_differs_from_its_checksum_is_refused(store, name, pod):
    store.put(name, MODEL | {"SHA256SUMS": sums(MODEL).encode(), "weights/a.bin": b"WEIGHTS"})
    reason, message = pod().failure()
    assert (reason, "weights/a.bin" in message, "SHA256SUMS" in message) == ("DownloadCorrupt", True, True)


@pytest.mark.parametrize("changed", ["weights/a.bin", "added.bin"])
def test_an_upload_during_the_download_is_noticed(store, name, pod, wire, changed):
    store.put(name, MODEL)
    wire.on_request = lambda data: b"a.bin" in data and store.put(name, {changed: b"later"})
    reason, message = pod(endpoint=f"http://{wire.host}").failure()
    assert (reason, changed in message) == ("SourceChanged", True)


def test_a_full_volume(store, name, pod, wire, tmp_path):
    store.put(name, LARGE)
    wire.cut_at, wire.blocks_resuming = len(WEIGHTS) // 2, True
    only = pod(endpoint=f"http://{wire.host}")
    only.failure()
    wire.mend()
    for partial in only.root.glob("cache/sources/*/downloads/*.partial"):
        partial.unlink()
        partial.symlink_to("/dev/full")
    assert only.failure()[0] == "CacheFull"
    assert read(only.root / "cache/receipts") == {}
