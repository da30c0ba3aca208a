"""`launcher fetch`, with the real hub client against a hub on loopback."""

import json
import sys
import threading

import pytest

from e2e.hub.server import Hub
from e2e.speech.launched import Launched, free_port, wait_until

WEIGHTS = bytes(range(256)) * 4096
MODELS = [{"repo": "acme/talker", "revision": "main", "path": "/models/talker"}]


@pytest.fixture
def hub():
    with Hub(token="hf_right") as hub:
        hub.commit("acme/talker", {"config.json": b"first", "codec/weights.bin": WEIGHTS})
        threading.Thread(target=hub.serve_forever, args=(0.01,)).start()
        yield hub
        hub.flowing.set()
        hub.shutdown()


@pytest.fixture
def fetch(hub, tmp_path):
    started = []

    def start(models=MODELS, **env):
        env = {"HF_ENDPOINT": hub.url, "HF_TOKEN": "hf_right", "HF_HOME": str(tmp_path / "home"), **env}
        started.append(Launched(tmp_path, None, env, models=models))
        return started[-1]

    yield start
    for job in started:
        job.kill()


def outcome(job):
    code, message = job.wait(), job.outcome
    assert code == (0 if "commits" in message else 1), job.log
    return message


def engine_says(root, code, env=None, models=MODELS):
    pod = Launched(root, [sys.executable, "-c", code], env, models=models)
    pod.wait()
    return pod.message


def test_pods_load_the_pinned_commit_offline_after_the_branch_moves(hub, fetch, tmp_path):
    models = [*MODELS, {"repo": "acme/codec", "revision": "release/v1", "path": None}]
    codec = hub.commit("acme/codec", {"config.json": b"codec"}, branch="release/v1")
    pins = outcome(fetch(models))["commits"]
    assert pins == {"acme/talker": hub.repos["acme/talker"].branches["main"], "acme/codec": codec}

    moved = hub.commit("acme/talker", {"config.json": b"second"})
    assert outcome(fetch())["commits"] == {"acme/talker": moved}
    assert hub.downloads.count("codec/weights.bin") == 1

    requests = hub.requests
    env = {"TTS_PINNED_COMMITS": json.dumps(pins), "HF_ENDPOINT": hub.url}
    assert outcome(fetch(models, **env))["commits"] == pins
    read_three_ways = f"""
from huggingface_hub import hf_hub_download, snapshot_download
paths = [
    hf_hub_download("acme/talker", "config.json"),
    snapshot_download("acme/codec") + "/config.json",
    "{tmp_path}/models/talker/config.json",
]
print([open(path).read() for path in paths])
"""
    assert engine_says(tmp_path, read_three_ways, env, models).endswith("['first', 'codec', 'first']")
    assert hub.requests == requests


def test_an_interrupted_download_is_not_taken_for_a_model_and_two_at_once_complete_it(hub, fetch, tmp_path):
    hub.commit("acme/talker", {"config.json": b""})
    hub.flowing.clear()
    interrupted = fetch()
    wait_until(lambda: "codec/weights.bin" in hub.downloads and list(tmp_path.glob("cache/**/config.json")))
    interrupted.kill()
    assert "missing from the model cache, or incomplete" in engine_says(tmp_path, "print('started')")

    hub.downloads.clear()
    jobs = [fetch(), fetch()]
    wait_until(lambda: all("fetching" in job.log for job in jobs))
    hub.flowing.set()
    assert [job.wait() for job in jobs] == [0, 0]
    assert hub.downloads == ["codec/weights.bin"]
    assert not list(tmp_path.glob("cache/**/*.incomplete"))
    assert engine_says(tmp_path, "print('started')").endswith("started")
    assert (tmp_path / "models/talker/codec/weights.bin").read_bytes() == WEIGHTS


def test_a_truncated_file_is_noticed_and_fetched_again(fetch, tmp_path):
    pins = outcome(fetch())["commits"]
    [weights] = tmp_path.glob("cache/**/weights.bin")
    weights.write_bytes(WEIGHTS[:10])
    assert "incomplete" in engine_says(tmp_path, "print('started')")
    assert outcome(fetch(TTS_PINNED_COMMITS=json.dumps(pins)))["commits"] == pins
    assert weights.read_bytes() == WEIGHTS


@pytest.mark.parametrize(
    ("model", "env", "reason", "words"),
    [
        ({}, {"HF_TOKEN": "hf_wrong"}, "HubUnauthorized", "tokenSecretRef"),
        ({"repo": "acme/typo"}, {}, "ModelNotFound", "acme/typo at main"),
        ({"revision": "v9"}, {}, "ModelNotFound", "acme/talker at v9"),
        ({}, {"HF_ENDPOINT": f"http://127.0.0.1:{free_port()}"}, "HubUnreachable", "refused"),
    ],
)
def test_failures_have_a_reason(fetch, model, env, reason, words):
    job = fetch([{**MODELS[0], **model}], **env)
    result = outcome(job)
    assert result["reason"] == reason
    assert words in result["message"]
    assert "Traceback" not in job.log
    assert "hf_wrong" not in job.log


def test_a_full_disk_has_a_reason(fetch, tmp_path):
    # Every write to /dev/full fails as on a full disk.
    (tmp_path / "sitecustomize.py").write_text(
        "import pathlib\n"
        "real = pathlib.Path.open\n"
        "def full(path, *args, **kwargs):\n"
        "    target = pathlib.Path('/dev/full') if path.suffix == '.incomplete' else path\n"
        "    return real(target, *args, **kwargs)\n"
        "pathlib.Path.open = full\n"
    )
    result = outcome(fetch(PYTHONPATH=str(tmp_path)))
    assert result["reason"] == "CacheFull"
    assert "does not fit" in result["message"]


def test_files_stay_in_their_models_folder_so_that_deleting_it_frees_the_space(fetch, tmp_path):
    """Only Xet downloads are shared, and this hub has none. So the real client is asked what it would do."""
    (tmp_path / "sitecustomize.py").write_text(
        "import atexit\n"
        "@atexit.register\n"
        "def report():\n"
        "    from huggingface_hub.utils._shared_blobs import shared_blobs_enabled\n"
        "    print('shared:', shared_blobs_enabled())\n"
    )
    job = fetch(PYTHONPATH=str(tmp_path), HF_HUB_DISABLE_XET="0")
    assert "commits" in outcome(job)
    assert "shared: False" in job.log
