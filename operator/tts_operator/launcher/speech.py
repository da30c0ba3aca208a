"""Installs voices, makes a real request of the engine, and checks the answer as far as needs no recogniser."""

import array
import base64
import contextlib
import io
import json
import math
import mimetypes
import struct
import uuid
import wave
from pathlib import Path
from urllib.parse import quote

from . import net
from .config import Config, Failure, Json, excerpt
from .process import POLL

_CONSENT = "declared"
# Of the warm-up's one short sentence, or of a sound.
_SHORTEST_SECONDS, _LONGEST_SECONDS = 0.5, 60
_QUIETEST_DB = -55


def install(port: int, voice: Json, timeout: float) -> None:
    if refusal := upload(port, voice["name"], _clip(voice), voice.get("text") or "", _CONSENT, timeout)[1]:
        raise Failure(f"The engine refused voice {voice['name']!r}: {refusal}")


def upload(port: int, name: str, clip: bytes, text: str, consent: str, timeout: float) -> tuple[int, str]:
    """The status, and the engine's words if it refused. A voice of that name is replaced between two requests."""
    boundary = uuid.uuid4().hex
    parts = {
        '"name"': name.encode(),
        '"consent"': consent.encode(),
        '"ref_text"': text.encode(),
        '"audio_sample"; filename="voice"\r\nContent-Type: application/octet-stream': clip,
    }
    body = b"".join(
        f"--{boundary}\r\nContent-Disposition: form-data; name={field}\r\n\r\n".encode() + value + b"\r\n"
        for field, value in parts.items()
    )
    body += f"--{boundary}--\r\n".encode()
    kind = f"multipart/form-data; boundary={boundary}"
    status, answer = net.call("localhost", port, "/v1/audio/voices", timeout, body, kind)
    return status, "" if status == 200 and b'"success"' in answer else _describe(status, answer) or "no answer"


def remove(port: int, name: str) -> bool:
    return net.call("localhost", port, f"/v1/audio/voices/{quote(name, safe='')}", 10, method="DELETE")[0] in (200, 404)


def uploads(port: int) -> dict[str, str] | None:
    """The `consent` of each uploaded voice, by its name in lower case. None if the engine does not say."""
    _, body = net.call("localhost", port, f"/v1/audio/voices{POLL}", 10)
    with contextlib.suppress(ValueError, KeyError, TypeError):
        return {it["name"].lower(): it["consent"] for it in json.loads(body)["uploaded_voices"]}
    return None


def missing_voices(voices: list[Json], port: int) -> list[Json]:
    """Those that a caller has deleted, or replaced with an upload of the same name."""
    held = uploads(port)
    return [] if held is None else [voice for voice in voices if held.get(voice["name"].lower()) != _CONSENT]


def speak(config: Config, port: int, timeout: float) -> tuple[int, bytes]:
    """Sends the request that the operator rendered. Only the reference clip is added here."""
    request = dict(config.warm_up_request)
    if config.warm_up_reference:
        voice = config.voices[0] if config.voices else {}
        kind = mimetypes.guess_type(voice.get("path", ""))[0] or "audio/wav"
        request["ref_audio"] = f"data:{kind};base64,{base64.b64encode(_clip(voice) if voice else _vowel()).decode()}"
    return net.call("localhost", port, "/v1/audio/speech", timeout, json.dumps(request).encode())


def check(profile: Json, status: int, body: bytes) -> None:
    if status != 200:
        raise Failure(f"The warm-up request failed: {_describe(status, body)}")
    layout, data = body.find(b"fmt ", 12), body.find(b"data", 12)
    if body[:4] != b"RIFF" or not 0 < layout <= data - 24:
        raise Failure("The warm-up request did not return a WAV file.")
    channels, rate = struct.unpack_from("<HI", body, layout + 10)
    if (rate, channels) != (profile["sampleRate"], profile["channels"]):
        raise Failure(
            f"The warm-up request returned {rate} Hz with {channels} channel(s), "
            f"but the recipe expects {profile['sampleRate']} Hz with {profile['channels']}."
        )
    if len(body) <= data + 8:
        raise Failure("The warm-up request returned no audio.")


def check_without_recogniser(config: Config, port: int) -> None:
    status, body = speak(config, port, config.check_seconds)
    check(config.speech, status, body)
    check_signal(config.speech, body)


def check_signal(profile: Json, wav: bytes) -> None:
    """The engine's WAV files hold 16-bit samples."""
    data, channels = wav[wav.find(b"data", 12) + 8 :], profile["channels"]
    samples = array.array("h", data[: len(data) // 2 * 2])[::channels]
    seconds = len(samples) / profile["sampleRate"]
    if not _SHORTEST_SECONDS <= seconds <= _LONGEST_SECONDS:
        raise Failure(f"The engine answered one short sentence with {seconds:.1f} s of audio.")
    if max(samples) - min(samples) < 2**16 * 10 ** (_QUIETEST_DB / 20):
        raise Failure(f"The engine answered with {seconds:.1f} s of silence.")


def _describe(status: int, body: bytes) -> str:
    return excerpt(f"HTTP {status} " * bool(status) + body[:2000].decode(errors="replace"))


def _clip(voice: Json) -> bytes:
    try:
        return Path(voice["path"]).read_bytes()
    except OSError as error:
        raise Failure(f"Cannot read voice {voice['name']!r} at {voice['path']}: {error.strerror}.") from error


def _vowel(rate: int = 16000) -> bytes:
    """Two seconds of "ah" at 125 Hz."""
    period = [sum(math.sin(k * n * math.tau / 128) / (1 + abs(k - 6)) for k in range(1, 12)) for n in range(128)]
    clip = io.BytesIO()
    with wave.open(clip, "wb") as writer:
        writer.setparams((1, 2, rate, 0, "NONE", ""))
        writer.writeframes(struct.pack("128h", *(int(3000 * value) for value in period)) * 250)
    return clip.getvalue()
