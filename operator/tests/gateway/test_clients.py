"""Keys, and what each client may do."""

import asyncio
import re
from pathlib import Path

import pytest

from tests.gateway.engines import SOUND, SPEECH, VOICES, speaks, waits
from tests.gateway.servers import TRANSPORTS, endpoint, model, until, utter
from tts_operator.errors import KeyFileError
from tts_operator.gateway.keys import read_keys


async def test_every_path_but_health_and_metrics_needs_a_key(start_gateway, engine, client):
    gateway = await start_gateway([engine], clients=[client("a")])
    for path in ("/v1/models", VOICES, f"{SPEECH}/stream", "/other"):
        assert (await gateway.request("GET", path))[1]["error"]["code"] == "missing_api_key"
    for key in ("a-ke", "a-keyy", "A-KEY", "é"):
        heard = await gateway.say(key=key)
        assert (heard.outcome, heard.headers["WWW-Authenticate"]) == ((401, "invalid_api_key"), "Bearer")
    assert (await gateway.say("websocket")).status == 401
    assert not engine.requests
    assert (await gateway.say(headers={"Authorization": "bearer  a-key"})).status == 200
    assert gateway.metric("requests_total", client="a") == 1


async def test_keys_are_added_and_revoked_with_no_restart(start_gateway, engine, client, skip, caplog):
    a = client("a")
    gateway = await start_gateway([engine], clients=[a, client("b")])

    async def statuses(keys):
        await until(lambda: gateway.metric("client_keys", client="a") == keys, meanwhile=lambda: skip(1))
        return [(await gateway.say(key=key)).status for key in ("a-key", "new", "b-key")]

    Path(a.keys_file).write_text("a-key\nnew\n")
    assert await statuses(2) == [200, 200, 200]
    Path(a.keys_file).write_text("new\n")
    assert await statuses(1) == [401, 200, 200]
    Path(a.keys_file).unlink()
    assert await statuses(0) == [401, 401, 200]
    Path(a.keys_file).write_text("new\nb-key\n")
    assert await statuses(1) == [401, 200, 401]
    assert caplog.text.count("No such file") == 1 and "a, b share a key" in caplog.text and "b-key" not in caplog.text


@pytest.mark.parametrize(("change", "status"), [({"keys_file": "/dev/null"}, 401), ({"models": ["other"]}, 403)])
async def test_an_open_websocket_loses_what_its_client_loses(start_gateway, engine, client, change, status):
    gateway = await start_gateway([engine], clients=[a := client("a")])
    async with gateway.session("a-key") as socket:
        assert (await utter(socket)).status == 200
        gateway.route([engine], clients=[a.model_copy(update=change)])
        assert ((await utter(socket)).status, len(engine.turns)) == (status, 1)


@pytest.mark.parametrize(
    "content", [b"one\ntwo", b"\xef\xbb\xbfone\r\ntwo\r\n", b"one\rtwo\r", b"# Until May\n\n one \t\ntwo\xc2\xa0\n\n"]
)
def test_key_files_are_read_as_editors_save_them(tmp_path, content):
    (tmp_path / "keys").write_bytes(content)
    assert read_keys(tmp_path / "keys") == ["one", "two"]


def test_a_mounted_secret_gives_the_keys_of_all_its_files(tmp_path):
    (tmp_path / "..data").mkdir()
    for name in ("old", "new"):
        (tmp_path / "..data" / name).write_text(f"{name}-key")
        (tmp_path / name).symlink_to(f"..data/{name}")
    assert read_keys(tmp_path) == ["new-key", "old-key"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("secret".encode("utf-16"), "not UTF-8 text; save the file as UTF-8"),
        ("secret".encode("utf-16-le"), "use plain ASCII, saved as UTF-8"),
        ("“secret”".encode(), "characters that no header can carry"),
        (b"secret\n" * 10_000, "larger than the limit of 64 KiB"),
    ],
    ids=["utf-16", "utf-16 with no mark", "curly quotes", "large"],
)
def test_a_bad_key_file_is_named_and_no_key_is_quoted(tmp_path, content, message):
    (tmp_path / "keys").write_bytes(content)
    with pytest.raises(KeyFileError, match=f"^{re.escape(str(tmp_path))}/keys: .*{message}") as raised:
        read_keys(tmp_path / "keys")
    assert "secret" not in str(raised.value)


async def test_neither_sides_key_reaches_the_other(start_gateway, engine, client):
    gateway = await start_gateway([engine], clients=[client("a")], models=[model(api_key_file=client("pod").keys_file)])
    for transport in TRANSPORTS:
        await gateway.say(transport, key="a-key")
    await gateway.request("GET", VOICES, "a-key")
    assert [it.headers["Authorization"] for it in engine.requests] == ["Bearer pod-key"] * 7
    assert "a-key" not in str([it.raw_headers for it in engine.requests])
    assert (await gateway.say(key="pod-key")).status == 401
    engine.script = lambda turn: turn.fail(401, "pod-key is wrong")
    heard = await gateway.say(key="a-key")
    assert heard.status == 502 and "pod-key" not in str(heard)


async def test_an_engine_is_called_with_the_key_that_it_started_with(start_gateway, engine, tmp_path):
    async def checks(turn):
        known = turn.request.headers["Authorization"] == f"Bearer {started_with}"
        await (turn.send(SOUND) if known else turn.fail(401))

    engine.script, file = checks, tmp_path / "engine"
    for started_with, keys in (("old", "new\nold"), ("old", "new"), ("new", "new")):  # noqa: B007
        file.write_text(keys)
        if not engine.turns:
            gateway = await start_gateway([])
        gateway.route([engine], models=[model(api_key_file=str(file))])
        assert (await gateway.say()).audio == SOUND
    assert gateway.metric("faults_total") == 0


async def test_a_client_sees_and_uses_only_its_models(start_gateway, start_engine, client):
    narrator, other = await start_engine(), await start_engine()
    gateway = await start_gateway(
        [narrator, endpoint(other, "other")],
        models=[model(), model("other", model_name="org/other")],
        aliases={"models": {"tts-1": "narrator", "tts-2": "other"}},
        clients=[client("a", models=["tts-1"])],
    )
    for transport in ("whole", "batch", "websocket"):
        heard = [await gateway.say(transport, key="a-key", model=it) for it in (None, "other", "tts-2", "org/other")]
        assert [it.status for it in heard] == [200, 403, 403, 404]
    assert [it["id"] for it in (await gateway.request("GET", "/v1/models", "a-key"))[1]["data"]] == [
        "narrator",
        "tts-1",
    ]
    assert [(await gateway.request("GET", VOICES + it, "a-key"))[0] for it in ("", "?model=other")] == [200, 403]
    assert not other.requests


async def test_a_client_at_its_concurrency_waits_while_others_pass(start_gateway, engine, client, skip):
    clients = [client("a", max_concurrency=1), client("b")]
    gateway = await start_gateway([engine], clients=clients, queue={"timeout": "1m"})
    engine.script = waits
    _, first = gateway.begin(key="a-key")
    await until(lambda: engine.turns)
    engine.script = speaks
    _, second = gateway.begin("websocket", key="a-key")
    await until(lambda: gateway.queued)
    assert (await gateway.say(key="b-key")).status == 200
    skip(60)
    assert (await second).outcome == (429, "client_concurrency")
    first.cancel()


async def test_the_queue_is_fair_between_clients(start_gateway, engine, client):
    clients, queue = [client("a"), client("b")], {"timeout": "1m"}
    gateway = await start_gateway([engine], models=[model(capacity=1)], clients=clients, queue=queue)
    engine.script = waits
    tasks = []
    for name in "aaaabb":
        tasks.append(gateway.begin(key=f"{name}-key", input=name)[1])
        await until(lambda: gateway.active + gateway.queued == len(tasks))
    await until(asyncio.gather(*tasks).done, meanwhile=engine.release)
    assert "".join(turn.fields["input"] for turn in engine.turns) == "ababaa"


@pytest.mark.parametrize("transport", ["whole", "batch", "websocket"])
async def test_characters_are_limited_by_the_minute(start_gateway, engine, client, skip, transport):
    gateway = await start_gateway([engine], clients=[client("a", characters_per_minute=100)])
    assert (await gateway.say(transport, key="a-key", input="a" * 101)).outcome == (400, "input_too_long")
    assert (await gateway.say(transport, key="a-key", input="a" * 100)).status == 200
    heard = await gateway.say(transport, key="a-key", input="a" * 100)
    assert heard.outcome == (429, "client_characters")
    skip(int(heard.headers["Retry-After"]))
    assert (await gateway.say(transport, key="a-key", input="a" * 100)).audio == SOUND


@pytest.mark.parametrize("transport", ["whole", "batch"])
async def test_text_in_a_models_own_field_is_counted(start_gateway, engine, client, transport):
    clients = [client("a", characters_per_minute=100)]
    gateway = await start_gateway([engine], models=[model(text_field="ambient_sound")], clients=clients)
    heard = await gateway.say(transport, key="a-key", input="a", ambient_sound="rain " * 30)
    assert heard.outcome == (400, "input_too_long")
