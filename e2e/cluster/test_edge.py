"""The Ingress and the HTTPRoute, on a real Traefik before a real gateway.

The engine is a script that sends a chunk only when the test has received the last one. So if anything between the two
holds a chunk back, no more come and the test fails, however fast or slow the machine is.
"""

import base64
import json
import queue
import struct
from contextlib import closing, suppress
from http.client import HTTPSConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import requests
import yaml
from websockets.server import ServerProtocol
from websockets.sync.client import connect

from e2e.cluster.edge import traefik
from e2e.cluster.speech import TTSCTL, answers
from e2e.cluster.subject import scratch_namespace
from e2e.cluster.volumes import core_object
from e2e.speech.client import PATIENCE_SECONDS
from e2e.stores.server import free_ports, running, serving

KEY = {"Authorization": "Bearer sesame"}
REQUEST = {"input": "Good morning.", "response_format": "pcm"}
# Of 5 ms each, far less than any buffer holds.
CHUNKS = [struct.pack("<2h", level, -level) * 60 for level in (5000, 6000, 7000)]


class Engine(BaseHTTPRequestHandler):
    """Hands the test each request's body, with a function that sends a piece of the response."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        if self.headers["Upgrade"]:
            return self._converse()
        return self.send_error(404)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if body["stream_format"] == "sse" else "audio/pcm")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        self._hand_over(body, lambda data: self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data)))

    def _converse(self):
        protocol = ServerProtocol()
        protocol.receive_data(self.raw_requestline + str(self.headers).replace("\n", "\r\n").encode())
        protocol.send_response(protocol.accept(*protocol.events_received()))
        self.wfile.write(b"".join(protocol.data_to_send()))

        def send(data):
            protocol.send_binary(data)
            self.wfile.write(b"".join(protocol.data_to_send()))

        self._hand_over(None, send)

    def _hand_over(self, body, send):
        self.server.calls.put((body, send))
        with suppress(ConnectionError):
            while self.connection.recv(2**16):
                pass
        self.close_connection = True
        self.server.calls.put("hung up")

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def engine():
    with serving(ThreadingHTTPServer(("127.0.0.1", 0), Engine)) as server:
        server.calls = queue.Queue()
        yield server


@pytest.fixture
def heard(engine):
    """Gives the next thing that happened to the engine."""
    engine.calls = queue.Queue()
    return lambda: engine.calls.get(timeout=PATIENCE_SECONDS)


@pytest.fixture(scope="module")
def namespace(own_lab, engine, tmp_path_factory):
    """Its Service `speech` leads to `ttsctl gateway` on this machine."""
    folder, (port,) = tmp_path_factory.mktemp("gateway"), free_ports(1)
    backends = [{"url": f"http://127.0.0.1:{engine.server_port}", "maxConcurrency": 4}]
    config = {
        "listen": f"127.0.0.1:{port}",
        "clients": [{"name": "app", "keysFile": "keys"}],
        "models": [{"name": "narrator", "variant": "piper-24k-mono", "backends": backends}],
    }
    (folder / "keys").write_text(KEY["Authorization"].removeprefix("Bearer "))
    (folder / "gateway.yaml").write_text(yaml.safe_dump(config))
    with (
        running([TTSCTL, "gateway", "--config=gateway.yaml"], folder, lambda: answers(f"http://127.0.0.1:{port}")),
        own_lab.expose(port) as exposed,
        scratch_namespace(own_lab, "edge") as name,
    ):
        address, outer_port = exposed.split(":")
        members = {
            "apiVersion": "discovery.k8s.io/v1",
            "kind": "EndpointSlice",
            "metadata": {"name": "speech", "namespace": name, "labels": {"kubernetes.io/service-name": "speech"}},
            "addressType": "IPv4",
            "ports": [{"name": "http", "port": int(outer_port)}],
            "endpoints": [{"addresses": [address], "conditions": {"ready": True, "serving": True}}],
        }
        own_lab.apply(core_object("Service", "speech", name, spec={"ports": [{"name": "http", "port": 8000}]}), members)
        yield name


@pytest.fixture(scope="module", params=["ingress.yaml", "httproute.yaml"])
def edge(request, own_lab, namespace, tmp_path_factory):
    with traefik(own_lab, namespace, request.param, tmp_path_factory.mktemp("traefik")) as edge:
        yield edge


def post(edge, **fields):
    """It offers compression, as browsers and the SDK do."""
    connection = HTTPSConnection(edge.url.removeprefix("https://"), timeout=PATIENCE_SECONDS, context=edge.tls)
    headers = KEY | {"Content-Type": "application/json", "Accept-Encoding": "gzip, br, zstd"}
    connection.request("POST", "/v1/audio/speech", json.dumps(REQUEST | fields), headers)
    return closing(connection)


def event(audio):
    delta = {"type": "speech.audio.delta", "audio": base64.b64encode(audio).decode()}
    return f"data: {json.dumps(delta)}\n\n".encode()


@pytest.mark.parametrize(("stream_format", "framed"), [("audio", bytes), ("sse", event)], ids=["raw", "sse"])
def test_each_chunk_arrives_before_the_next_is_made_and_a_hang_up_is_passed_on(edge, heard, stream_format, framed):
    first, *rest = map(framed, CHUNKS)
    with post(edge, stream_format=stream_format) as connection:
        _, send = heard()
        send(first)
        with connection.getresponse() as response:
            assert (response.status, response.headers["Content-Encoding"]) == (200, None)
            assert response.read(len(first)) == first
            for chunk in rest:
                send(chunk)
                assert response.read(len(chunk)) == chunk
    assert heard() == "hung up"


def test_so_does_each_message_of_a_websocket(edge, heard):
    address = edge.url.replace("https", "wss") + "/v1/audio/speech/stream"
    with connect(address, ssl=edge.tls, additional_headers=KEY, proxy=None) as session:
        session.send(json.dumps({"type": "session.config", "response_format": "pcm", "stream_audio": True}))
        session.send(json.dumps({"type": "input.text", "text": REQUEST["input"]}))
        session.send(json.dumps({"type": "input.done"}))
        _, send = heard()
        for chunk in CHUNKS:
            send(chunk)
            assert session.recv(PATIENCE_SECONDS) == chunk
    assert heard() == "hung up"


def test_a_body_near_the_gateways_limit_reaches_the_engine(edge, heard):
    reference = "data:audio/wav;base64," + "A" * (15 * 2**20)
    with post(edge, stream_format="audio", ref_audio=reference):
        body, _ = heard()
    assert len(body["ref_audio"]) == len(reference)
    assert heard() == "hung up"


@pytest.mark.parametrize(("path", "status"), [("/v1/models", 200), ("/metrics", 404), ("/health", 404)])
def test_only_the_api_is_public(edge, path, status):
    assert requests.get(edge.url + path, headers=KEY, verify=edge.authority, timeout=30).status_code == status
