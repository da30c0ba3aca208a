"""A plain client of the speech API that shares no code with the engine or the canary."""

import base64
import http.client
import io
import json
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import soundfile
from numpy.typing import NDArray
from prometheus_client.parser import text_string_to_metric_families
from urllib3 import encode_multipart_formdata
from websockets.sync.client import ClientConnection, connect

PATIENCE_SECONDS = 60


@dataclass(frozen=True)
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body)

    def events(self) -> list[dict[str, Any]]:
        return [json.loads(line[5:]) for line in self.body.splitlines() if line.startswith(b"data:")]

    def audio(self) -> tuple[NDArray[np.float32], int]:
        """Samples shaped (frames, channels), and their rate."""
        samples, rate = soundfile.read(io.BytesIO(self.body), dtype="float32", always_2d=True)
        return samples, rate

    def seconds(self) -> float:
        samples, rate = self.audio()
        return len(samples) / rate

    def data_uri(self) -> str:
        return f"data:audio/wav;base64,{base64.b64encode(self.body).decode()}"


@dataclass(frozen=True)
class Client:
    url: str
    api_key: str | None = None
    timeout: float = PATIENCE_SECONDS

    @property
    def _authorization(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.api_key}"} if self.api_key else {}

    @contextmanager
    def open(
        self, method: str, path: str, body: bytes | None = None, content_type: str = "application/json"
    ) -> Iterator[http.client.HTTPResponse]:
        with closing(http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=self.timeout)) as connection:
            connection.request(method, path, body, {"Content-Type": content_type, **self._authorization})
            with connection.getresponse() as response:
                yield response

    def call(self, method: str, path: str, body: bytes | None = None, content_type: str = "application/json") -> Reply:
        with self.open(method, path, body, content_type) as response:
            return Reply(response.status, response.headers, response.read())

    def get(self, path: str) -> Reply:
        return self.call("GET", path)

    def speak(self, text: str, **fields: object) -> Reply:
        return self.call("POST", "/v1/audio/speech", json.dumps({"input": text, **fields}).encode())

    @contextmanager
    def stream(self, text: str, **fields: object) -> Iterator[http.client.HTTPResponse]:
        body = {"input": text, "stream_format": "audio", "response_format": "pcm", **fields}
        with self.open("POST", "/v1/audio/speech", json.dumps(body).encode()) as response:
            yield response

    def upload(self, name: str, wav: bytes, **fields: str) -> Reply:
        sample = ("clip.wav", wav, "application/octet-stream")
        form = encode_multipart_formdata({"name": name, "consent": "given", "audio_sample": sample, **fields})
        return self.call("POST", "/v1/audio/voices", *form)

    @contextmanager
    def session(self, **config: object) -> Iterator["Session"]:
        address = f"ws://{urlsplit(self.url).netloc}/v1/audio/speech/stream"
        with connect(address, additional_headers=self._authorization, max_size=None, proxy=None) as socket:
            session = Session(socket)
            session.send("session.config", **config)
            yield session

    def metric(self, name: str, **labels: str) -> float:
        """The sum of the samples that have these labels."""
        families = text_string_to_metric_families(self.get("/metrics").body.decode())
        samples = (sample for family in families for sample in family.samples if sample.name == name)
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


@dataclass(frozen=True)
class Session:
    socket: ClientConnection

    def send(self, kind: str, **fields: object) -> None:
        self.socket.send(json.dumps({"type": kind, **fields}))

    def until(self, kind: str) -> list[dict[str, Any]]:
        """The messages up to the first of this type. A binary frame has the type `binary`."""
        messages: list[dict[str, Any]] = []
        while not messages or messages[-1]["type"] != kind:
            frame = self.socket.recv(PATIENCE_SECONDS)
            messages.append({"type": "binary", "audio": frame} if isinstance(frame, bytes) else json.loads(frame))
        return messages

    def say(self, text: str) -> list[dict[str, Any]]:
        self.send("input.text", text=text)
        self.send("input.done")
        return self.until("session.done")


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"The condition did not come true within {PATIENCE_SECONDS} s")
        time.sleep(0.05)
