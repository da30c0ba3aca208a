"""A cgroup subtree for each node, on cgroup v1 and v2, so that its kubelet sees nothing else."""

import errno
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from e2e.lab.errors import Unavailable
from e2e.lab.shell import wait_until

ROOT = Path("/sys/fs/cgroup")

# Kubelet refuses to start without these.
_V2_CONTROLLERS = ("cpu", "cpuset", "memory", "pids")


def is_v2() -> bool:
    return (ROOT / "cgroup.controllers").exists()


def create(name: str, record: Path) -> list[Path]:
    """Make a group in every hierarchy. They are listed in `record` first, for `remove` after a crash."""
    if is_v2():
        # A v2 group that holds processes cannot have controlled children, so ours hangs from the root.
        _delegate_from_root()
        groups = [ROOT / name]
    else:
        groups = [_own_group(folder, path) / name for _, folder, path in _v1_hierarchies()]
    record.write_text("\n".join(map(str, groups)))
    for group in groups:
        group.mkdir(exist_ok=True)
        for setting in ("cpuset.cpus", "cpuset.mems"):
            if not is_v2() and (group / setting).exists():  # A v1 cpuset starts empty and admits nobody.
                (group / setting).write_text((group.parent / setting).read_text())
    return groups


def remove(record: Path) -> None:
    if record.exists():
        groups = record.read_text().splitlines()
        wait_until(lambda: all(map(_remove_tree, groups)), "the node's cgroups to empty", 30)


def mount_script() -> str:
    """Shell commands, run inside a node, that mount its subtree as if it were the whole."""
    if is_v2():
        return f"""
            mount -t cgroup2 cgroup2 {ROOT}
            mkdir {ROOT}/init
            """
    lines = [f"mount -t tmpfs tmpfs {ROOT}"]
    for controllers, folder, _ in _v1_hierarchies():
        options = f"none,{controllers}" if controllers.startswith("name=") else controllers
        lines += [f"mkdir {folder}", f"mount -t cgroup -o {options} cgroup {folder}"]
        if "," in controllers:
            lines += [f"ln -s {folder.name} {ROOT / alias}" for alias in controllers.split(",")]
    return "\n".join(lines)


def delegate(record: Path) -> None:
    """On v2, move a node's processes to a leaf so that kubelet may divide the rest."""
    if not is_v2():
        return
    group = Path(record.read_text())
    for pid in (group / "cgroup.procs").read_text().split():
        (group / "init" / "cgroup.procs").write_text(pid)
    _enable(group, (group / "cgroup.controllers").read_text().split())


def _delegate_from_root() -> None:
    try:
        _enable(ROOT, list(_V2_CONTROLLERS))
    except OSError as error:
        raise Unavailable(
            f"the lab needs the cgroup controllers {', '.join(_V2_CONTROLLERS)} "
            f"in {ROOT}/cgroup.subtree_control ({error.strerror})"
        ) from error


def _enable(group: Path, controllers: list[str]) -> None:
    (group / "cgroup.subtree_control").write_text(" ".join(f"+{name}" for name in controllers))


def _v1_hierarchies() -> Iterator[tuple[str, Path, str]]:
    """Each mounted hierarchy's controllers, its mount point, and this process's path in it."""
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        folder = ROOT / controllers.removeprefix("name=")
        if controllers and folder.is_dir():
            yield controllers, folder, path


def _own_group(folder: Path, path: str) -> Path:
    # In a container without a cgroup namespace, the mount point is itself the process's group.
    group = folder / path.lstrip("/")
    return group if group.is_dir() else folder


def _remove_tree(group: str) -> bool:
    try:
        for folder, _, _ in os.walk(group, topdown=False):
            with suppress(FileNotFoundError):
                Path(folder).rmdir()
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
        return False
    return True
