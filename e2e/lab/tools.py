"""Finding the programs that the lab and the tests run, and installing the missing ones."""

import os
import shutil
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from e2e.lab.errors import Unavailable
from e2e.lab.paths import CACHE
from e2e.lab.shell import locked, run, search_path, step

CONDA = {
    "kube-apiserver": "kubernetes-server=1.34",
    "kube-controller-manager": "kubernetes-server=1.34",
    "kube-scheduler": "kubernetes-server=1.34",
    "kubelet": "kubernetes-node=1.34",
    "kube-proxy": "kubernetes-node=1.34",
    "kubectl": "kubernetes-client=1.34",
    "helm": "kubernetes-helm=4",
    "etcd": "etcd=3",
    "coredns": "coredns=1",
    "prometheus": "prometheus=2",
    "promtool": "prometheus=2",
    "lua": "lua=5.4",
    "actionlint": "actionlint=1.7",
}
APT = {
    "buildah": "buildah",
    "conntrack": "conntrack",
    "containerd": "containerd",
    "ctr": "containerd",
    "host-local": "containernetworking-plugins",
    "ip": "iproute2",
    "iptables": "iptables",
    "mmdebstrap": "mmdebstrap",
    "openssl": "openssl",
    "runc": "runc",
}

_PREFIX = CACHE / "tools"
_CNI_FOLDERS = ("/usr/lib/cni", "/opt/cni/bin", "/usr/libexec/cni")


@cache
def tool(name: str) -> str:
    """The path of a program, which is installed first if need be."""
    install(name)
    path = _find(name)
    if path is None:
        raise Unavailable(f"{name} is needed on PATH")
    return path


def install(*names: str) -> None:
    """Install whichever of these programs are missing, with one call of each installer."""
    for installer, packages in ((_apt, APT), (_conda, CONDA)):
        wanted = [name for name in names if name in packages]
        if all(map(_find, wanted)):
            continue
        with locked(CACHE / f"{installer.__name__.lstrip('_')}.lock"):
            if missing := sorted({packages[name] for name in wanted if not _find(name)}):
                installer(missing)


def check_installers(names: Iterable[str]) -> None:
    """Fail now, not minutes into the start, if a program is missing and cannot be installed."""
    missing = [name for name in names if not _find(name)]
    if from_apt := [name for name in missing if name in APT]:
        _installer(["apt-get"], from_apt)
    if from_conda := [name for name in missing if name in CONDA]:
        _installer(["micromamba", "mamba", "conda"], from_conda)


def _find(name: str) -> str | None:
    # Our own copies come first: they were installed together, so their versions agree.
    return shutil.which(name, path=os.pathsep.join([str(_PREFIX / "bin"), search_path(), *_CNI_FOLDERS]))


def _installer(choices: list[str], wanted: list[str]) -> str:
    for choice in choices:
        if path := shutil.which(choice):
            return path
    raise Unavailable(f"install {', '.join(wanted)}, or put {' or '.join(choices)} on PATH to have it done")


def _apt(packages: list[str]) -> None:
    apt = _installer(["apt-get"], packages)
    if os.geteuid():
        raise Unavailable(f"run `sudo apt-get install {' '.join(packages)}` first")
    quiet = {"DEBIAN_FRONTEND": "noninteractive"}
    options = ("-o", "DPkg::Lock::Timeout=300", "-o", "DPkg::Options::=--force-unsafe-io")
    with step(f"installing {', '.join(packages)} with apt"):
        # One unreachable third-party source fails the update, though the others have what we need.
        run(apt, "update", env=quiet, check=False)
        run(apt, "install", "--yes", "--no-install-recommends", *options, *packages, env=quiet)


def _conda(packages: list[str]) -> None:
    conda = _installer(["micromamba", "mamba", "conda"], packages)
    verb = "install" if (_PREFIX / "conda-meta").is_dir() else "create"
    channel = ("--override-channels", "--channel", "conda-forge")
    with step(f"installing {', '.join(packages)} with {Path(conda).name}"):
        if verb == "create":
            shutil.rmtree(_PREFIX, ignore_errors=True)  # What an interrupted first run left.
        run(conda, verb, "--yes", "--quiet", "--prefix", _PREFIX, *channel, *packages)
