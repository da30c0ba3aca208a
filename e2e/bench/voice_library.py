"""`make bench-voices`: what 500 voices add to the real engine's start, and how soon it follows changes to them."""

import io
import tempfile
import time
from datetime import datetime
from pathlib import Path

import numpy as np
import soundfile
import soxr

from e2e import lab
from e2e.bench.real_engine import own_lab
from e2e.cluster.real_engine.engines import client, omni
from e2e.cluster.real_engine.libraries import transcripts
from e2e.cluster.subject import Subject, scratch_namespace
from e2e.cluster.volumes import host_claim
from e2e.speech.libraries import HIGH, LOW, Folder

NAMES = [f"voice-{number}" for number in range(500)]
SECONDS, RATE = 10, 24000


def clip() -> bytes:
    samples, rate = soundfile.read(HIGH.path)
    file = io.BytesIO()
    soundfile.write(file, np.resize(soxr.resample(samples, rate, RATE), SECONDS * RATE), RATE, format="WAV")
    return file.getvalue()


def follow(tts: Subject, expected: dict[str, str]) -> float:
    began = time.monotonic()
    with client(tts) as api:
        lab.wait_until(lambda: transcripts(api) == expected, "the engine to follow", 600)
    return time.monotonic() - began


def measure(tts: Subject, library: Folder) -> dict[str, float]:
    library.add_many(NAMES, clip())
    claim = {"persistentVolumeClaim": {"claimName": "models", "subPath": library.path.name}}
    tts.apply(omni(canary={"everyPod": False}, voiceLibrary=claim))
    tts.wait_serving()
    (pod,) = tts.pods()
    lines = tts.kubectl("logs", "--timestamps", pod["metadata"]["name"]).splitlines()
    uploads = [datetime.fromisoformat(line.split()[0]) for line in lines if "Uploaded new voice" in line]
    assert len(uploads) == len(NAMES)
    seconds = {"At the start, from the first upload to the last": (uploads[-1] - uploads[0]).total_seconds()}
    library.add(NAMES[0], LOW)
    seconds["One voice changes"] = follow(tts, dict.fromkeys(NAMES, HIGH.text) | {NAMES[0]: LOW.text})
    for name in NAMES:
        (library.path / f"{name}.txt").write_text(LOW.text)
    return seconds | {"All 500 change": follow(tts, dict.fromkeys(NAMES, LOW.text))}


def main() -> None:
    with (
        own_lab() as cluster,
        scratch_namespace(cluster, "bench") as namespace,
        tempfile.TemporaryDirectory() as volume,
        host_claim(cluster, namespace, Path(volume)),
    ):
        Path(volume, "voices").mkdir()
        seconds = measure(Subject(cluster, namespace), Folder(Path(volume, "voices")))
    print("| | Seconds |\n|---|--:|", *(f"| {what} | {it:.0f} |" for what, it in seconds.items()), sep="\n")


if __name__ == "__main__":
    main()
