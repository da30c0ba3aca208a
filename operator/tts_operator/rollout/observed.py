"""What the planner is told: the user's intent, and the cluster reduced to what matters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from tts_operator.api.spec import CanarySpec, RolloutSpec
from tts_operator.api.status import Reason, Status
from tts_operator.render.owner import Owner
from tts_operator.render.record import Revision


@dataclass(frozen=True, slots=True)
class Failure:
    reason: Reason
    message: str
    may_pass: bool = False
    """The kubelet is still trying, and a hiccup would look the same."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Pod:
    name: str
    uid: str
    revision: str
    role: str
    created: datetime
    slot: int | None = None
    job: str | None = None
    ip: str | None = None
    scheduled: datetime | None = None
    started: datetime | None = None
    """When the engine's container began to run."""
    unschedulable: str | None = None
    """The scheduler's explanation."""
    ready: bool = False
    ready_changed: datetime | None = None
    grace_ends: datetime | None = None
    """Set once the pod is being deleted."""
    finished: bool = False
    failure: Failure | None = None
    image: str | None = None
    """The engine's image by digest, where the runtime reports one."""
    output: str | None = None
    """The termination message of the canary or the fetch step."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Workload:
    name: str
    revision: str
    role: str
    slot: int | None = None
    replicas: int
    running: int = 0
    settled: bool = True
    """Its controller has seen the current spec."""
    refusal: str | None = None
    """Why the API server refuses its pods, such as a quota."""


@dataclass(frozen=True, slots=True)
class Job:
    name: str
    ended: datetime | None = None
    message: str = ""
    created: datetime | None = None


@dataclass(frozen=True, slots=True)
class Refusal:
    """A write that the API server turned down."""

    revision: str | None
    message: str
    invalid: bool
    """The spec is at fault, and not a quota or a policy."""
    since: datetime | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Intent:
    generation: int
    replicas: int
    target: Revision | None
    """What the spec renders to today. None while it is invalid."""
    codec_pods: int = 0
    rollout: RolloutSpec = field(default_factory=RolloutSpec)
    canary: CanarySpec = field(default_factory=CanarySpec)
    problems: Sequence[str] = ()
    warnings: Sequence[str] = ()
    retry: str = ""
    promote: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Observed:
    owner: Owner
    intent: Intent
    status: Status
    records: Sequence[Revision] = ()
    pods: Sequence[Pod] = ()
    workloads: Sequence[Workload] = ()
    jobs: Mapping[str, Job] = field(default_factory=dict)
    service_revision: str | None = None
    refusal: Refusal | None = None
    may_start: bool = True
    """The fleet has room for one more trial."""
    others_queued: bool = False


class Clock:
    """The time of one pass. It notes the nearest deadline that it was asked about, which is when to plan again."""

    def __init__(self, now: datetime) -> None:
        self.now = now.replace(microsecond=0)
        self.next_deadline: datetime | None = None

    def elapsed(self, since: datetime, seconds: float) -> bool:
        deadline = since + timedelta(seconds=round(seconds))
        if deadline > self.now:
            self.next_deadline = min(deadline, self.next_deadline or deadline)
        return deadline <= self.now
