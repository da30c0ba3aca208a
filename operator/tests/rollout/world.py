"""A small model of a cluster, for driving the planner through histories that would take days on a real one."""

import itertools
import json
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import cache

from tts_operator.api import labels
from tts_operator.api.canary import SpeechProfile
from tts_operator.api.status import Reason, Status
from tts_operator.render.owner import Owner
from tts_operator.render.record import PodKind, Revision
from tts_operator.resolve.result import Images
from tts_operator.rollout.objects import desired
from tts_operator.rollout.observed import Failure, Intent, Job, Observed, Pod, Workload
from tts_operator.rollout.planner import plan

OWNER = Owner("narrator", "speech", "owner-uid")
IMAGES = Images()
STARTUP_SECONDS = 600
ENGINES = ("engine", "talker", "codec")


@cache
def revision(name, release=1):
    """The name gives its nature: good, wrong, crash, slow, unpullable, homeless or lame; and split or cached."""
    template = json.dumps({"metadata": {"labels": {}}, "spec": {"containers": [{"name": "engine", "image": name}]}})
    fetch = json.dumps({"metadata": {"labels": {labels.REVISION: name, labels.COMPONENT: "fetch"}}})
    roles = ["talker", "codec"] if "split" in name else ["engine"]
    return Revision(
        name=name,
        digest=f"{name}@{release}",
        variant="any",
        model_name="any",
        speech=SpeechProfile(sample_rate=24000, channels=1),
        word_timestamps=False,
        voices=[],
        startup_seconds=STARTUP_SECONDS,
        pods=[PodKind(role=role, hardware="H100", template=template) for role in roles],
        config_maps={},
        fetch_template=fetch if "cached" in name else None,
    )


@dataclass
class World:
    intent: Intent = field(default_factory=lambda: Intent(generation=0, replicas=1, target=None))
    status: Status = field(default_factory=Status)
    now: datetime = datetime(2030, 1, 1, tzinfo=UTC)
    selector: dict = field(default_factory=lambda: {labels.REVISION: "none"})
    service_revision: str | None = None
    records: dict = field(default_factory=dict)
    workloads: dict = field(default_factory=dict)
    pods: dict = field(default_factory=dict)
    jobs: dict = field(default_factory=dict)
    orders: dict = field(default_factory=dict)
    seen_pods: dict = field(default_factory=dict)
    seen_jobs: dict = field(default_factory=dict)
    heard: set = field(default_factory=set)
    """Revisions that a canary has really passed."""
    stressed: set = field(default_factory=set)
    sick: set = field(default_factory=set)
    """Pods that have begun to speak wrongly."""
    events: list = field(default_factory=list)
    objects: list = field(default_factory=list)
    numbers: itertools.count = field(default_factory=itertools.count)

    # The user

    def edit(self, target="", *, canary=None, **changes):
        own = {key: changes.pop(key) for key in ("replicas", "codec_pods", "retry", "promote") if key in changes}
        intent = replace(self.intent, generation=self.intent.generation + 1, **own)
        if target != "":
            intent = replace(intent, target=target and revision(target), problems=[] if target else ["spec: bad"])
        split = intent.target and intent.target.split
        self.intent = replace(
            intent,
            codec_pods=max(1, intent.codec_pods) if split else 0,
            rollout=intent.rollout.model_copy(update=changes),
            canary=intent.canary.model_copy(update=canary or {}),
        )

    # The operator

    def observe(self, *, stale_pods=False, stale_jobs=False, **more):
        """Workloads are never stale: the operator's cache takes the answers to its own writes."""
        self.seen_pods = self.seen_pods if stale_pods else dict(self.pods)
        self.seen_jobs = self.seen_jobs if stale_jobs else dict(self.jobs)
        return Observed(
            owner=OWNER,
            intent=self.intent,
            status=self.status,
            records=list(self.records.values()),
            pods=list(self.seen_pods.values()),
            workloads=list(self.workloads.values()),
            jobs=self.seen_jobs,
            service_revision=self.service_revision,
            **more,
        )

    def writes(self, observed):
        """Carries a pass out in the controller's order, yielding after each write, where it might be killed."""
        self.plan = result = plan(observed, self.now)
        wanted = desired(observed, result, IMAGES, dict(zip(self.records, itertools.count(1))))
        self.objects, self.rehearsals = wanted.objects, wanted.rehearsals
        self.status = result.status
        self.events += result.events
        yield
        service, *rest = wanted.objects
        self.selector = service["spec"]["selector"]
        self.service_revision = service["metadata"]["labels"][labels.REVISION]
        yield
        for name, replicas in wanted.resizes.items():
            self._scale(self.workloads[name], replicas)
            yield
        for body in rest:
            if self._apply(body, result):
                yield
        kept = {(body["kind"], body["metadata"]["name"]) for body in wanted.objects} | wanted.kept
        held = wanted.kept_revisions
        self.workloads = {
            name: it for name, it in self.workloads.items() if ("ReplicaSet", name) in kept or it.revision in held
        }
        self.records = {
            name: it
            for name, it in self.records.items()
            if ("ControllerRevision", f"narrator-{name}") in kept or name in held
        }
        self.jobs = {name: job for name, job in self.jobs.items() if ("Job", name) in kept}
        self.pods = {name: pod for name, pod in self.pods.items() if pod.job is None or pod.job in self.jobs}
        for pod in result.evictions:
            self.delete_pod(pod.name)

    def reconcile(self, **options):
        for _ in self.writes(self.observe(**options)):
            pass
        return self.plan

    def _apply(self, body, result):
        name, own = body["metadata"]["name"], body["metadata"]["labels"]
        if body["kind"] == "ControllerRevision":
            self.records[own[labels.REVISION]] = result.definitions[own[labels.REVISION]]
        elif body["kind"] == "ReplicaSet":
            slot = int(own[labels.SLOT]) if labels.SLOT in own else None
            new = Workload(name=name, revision=own[labels.REVISION], role=own[labels.COMPONENT], slot=slot, replicas=0)
            self._scale(self.workloads.get(name, new), body["spec"]["replicas"])
        elif body["kind"] == "Job" and name not in self.jobs:
            self.jobs[name] = Job(name)
            self.orders[name] = next(job for job in result.jobs if job.name == name)
        else:
            return False
        return True

    def _scale(self, workload, replicas):
        if replicas != workload.replicas:
            workload = replace(workload, replicas=replicas, settled=False)
        self.workloads[workload.name] = workload

    # Kubernetes

    def run_controllers(self):
        owned = {}
        for pod in self.pods.values():
            if pod.role in ENGINES and not pod.grace_ends:
                owned.setdefault((pod.revision, pod.role, pod.slot), []).append(pod)
        for name, it in self.workloads.items():
            pods = sorted(owned.pop((it.revision, it.role, it.slot), []), key=lambda pod: not pod.ready)
            for pod in pods[it.replicas :]:
                self.delete_pod(pod.name)
            for _ in range(it.replicas - len(pods)):
                self._add_pod(revision=it.revision, role=it.role, slot=it.slot)
            if not it.settled or it.running != it.replicas:
                self.workloads[name] = replace(it, running=it.replicas, settled=True)
        for pod in itertools.chain(*owned.values()):
            self.delete_pod(pod.name)

    def run_kubelet(self, chosen=lambda: True):
        for name, pod in list(self.pods.items()):
            if pod.role not in ENGINES or (pod.ready and not pod.grace_ends) or not chosen():
                continue
            if pod.grace_ends:
                del self.pods[name]
            elif "homeless" in pod.revision or ("lame" in pod.revision and pod.role == "codec"):
                self.pods[name] = replace(pod, unschedulable="0/3 nodes are available")
            else:
                self.pods[name] = replace(pod, scheduled=pod.scheduled or self.now, **self._fate(pod))

    def run_jobs(self, inconclusive=False):
        for name in [name for name, job in self.jobs.items() if not job.ended]:
            self.jobs[name] = Job(name, ended=self.now)
            order = self.orders[name]
            output = self._hear(order, inconclusive) if order.canary else {"commits": {"acme/narrator": "abc"}}
            self._add_pod(
                revision=order.revision.name, role="canary", job=name, finished=True, output=json.dumps(output)
            )

    def delete_pod(self, name):
        if name in self.pods and not self.pods[name].grace_ends:
            self.pods[name] = replace(self.pods[name], grace_ends=self.now + timedelta(hours=1))

    def wait(self, seconds):
        self.now += timedelta(seconds=seconds)

    def _add_pod(self, **fields):
        name = f"pod-{next(self.numbers):04}"
        self.pods[name] = Pod(name=name, uid=name, created=self.now, **fields)

    def _fate(self, pod):
        if "crash" in pod.revision:
            return {"failure": Failure(Reason.CRASHED, "exited with 1")}
        if "unpullable" in pod.revision:
            return {"failure": Failure(Reason.IMAGE_PULL_FAILED, "not found", may_pass=True)}
        if "slow" in pod.revision or "lame" in pod.revision:
            return {}
        return {"ready": True, "ready_changed": self.now, "ip": pod.name, "image": f"{pod.revision}@sha256:1"}

    def _hear(self, order, inconclusive):
        pod = self.pods.get(order.canary.url.removeprefix("http://").partition(":")[0])
        if pod and order.canary.settings.stress:
            self.stressed.add(pod.name)
        if inconclusive or not pod:
            return {"verdict": "inconclusive", "message": "No answer."}
        if "wrong" in pod.revision or pod.name in self.sick:
            return {"verdict": "fail", "message": "Crossed.", "worst": {"asked": "red", "heard": "blue"}}
        self.heard.add(pod.revision)
        return {"verdict": "pass", "message": "Right."}

    # What the tests look at

    def selected(self):
        heads = [pod for pod in self.pods.values() if pod.role in ("engine", "talker")]
        return [pod for pod in heads if self.selector.get(labels.REVISION, pod.revision) == pod.revision]

    def live(self, role=("engine", "talker")):
        return [pod for pod in self.pods.values() if pod.role in role and not pod.grace_ends]

    def asked(self):
        counts = {}
        for it in self.workloads.values():
            if it.role != "codec" and it.replicas:
                counts[it.revision] = counts.get(it.revision, 0) + it.replicas
        return counts

    def reason(self):
        return self.status.condition("Ready").reason

    def step(self, **options):
        self.reconcile(**options)
        self.run_controllers()
        self.run_kubelet()
        self.run_jobs()

    def settle(self, until=lambda: False, seconds=0, **options):
        """Runs until nothing moves, following the planner's own deadlines for up to `seconds`."""
        end = self.now + timedelta(seconds=seconds)
        for _ in range(300):
            before = (self.status, dict(self.pods), dict(self.workloads), dict(self.jobs))
            self.step(**options)
            if until():
                return self
            if before == (self.status, self.pods, self.workloads, self.jobs):
                if not self.plan.wake_at or self.plan.wake_at > end:
                    return self
                self.now = self.plan.wake_at
        raise AssertionError(f"it never settles: {self.status}")


def serving(target="good-a", **changes):
    world = World()
    world.edit(target, **changes)
    assert world.settle().status.phase == "Serving"
    return world
