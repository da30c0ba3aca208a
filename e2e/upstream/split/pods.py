"""Stand-ins for pods: forked processes, each in a network namespace of its own, joined by a bridge.

Forking spares each one the import of vLLM. The bridge is in a namespace too, with no way out of it.
"""

import ctypes
import os
import signal
import traceback
from collections.abc import Callable, Mapping
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from types import SimpleNamespace
from typing import Any, NoReturn

from pyroute2 import IPRoute

CLONE_NEWNET = 0x40000000
PR_SET_PDEATHSIG = 1
PATIENCE_SECONDS = 60


class Pod:
    """Runs module-level functions. Their first argument is a namespace that lasts as long as the pod."""

    def __init__(self, address: str = "") -> None:
        self.address = address
        self._pipe, theirs = Pipe()
        self.pid = os.fork()
        if not self.pid:
            _live(theirs)
        theirs.close()
        self.call(_isolate)

    def begin(self, function: Callable[..., Any], *args: object) -> None:
        self._pipe.send((function, args))

    def result(self) -> Any:
        if not self._pipe.poll(PATIENCE_SECONDS):
            raise TimeoutError(f"The pod at {self.address} did not answer")
        failure, value = self._pipe.recv()
        if failure:
            raise RuntimeError(f"In the pod at {self.address}:\n{failure}")
        return value

    def call(self, function: Callable[..., Any], *args: object) -> Any:
        self.begin(function, *args)
        return self.result()

    def kill(self) -> None:
        os.killpg(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)
        self._pipe.close()


class Network:
    def __init__(self) -> None:
        self._pods = [Pod()]
        self._pods[0].call(_add_bridge)

    def add_pod(self, env: Mapping[str, str] | None = None) -> Pod:
        pod = Pod(f"10.244.0.{len(self._pods) + 1}")
        self._pods.append(pod)
        self._pods[0].call(_plug_in, pod.pid)
        pod.call(_configure, pod.address, dict(env or {}))
        return pod

    def close(self) -> None:
        for pod in self._pods:
            pod.kill()


def _live(pipe: Connection) -> NoReturn:
    try:
        os.setpgid(0, 0)
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        state = SimpleNamespace()
        while True:
            function, args = pipe.recv()
            try:
                pipe.send((None, function(state, *args)))
            except Exception:
                pipe.send((traceback.format_exc(), None))
    finally:
        os._exit(1)


def _isolate(_: SimpleNamespace) -> None:
    if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), "Cannot make a network namespace")


def _add_bridge(_: SimpleNamespace) -> None:
    with IPRoute() as ip:
        ip.link("add", ifname="bridge", kind="bridge", state="up")


def _plug_in(_: SimpleNamespace, pid: int) -> None:
    with IPRoute() as ip:
        ip.link("add", ifname=f"pod{pid}", kind="veth", peer={"ifname": "eth0", "net_ns_pid": pid})
        port, bridge = (ip.link_lookup(ifname=name)[0] for name in (f"pod{pid}", "bridge"))
        ip.link("set", index=port, master=bridge, state="up")


def _configure(_: SimpleNamespace, address: str, env: Mapping[str, str]) -> None:
    with IPRoute() as ip:
        loopback, ethernet = (ip.link_lookup(ifname=name)[0] for name in ("lo", "eth0"))
        ip.addr("add", index=ethernet, address=address, prefixlen=24)
        for index in (loopback, ethernet):
            ip.link("set", index=index, state="up")
    for name in ("VLLM_HOST_IP", "VLLM_PORT"):
        os.environ.pop(name, None)
    os.environ.update(env, POD_IP=address)
