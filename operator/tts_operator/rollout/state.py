"""One pass of the planner: what it sees, and the plan that it is filling in."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from tts_operator.api.canary import CanaryOrder
from tts_operator.api.labels import ENGINE_ROLES
from tts_operator.api.status import Phase, RevisionStatus, Status
from tts_operator.render.record import Revision
from tts_operator.render.workloads import Sizes
from tts_operator.rollout.fleet import Fleet
from tts_operator.rollout.observed import Clock, Observed, Pod


@dataclass(frozen=True, slots=True)
class Progress:
    phase: Phase
    reason: str
    message: str


@dataclass(frozen=True, slots=True)
class Event:
    reason: str
    message: str
    warning: bool = False


@dataclass(frozen=True, slots=True)
class JobOrder:
    name: str
    revision: Revision
    canary: CanaryOrder | None = None
    """None for the Job that fills the model cache."""


@dataclass(slots=True)
class Plan:
    status: Status
    """Written first: every other write follows from it, so a crash in between loses nothing."""
    admitted: str | None = None
    """The one revision that the Service selects, or None for all, which are then all verified."""
    slow_to_drain: str | None = None
    """A pod's UID. Labelling the Service with it has Kubernetes work out the endpoints again."""
    sizes: dict[str, Sizes] = field(default_factory=dict)
    """For each revision that has pods, or is to have some."""
    definitions: dict[str, Revision] = field(default_factory=dict)
    """The revisions in use whose rendered form is at hand."""
    stuck: list[Pod] = field(default_factory=list)
    jobs: list[JobOrder] = field(default_factory=list)
    evictions: list[Pod] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    queued: bool = False
    """A trial would start if the fleet had room for one."""
    rehearse: bool = False
    """A stable replica is about to be drained for the candidate."""
    wake_at: datetime | None = None


class Pass:
    def __init__(self, observed: Observed, now: datetime) -> None:
        self.observed = observed
        self.intent = observed.intent
        self.clock = Clock(now)
        self.plan = Plan(observed.status)
        self._fleets: dict[str | None, Fleet] = {}
        self._engine_pods = [pod for pod in observed.pods if pod.role in ENGINE_ROLES]

    @property
    def status(self) -> Status:
        return self.plan.status

    def set(self, **fields: Any) -> None:
        self.plan.status = self.status.model_copy(update=fields)

    def track(self, state: RevisionStatus) -> None:
        others = [it for it in self.status.revisions if it.name != state.name]
        self.set(revisions=sorted([*others, state], key=lambda it: it.name))

    def note(self, reason: str, message: str, *, warning: bool = False) -> None:
        self.plan.events.append(Event(reason, message, warning))

    def fleet(self, revision: str | None) -> Fleet:
        if revision not in self._fleets:
            self._fleets[revision] = Fleet(
                [it for it in self.observed.workloads if it.revision == revision],
                [it for it in self._engine_pods if it.revision == revision],
                self.clock,
            )
        return self._fleets[revision]

    def definition(self, revision: str | None) -> Revision | None:
        """The rendered form that went on trial under this name. A later rendering does not count."""
        state = self.status.revision(revision)
        known = (*self.observed.records, self.intent.target)
        return next((it for it in known if it and state and it.digest == state.digest), None)

    def verified(self) -> list[str]:
        return [it for it in (self.status.stable_revision, self.status.retiring_revision) if it]

    def unverified(self) -> list[str]:
        """The revisions besides the verified ones that still have pods, or may yet get some."""
        present = {it.revision for it in self._engine_pods} | {it.revision for it in self.observed.workloads}
        return sorted(it for it in present - {*self.verified()} if not self.fleet(it).gone)

    def stuck(self, revision: str | None) -> list[Pod]:
        definition = self.definition(revision)
        return self.fleet(revision).stuck(self.clock, definition.startup_seconds) if definition else []
