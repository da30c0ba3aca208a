"""Starting, refreshing and removing the lab."""

import os
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from e2e.lab import hub, images, node, tools
from e2e.lab.cluster import Cluster
from e2e.lab.errors import LabError, Unavailable
from e2e.lab.host import Host
from e2e.lab.images import IMAGES
from e2e.lab.local import Lab
from e2e.lab.paths import KUBECONFIG, STATE
from e2e.lab.shell import is_free, locked, run, say, step, tail, together

_CLUSTER_PROGRAMS = (*hub.PROGRAMS, *node.PROGRAMS, "coredns", "helm")
_OR_YOUR_OWN = "or set TTS_KUBECONFIG and REGISTRY to use a cluster of your own"
_FOLDER = STATE / "lab"
_LOCK = _FOLDER.with_suffix(".lock")


def ensure(*, refresh: bool = True) -> Cluster:
    """A cluster with the operator on it: the user's if TTS_KUBECONFIG names one, and else the lab."""
    if kubeconfig := os.environ.get("TTS_KUBECONFIG"):
        return _own_cluster(Path(kubeconfig).expanduser().absolute())
    _check_machine()
    if not refresh and (lab := _attach()).was_running:
        return lab
    return up()


def up(names: Sequence[str] = tuple(IMAGES), *, chart: bool = True) -> Lab:
    """Start the lab unless it runs, load whichever of the named images changed, and install the chart."""
    _check_machine()
    tools.check_installers((*_CLUSTER_PROGRAMS, *images.PROGRAMS))
    wanted = [image for image in IMAGES.values() if image.name in ("pause", *names)]
    with locked(_LOCK):
        lab = _attach()
        if not lab.was_running:
            with _removed_if_cut_short(lab):
                together(partial(_start, lab), partial(build_images, wanted))
                _deliver(lab, wanted, chart)
            return lab
    build_images(wanted)  # Outside the lock, so that one slow build holds up no other run.
    with locked(_LOCK):
        _deliver(lab, wanted, chart)
    return lab


def build(names: Sequence[str]) -> None:
    """Build the named images, and load them if the lab runs."""
    _check_machine()
    if _attach().was_running:
        up(names, chart=False)
    else:
        build_images([IMAGES[name] for name in names])


def install_builders() -> None:
    """With the cluster's other Debian packages, so that apt runs once."""
    tools.install(*(name for name in _CLUSTER_PROGRAMS if name in tools.APT), *images.PROGRAMS)


def build_images(wanted: Sequence[images.Image]) -> None:
    install_builders()
    parents = {image.parent for image in wanted}  # Their children build them.
    together(*(partial(images.build, image) for image in wanted if image.name not in parents))


def down() -> None:
    """Remove the lab, and whatever crashed runs left behind. The caches stay."""
    if STATE.exists():
        _check_machine()
        with locked(_LOCK):
            _remove(_FOLDER)
        for folder in STATE.glob("*/"):
            if is_free(folder.with_suffix(".lock")):
                _remove(folder)
    KUBECONFIG.unlink(missing_ok=True)


@contextmanager
def shared() -> Iterator[None]:
    """One lab for several runs of the tests, each of which would start and remove its own. One that was up stays up."""
    ours = would_start()
    try:
        # Where the lab cannot run, the tests say why, and decide whether to skip or to fail.
        with suppress(Unavailable):
            if ours:
                up()
        yield
    finally:
        if ours:
            down()


def would_start() -> bool:
    """Whether cluster tests would use the lab, and it can run here but does not yet."""
    if os.environ.get("TTS_KUBECONFIG"):
        return False
    try:
        _check_machine()
    except Unavailable:
        return False
    return not _attach().was_running


@contextmanager
def control_plane(name: str = "bare", *, controllers: bool = True) -> Iterator[hub.ControlPlane]:
    """A throw-away cluster with no kubelet, beside the lab: for the scheduler and for benchmarks."""
    _check_machine()
    tools.install(*hub.PROGRAMS)
    folder = STATE / f"plane-{name}"
    plane = hub.ControlPlane(folder / "kubeconfig", images.REGISTRY, was_running=False, folder=folder)
    with locked(folder.with_suffix(".lock")):
        try:
            _boot(folder, partial(plane.start_control_plane, real_nodes=False, controllers=controllers))
            yield plane
        finally:
            _remove(folder)


def _own_cluster(kubeconfig: Path) -> Cluster:
    if not kubeconfig.is_file():
        raise LabError(f"TTS_KUBECONFIG names {kubeconfig}, which is not a file")
    if not (registry := os.environ.get("REGISTRY")):
        raise LabError("with TTS_KUBECONFIG, set REGISTRY to where `make images push` put the images")
    cluster = Cluster(kubeconfig, registry.rstrip("/"), was_running=True)
    if cluster.get("deployments", "--all-namespaces", "-l", "app.kubernetes.io/name=tts-operator")["items"]:
        say("using the operator that the cluster already has")
    else:
        with step(f"installing the chart on the cluster of {kubeconfig}"):
            cluster.install_chart()
    return cluster


def _check_machine() -> None:
    if sys.platform != "linux":
        raise Unavailable(f"the lab needs Linux; {_OR_YOUR_OWN}")
    if os.geteuid():
        raise Unavailable(f"the lab needs root: use sudo, {_OR_YOUR_OWN}")
    try:
        run("unshare", "--net", "--mount", "--pid", "--cgroup", "--fork", "--mount-proc", "true")
    except (LabError, FileNotFoundError) as error:
        needs = "util-linux and the right to make namespaces (in a container, --privileged)"
        raise Unavailable(f"the lab needs {needs}; {_OR_YOUR_OWN}") from error


def _attach() -> Lab:
    lab = Lab(KUBECONFIG, images.REGISTRY, was_running=False, folder=_FOLDER)
    if lab.is_running():
        lab.was_running = True
        lab.write_kubeconfig()
    return lab


def _start(lab: Lab) -> None:
    tools.install(*(name for name in _CLUSTER_PROGRAMS if name in tools.CONDA))
    tools.install(*_CLUSTER_PROGRAMS, *images.PROGRAMS)
    with step("starting Kubernetes"):
        _boot(lab.folder, lab.start)


def _deliver(lab: Lab, wanted: Sequence[images.Image], chart: bool) -> None:
    for image in wanted:
        lab.load(image)
    lab.drop_old_images()
    if chart:
        with step("installing the chart"):
            lab.install_chart()


@contextmanager
def _removed_if_cut_short(lab: Lab) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # A whole cluster stays up after a failed build or install: it holds the evidence.
        if not (isinstance(error, LabError) and lab.is_running()):
            _remove(lab.folder)
            lab.kubeconfig.unlink(missing_ok=True)
        raise


def _boot(folder: Path, start: Callable[[], None]) -> None:
    if folder.exists():
        say("clearing away what an earlier run left")
        _remove(folder)
    folder.mkdir(parents=True)
    try:
        start()
    except Unavailable:
        raise
    except LabError as error:
        # The logs are about to go with the rest, so their ends are quoted here.
        logs = [f"--- {log}\n{tail(log.read_text(errors='replace'), 3)}" for log in folder.glob("*/*.log")]
        raise LabError("\n".join([*logs, str(error)])) from error


def _remove(folder: Path) -> None:
    for pipe in list(folder.glob("*/start")):
        Host(pipe.parent).halt()
    if folder.exists():
        shutil.rmtree(folder)
