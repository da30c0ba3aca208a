"""Finding the programs that the lab and the tests run, and installing the missing ones."""

import os
import shutil
import tempfile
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
    "kustomize": "kustomize=5",
    "actionlint": "actionlint=1.7",
    "traefik": "traefik=3.7",
    "weed": "seaweedfs=4.09",  # 4.18 takes no upload for its first 15 s.
}
APT = {
    "buildah": "buildah",
    "conntrack": "conntrack",
    "containerd": "containerd",
    "ctr": "containerd",
    "haproxy": "haproxy",  # Unpacked, it would lack its libraries. Debian's configuration listens on no port.
    "host-local": "containernetworking-plugins",
    "ip": "iproute2",
    "iptables": "iptables",
    "mmdebstrap": "mmdebstrap",
    "openssl": "openssl",
    "runc": "runc",
}

# Taken out of their Debian packages, since installing those would start a server. The first that exists is used.
UNPACKED = {"promtool": ("promtool", "prometheus"), "docker-registry": ("docker-registry",)}

_PREFIX = CACHE / "tools"
_UNPACKED_FOLDER = CACHE / "unpacked"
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
    for source, installer, known in (("apt", _apt, APT), ("conda", _conda, CONDA), ("apt", _unpack, UNPACKED)):
        wanted = [name for name in names if name in known]
        if all(map(_find, wanted)):
            continue
        with locked(CACHE / f"{source}.lock"):
            if missing := [name for name in wanted if not _find(name)]:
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
    ours = (str(_PREFIX / "bin"), str(_UNPACKED_FOLDER))
    return shutil.which(name, path=os.pathsep.join([*ours, search_path(), *_CNI_FOLDERS]))


def _installer(choices: list[str], wanted: list[str]) -> str:
    for choice in choices:
        if path := shutil.which(choice):
            return path
    raise Unavailable(f"install {', '.join(wanted)}, or put {' or '.join(choices)} on PATH to have it done")


def _apt(names: list[str]) -> None:
    apt = _installer(["apt-get"], names)
    packages = sorted({APT[name] for name in names})
    if os.geteuid():
        raise Unavailable(f"run `sudo apt-get install {' '.join(packages)}` first")
    options = ("--no-install-recommends", "-o", "DPkg::Lock::Timeout=300", "-o", "DPkg::Options::=--force-unsafe-io")
    with step(f"installing {', '.join(packages)} with apt"):
        _update(apt)
        run(apt, "install", "--yes", *options, *packages, env={"DEBIAN_FRONTEND": "noninteractive"})


def _unpack(names: list[str]) -> None:
    apt = _installer(["apt-get"], names)
    _UNPACKED_FOLDER.mkdir(exist_ok=True)
    for name in names:
        with step(f"fetching {name} with apt"), tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            _update(apt)
            downloads = " || ".join(f"{apt} download {package}" for package in UNPACKED[name])
            run("sh", "-c", f'cd "$0" && {{ {downloads}; }} && dpkg-deb --extract ./*.deb .', scratch)
            Path(scratch, "usr", "bin", name).rename(_UNPACKED_FOLDER / name)


def _update(apt: str) -> None:
    # This fails without root, or for one unreachable third-party source, when the lists may well do.
    run(apt, "update", check=False)


def _conda(names: list[str]) -> None:
    conda = _installer(["micromamba", "mamba", "conda"], names)
    if "kube-apiserver" in names:
        names = [*names, "kubectl"]  # One from PATH may be too many releases away from this server.
    packages = sorted({CONDA[name] for name in names})
    verb = "install" if (_PREFIX / "conda-meta").is_dir() else "create"
    channel = ("--override-channels", "--channel", "conda-forge")
    with step(f"installing {', '.join(packages)} with {Path(conda).name}"):
        if verb == "create":
            shutil.rmtree(_PREFIX, ignore_errors=True)  # What an interrupted first run left.
        run(conda, verb, "--yes", "--quiet", "--prefix", _PREFIX, *channel, *packages)
