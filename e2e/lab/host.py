"""A machine of the lab: a process tree in network, mount, PID and other namespaces of its own."""

import json
import os
import shlex
import shutil
import signal
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from e2e.lab import cgroups
from e2e.lab.errors import LabError
from e2e.lab.shell import run, search_path, wait_until
from e2e.lab.tools import tool

_NAMESPACES = ("--net", "--mount", "--pid", "--uts", "--ipc", "--cgroup")


@dataclass(frozen=True)
class Host:
    """The namespaces have no names, so nothing of them outlives the host's first process."""

    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def pid(self) -> int | None:
        """The host's PID 1 as the real machine numbers it, while it runs."""
        try:
            launcher, started = (self.folder / "launcher").read_text().split()
            if _start_time(int(launcher)) != started:
                return None  # The number has since gone to another process.
            return int(Path(f"/proc/{launcher}/task/{launcher}/children").read_text())
        except (OSError, ValueError):
            return None

    @property
    def network(self) -> Path:
        return Path(f"/proc/{self._live_pid()}/ns/net")

    def boot(self, *, own_cgroups: bool = False) -> None:
        self.folder.mkdir()
        os.mkfifo(self.folder / "start")
        init = shutil.copy(Path(__file__).with_name("init.sh"), self.folder)
        groups = cgroups.create(f"tts-lab-{self.name}", self.folder / "cgroups") if own_cgroups else []
        # The launcher waits on its input, so that it is on record and in its cgroups before it forks.
        unshare = ("unshare", *_NAMESPACES, "--fork", "--kill-child", "--mount-proc")
        gated = ("bash", "-c", 'echo $$; read -r && exec "$@" >/dev/null', "launcher", *unshare)
        with (
            (self.folder / "init.log").open("w") as log,
            subprocess.Popen(
                ["setsid", "--fork", *gated, "bash", init, self.folder],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd="/",
                env={"PATH": search_path()},
            ) as gate,
        ):
            assert gate.stdin and gate.stdout
            launcher = int(gate.stdout.readline())
            (self.folder / "launcher").write_text(f"{launcher} {_start_time(launcher)}")
            for group in groups:
                (group / "cgroup.procs").write_text(str(launcher))
            gate.stdin.write(b"\n")
        wait_until(self._runs_init, f"{self.name} to boot", 30)
        self.write_kernel_file("/proc/sys/kernel/hostname", self.name)
        self.ip("link set lo up")

    def halt(self) -> None:
        """End the host, or clear away what a crash left of it."""
        if pid := self.pid:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
            wait_until(lambda: self.pid is None, f"{self.name} to end")
        cgroups.remove(self.folder / "cgroups")

    def enter(self, *namespaces: str) -> list[str]:
        """The prefix that runs a command in some of the host's namespaces, by default all."""
        return ["nsenter", f"--target={self._live_pid()}", *(namespaces or _NAMESPACES)]

    def run(self, *argv: str | Path, stdin: str | None = None, check: bool = True) -> str:
        return run(*self.enter(), *argv, stdin=stdin, check=check)

    def ip(self, *commands: str) -> None:
        # Only the network is entered, so that commands can name other hosts by their real PID.
        run(*self.enter("--net"), tool("ip"), "-batch", "-", stdin="\n".join(commands) + "\n")

    def write_kernel_file(self, path: str, text: str) -> None:
        self.run("tee", path, stdin=text)

    def write_config(self, name: str, content: object) -> Path:
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content, indent=1))
        return path

    def start_service(self, program: str, args: Sequence[str | Path]) -> None:
        self.write_config(f"{program}.sh", f"exec {shlex.join([tool(program), *map(str, args)])}\n")
        # Opened for reading too, since opening a pipe only to write hangs if the host has died.
        with (self.folder / "start").open("r+b", buffering=0) as pipe:
            pipe.write(f"{program}\n".encode())
            wait_until((self.folder / f"{program}.pid").exists, f"{program} to start on {self.name}", 30)

    def restart_service(self, program: str) -> None:
        pid_file = self.folder / f"{program}.pid"
        old = pid_file.read_text()
        self.run("bash", "-c", f"kill -KILL {int(old)}")
        wait_until(lambda: pid_file.read_text() not in (old, ""), f"{program} to start again")

    @contextmanager
    def service_stopped(self, program: str) -> Iterator[None]:
        """init.sh starts again whatever ends, so a process that does nothing takes the program's place."""
        script = self.folder / f"{program}.sh"
        command = script.read_text()
        try:
            script.write_text("exec sleep infinity\n")
            self.restart_service(program)
            yield
        finally:
            script.write_text(command)
            self.restart_service(program)

    def _runs_init(self) -> bool:
        """Until `unshare` has handed over to the script, the namespaces are only half set up."""
        pid = self.pid
        return pid is not None and Path(f"/proc/{pid}/comm").read_text() == "bash\n"

    def _live_pid(self) -> int:
        pid = self.pid
        if pid is None:
            raise LabError(f"the lab's {self.name} is not running: `make lab` starts it")
        return pid


def _start_time(pid: int) -> str:
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[19]
