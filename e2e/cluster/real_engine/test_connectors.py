"""`make test-connectors`: the connectors and layouts that `make test` leaves out, each through the gate."""

import pytest
import yaml

from e2e.cluster.real_engine.engines import (
    busy_codecs,
    client,
    connections_gained,
    misspoken_together,
    omni,
    remove,
    wait_for_pods,
)
from e2e.lab.paths import REPO

pytestmark = pytest.mark.connectors

STORE = {"master": "mooncake:50051", "metadata_server": "http://mooncake:8080/metadata"}


def joined_by(kind, **extra):
    return [{"from": "talker", "to": "codec", "type": kind, "extra": extra}]


@pytest.fixture
def tts(subject):
    tts = subject("joined")
    yield tts
    remove(tts)


@pytest.fixture(scope="module")
def mooncake_master(own_lab, namespace):
    """The example's Deployment and Service, on the image that the lab has."""
    deployment, service, _ = yaml.safe_load_all((REPO / "examples/split-mooncake.yaml").read_text())
    (master,) = deployment["spec"]["template"]["spec"]["containers"]
    master["image"] = own_lab.image("omni-cpu")
    master["command"][0] = "/opt/venv/lib/python3.11/site-packages/mooncake/mooncake_master"
    own_lab.apply(*(it | {"metadata": {"name": "mooncake", "namespace": namespace}} for it in (deployment, service)))
    own_lab.kubectl("rollout", "status", f"--namespace={namespace}", "deployment/mooncake", "--timeout=2m")


@pytest.mark.parametrize(
    "connectors", [joined_by("MooncakeTransferEngine"), joined_by("MooncakeStore", **STORE)], ids=["engine", "store"]
)
def test_mooncake_with_one_codec_and_then_two(tts, mooncake_master, connectors):
    tts.apply(omni(topology="Split", connectors=connectors))
    assert tts.wait_serving().last_canary.verdict == "pass"
    assert f"Created connector: {connectors[0]['type']}" in tts.kubectl(
        "logs", tts.pods("codec")[0]["metadata"]["name"]
    )
    tts.patch(stages={"codec": {"replicas": 2}})
    wait_for_pods(tts, 1, 2)
    with client(tts) as api:
        assert misspoken_together(api) == []
        assert busy_codecs(api) == {"0", "1"}
        assert connections_gained(tts, api) < 10


def test_shared_memory_with_two_codecs(tts):
    tts.apply(omni(stages={"codec": {"replicas": 2}}))
    assert tts.wait_serving().last_canary.verdict == "pass"
    with client(tts) as api:
        assert busy_codecs(api) == {"0", "1"}


@pytest.mark.parametrize(
    "spec",
    [
        pytest.param(omni(connectors=joined_by("Nixl")), id="Nixl in one pod"),
        pytest.param(omni(asyncChunk=False), id="no chunks"),
        pytest.param(omni(topology="Split", asyncChunk=False), id="Split with no chunks"),
        pytest.param(omni(topology="Split", stages={"aligner": {}}), id="Split with an aligner"),
        pytest.param(omni("omni-piper-48k-stereo", topology="Split"), id="Split in stereo"),
    ],
)
def test_layout(tts, spec):
    tts.apply(spec)
    assert tts.wait_serving().last_canary.verdict == "pass"
