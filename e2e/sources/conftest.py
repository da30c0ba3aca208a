import itertools
import os
import uuid

import pytest

from e2e.hub.server import Hub
from e2e.sources.pods import Pod
from e2e.stores.seaweed import NO_METADATA, seaweed
from e2e.stores.server import serving
from tts_operator.sources import transfer


@pytest.fixture(autouse=True)
def own_environment(monkeypatch, tmp_path):
    """No identity of the machine's, and no pause between tries."""
    for name in [it for it in os.environ if it.startswith(("AWS_", "HF_"))]:
        monkeypatch.delenv(name)
    absent = dict.fromkeys(("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"), str(tmp_path / "absent"))
    for name, value in (NO_METADATA | absent).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(transfer, "PAUSES", (0,))


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    with seaweed(tmp_path_factory.mktemp("seaweed")) as store:
        yield store


@pytest.fixture
def name():
    """Of the test's own folder or repository, in the stores that all tests share."""
    return f"m{uuid.uuid4().hex[:8]}"


@pytest.fixture
def new_pod(tmp_path):
    numbers = itertools.count()
    return lambda *args, **options: Pod(tmp_path / f"pod-{next(numbers)}", *args, **options)


@pytest.fixture
def hub(monkeypatch):
    """The hub client in this process asks it, and no other."""
    from huggingface_hub import constants, hf_api

    with serving(Hub()) as hub:
        hub.commit("acme/talker", {"config.json": b"talker", "weights/a.bin": b"weights"})
        hub.commit("acme/codec", {"config.json": b"codec"})
        hub.commit("acme/aligner", {"config.json": b"aligner"})
        hub.commit("acme/large", {"config.json": b"large", "talker/a.bin": b"a", "thinker/b.bin": b"b"})
        hub.commit("tokens", {"vocab.json": b"vocab", "model.bin": b"unused"})
        hub.commit("acme/speaker", {"speaker.bin": b"speaker", "config.json": b"unused"})
        monkeypatch.setattr(constants, "ENDPOINT", hub.url)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", hub.url + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(hf_api.api, "endpoint", hub.url)
        yield hub
