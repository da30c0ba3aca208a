"""The file of `ttsctl gateway`, and what its mistakes are called."""

import socket

import pytest
from typer.testing import CliRunner

from tts_operator.catalog.load import load_catalog
from tts_operator.cli.main import app
from tts_operator.errors import DocumentError
from tts_operator.gateway.config import load_settings

CATALOG = load_catalog()
FILE = """\
listen: 127.0.0.1:8080
queue: {timeout: 5s}
aliases: {models: {tts-1: narrator}}
clients:
  - {name: support, keysFile: support.keys, models: [tts-1]}
models:
  - name: narrator
    variant: piper-48k-stereo
    apiKeyFile: support.keys
    backends:
      - {url: "http://127.0.0.1:8001", maxConcurrency: 4, weight: 2}
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "support.keys").write_text("key\n")
    return tmp_path / "gateway.yaml"


@pytest.mark.parametrize(
    "content",
    [
        FILE.encode(),
        FILE.replace("\n", "\r\n").encode("utf-8-sig"),
        FILE.encode("utf-16"),
        f"---\n{FILE}peers:\nlimits:\n---\n".encode(),
        FILE.replace(":8001", ":8001/v1/").encode(),
    ],
    ids=["plain", "Notepad", "PowerShell", "empty keys", "OpenAI's base URL"],
)
async def test_the_file_gives_routes_and_backends(path, content):
    path.write_bytes(content)
    settings, updates = load_settings(path, CATALOG), []
    await settings.follow(lambda *update: updates.append(update))
    ((routes, (backend,), peers),) = updates
    assert (settings.listen, settings.admin, peers, routes.queue.timeout) == (("127.0.0.1", 8080), None, [], "5s")
    assert (backend.model, backend.url, backend.capacity, backend.weight) == ("narrator", "http://127.0.0.1:8001", 4, 2)
    (revision,) = routes.models[0].revisions
    assert (revision.sample_rate, revision.channels) == (48000, 2)
    assert revision.api_key_file == routes.clients[0].keys_file == str(path.with_name("support.keys"))


MISTAKES = [
    ("127.0.0.1:8080", "8080", 'listen: "8080" is not an address; write one such as 127.0.0.1:8080'),
    ("127.0.0.1:8080", "127.0.0.1:80800", "is not an address"),
    ("127.0.0.1:8080", "127.0..1:8080", "is not an address"),
    ("http://127.0.0.1:8001", "127.0.0.1:8001", 'models[0].backends[0].url: "127.0.0.1:8001" is not an engine\'s URL'),
    ("http://127.0.0.1:8001", "http://127.0.0.1:port", "is not an engine's URL"),
    ("http://127.0.0.1:8001", "http://127.0..1:8001", "is not an engine's URL"),
    (":8001", ":8001/v1/audio/speech", "write only the engine's root, http://127.0.0.1:8001"),
    ("http://", "http://me:secret@", "put the engine's key in apiKeyFile"),
    ("maxConcurrency: 4", "max_concurrency: 4", "maxConcurrency"),
    ("maxConcurrency: 4", "maxConcurrency: 0", "models[0].backends[0].maxConcurrency: "),
    ("weight: 2", "weight: 0", "every weight is 0"),
    ("weight: 2}", "weight: 2}\n      - url: http://127.0.0.1:8001/", "is given twice; remove one"),
    ("timeout: 5s", "timeout: 5", "queue.timeout: "),
    ("queue: {timeout: 5s}", "limits: {idleTimeout: 0s}", "limits.idleTimeout: "),
    ("queue: {timeout: 5s}", "limits: {engineTimeout: 0s}", "limits.engineTimeout: "),
    ("piper-48k-stereo", "piper-48k-sterio", "piper-48k-stereo"),
    ("tts-1: narrator", "tts-1: narator", '"tts-1" stands for "narator", which is no model; use '),
    ("models: [tts-1]", "models: [tts-2]", 'clients[0].models: there is no model "tts-2"'),
    ("keysFile: support.keys", "keysFile: ~missing.keys", "~missing.keys: No such file or directory"),
    ("keysFile: support.keys", "keysFile: /dev/null", "it holds no key; put one on each line"),
    ("keysFile: support.keys", "keysSecretRef: {name: keys}", "keysFile"),
    (FILE, "clients:\n  # - name: support\nmodels: []", "clients: it lists none, so anybody could call"),
    (FILE, "", "it must hold one map, with `models` in it"),
    (FILE, "kind: TTSGateway", "this is a manifest, for kubectl apply"),
    ("    variant", "\tvariant", "indent with spaces, not tabs"),
]


@pytest.mark.parametrize(("good", "bad", "message"), MISTAKES, ids=[it[1] for it in MISTAKES])
def test_a_mistake_is_named(path, good, bad, message):
    path.write_text(FILE.replace(good, bad))
    with pytest.raises(DocumentError) as raised:
        load_settings(path, CATALOG)
    assert message in str(raised.value) and "secret@" not in str(raised.value)


def test_the_command_names_a_missing_file_and_a_port_in_use(path, monkeypatch):
    monkeypatch.setattr("tts_operator.logs.configure", lambda level: None)
    monkeypatch.setattr("gc.freeze", lambda: None)
    result = CliRunner().invoke(app, ["gateway", "--config", str(path)])
    assert (result.exit_code, result.stderr) == (2, f"error: {path}: No such file or directory\n")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        path.write_text(FILE.replace("127.0.0.1:8080", address))
        result = CliRunner().invoke(app, ["gateway", "--config", str(path)])
    assert (result.exit_code, result.stderr) == (2, f"error: cannot listen on {address}: Address already in use\n")
