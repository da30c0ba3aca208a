import base64
import os
import subprocess
from pathlib import Path
from unittest import mock

import pytest

from e2e.speech import test_engine_contract as contract
from e2e.speech.client import Client
from e2e.speech.engines import voices_folder
from e2e.upstream import oracle
from e2e.upstream.router.server import make_app, serving
from e2e.upstream.router.stand_in import StandInEngine
from tts_operator.api.canary import CanaryOrder, CanarySettings, SpeechProfile
from tts_operator.canary.report import unpack

PROJECT_PYTHON = Path(__file__).parents[3] / ".venv/bin/python"
SPEC = {
    "model": {"variant": "qwen3-tts-1.7b-customvoice"},
    "hardware": "H100",
    "stages": {"aligner": {}},
    "server": {"modelName": contract.MODEL},
}
DRAIN = ["--middleware", "tts_operator.launcher.tts_drain.CloseWhenDraining"]


def in_project(*args, **variables):
    """Runs in the project's own environment, which has the recognisers and may download."""
    env = {name: value for name, value in os.environ.items() if name != "HF_HUB_OFFLINE"} | variables
    return subprocess.run([PROJECT_PYTHON, *args], env=env, stdout=subprocess.PIPE, text=True, check=False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("router")


@pytest.fixture(scope="module")
def api(folder):
    in_project("-c", "from e2e.speech.engines import voices_folder; voices_folder()").check_returncode()
    (pod,) = oracle.rendered(SPEC).engines
    started = oracle.start(pod, folder, argv=[*pod.argv, *DRAIN])
    engine = StandInEngine(voices_folder(), started, contract.RATE, contract.CHANNELS)
    env = {"SPEAKER_SAMPLES_DIR": str(folder), "VLLM_API_KEY": contract.KEY, "TTS_DRAIN_MARKER": f"{folder}/draining"}
    with mock.patch.dict(os.environ, env), serving(make_app(engine, started.args)) as url:
        yield Client(url, contract.KEY)


class TestRealRouter(contract.Contract):
    pass


def test_the_launchers_middleware_ends_pooled_connections_while_draining(api, folder):
    assert api.get("/v1/models").headers["Connection"] is None
    (folder / "draining").touch()
    reply = api.speak(contract.SHORT, stream=True)
    (folder / "draining").unlink()
    assert (reply.headers["Connection"], reply.events()[-1]["type"]) == ("close", "speech.audio.done")


def test_the_canary_passes_over_every_transport(api):
    profile = SpeechProfile(
        sample_rate=contract.RATE, channels=contract.CHANNELS, reference="optional", reference_text=True
    )
    settings = CanarySettings(concurrency=4, enforce=["voice"])
    order = CanaryOrder(
        url=api.url, model_name=contract.MODEL, profile=profile, settings=settings, word_timestamps=True
    )
    job = in_project("-m", "tts_operator.canary", TTS_CANARY_ORDER=order.model_dump_json(by_alias=True))
    table, _, packed = job.stdout.rpartition("tts-canary-report: ")
    report = unpack(base64.b64decode(packed))
    assert (job.returncode, report.verdict) == (0, "pass"), table
    assert {clip.transport for clip in report.clips} == set(profile.transports)
