"""What tests and the demo can do with any cluster: the lab, or one that the user already has."""

import json
import os
import re
import subprocess
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from e2e.lab.errors import LabError
from e2e.lab.paths import CACHE, CHART
from e2e.lab.shell import run
from e2e.lab.tools import tool
from tts_operator import __version__

RELEASE = "tts-operator"
NAMESPACE = "tts-system"


@dataclass
class Cluster:
    kubeconfig: Path
    registry: str
    was_running: bool

    @property
    def env(self) -> dict[str, str]:
        """An environment in which Kubernetes clients see this cluster and leave ~/.kube alone."""
        return {**os.environ, "KUBECONFIG": str(self.kubeconfig), "KUBECACHEDIR": str(self.client_cache)}

    @property
    def client_cache(self) -> Path:
        return CACHE / "kube"

    def image(self, name: str) -> str:
        return f"{self.registry}/{name}:{__version__}"

    def kubectl(self, *args: str | Path, stdin: str | None = None, check: bool = True) -> str:
        return run(tool("kubectl"), *args, stdin=stdin, env=self.env, check=check)

    def get(self, *args: str) -> dict[str, Any]:
        found: dict[str, Any] = json.loads(self.kubectl("get", *args, "--output=json"))
        return found

    def apply(self, *objects: Mapping[str, Any]) -> None:
        listed = {"apiVersion": "v1", "kind": "List", "items": objects}
        self.kubectl("apply", "--filename=-", stdin=json.dumps(listed))

    def helm(self, *args: str | Path, stdin: str | None = None) -> str:
        return run(tool("helm"), *args, stdin=stdin, env=self.env)

    def chart_values(self) -> dict[str, Any]:
        return {"registry": self.registry}

    def install_chart(self, values: Mapping[str, Any] | None = None, chart: Path = CHART) -> None:
        """Install or upgrade the operator, and wait until it runs."""
        self.helm(
            *("upgrade", "--install", RELEASE, chart, f"--namespace={NAMESPACE}", "--create-namespace"),
            *("--values=-", "--history-max=3", "--wait", "--timeout=4m"),
            stdin=json.dumps({**self.chart_values(), **(values or {})}),
        )

    @contextmanager
    def service(self, namespace: str, name: str, port: int = 8000) -> Iterator[str]:
        """A loopback URL for a Service. This one is a port-forward, which stays with one of its pods."""
        argv = [tool("kubectl"), "port-forward", f"--namespace={namespace}", f"service/{name}", f":{port}"]
        with subprocess.Popen(
            argv, env=self.env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as forward:
            assert forward.stdout
            first_line = forward.stdout.readline()
            # kubectl prints a line for each connection, and would stall on a full pipe.
            drain = threading.Thread(target=forward.stdout.read, daemon=True)
            drain.start()
            try:
                if not (address := re.search(r"127\.0\.0\.1:\d+", first_line)):
                    raise LabError(f"cannot forward to Service {namespace}/{name}: {first_line.strip()}")
                yield f"http://{address[0]}"
            finally:
                forward.kill()
                drain.join()
