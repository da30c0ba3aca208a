import os
import sys
from contextlib import closing

import pytest

from e2e.upstream.split import stages
from e2e.upstream.split.pods import Network


@pytest.fixture
def network():
    if sys.platform != "linux" or os.geteuid() != 0:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("network namespaces need root on Linux")
    with closing(Network()) as network:
        yield network


@pytest.fixture
def start_pod(network, tmp_path):
    """A pod that has read its rendered command line, with the variables that its manifest would give it."""

    def start(engine, head=None, **env):
        pod = network.add_pod({**engine.env, **({"TTS_HEAD_HOST": head.address} if head else {}), **env})
        pod.call(stages.read_command, engine, tmp_path)
        return pod

    return start
