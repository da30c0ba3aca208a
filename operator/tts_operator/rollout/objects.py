"""A plan as Kubernetes objects."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain

from tts_operator.api.base import Json
from tts_operator.render.jobs import canary_job, fetch_job
from tts_operator.render.owner import Owner
from tts_operator.render.record import config_maps, controller_revision, record_name
from tts_operator.render.service import disruption_budget, service
from tts_operator.render.workloads import replica_set, workloads
from tts_operator.resolve.result import Images
from tts_operator.rollout.observed import Observed
from tts_operator.rollout.state import JobOrder, Plan

HISTORY = 5
"""Records kept besides those of the revisions in use."""


@dataclass(frozen=True)
class Desired:
    service: Json
    """Written before all else, so that it is pinned before an unverified pod can exist."""
    rehearsals: list[Json]
    """Sent as dry runs, so that no stable replica is drained for a candidate that the API server refuses."""
    groups: list[list[Json]]
    """Within a group, each object needs those before it. A group that is refused holds up no other."""
    resizes: dict[str, int]
    """ReplicaSets of revisions that are no longer rendered, by name."""
    kept: set[tuple[str, str]]
    """Objects that stay as they are, by kind and name."""
    kept_revisions: set[str]
    """Revisions whose objects stay as they are, because pods still need them."""

    @property
    def objects(self) -> list[Json]:
        return [self.service, *chain(*self.groups)]


def desired(observed: Observed, plan: Plan, images: Images, record_numbers: Mapping[str, int]) -> Desired:
    owner, status = observed.owner, plan.status
    groups = [[disruption_budget(owner, plan.admitted, len(plan.stuck))]] if status.stable_revision else []
    rehearsals = []
    next_number = max(record_numbers.values(), default=0) + 1
    for name in (status.retiring_revision, status.stable_revision, status.candidate_revision):
        tracked, revision = status.revision(name), plan.definitions.get(name or "")
        if not (tracked and revision):
            continue
        groups.append(
            [
                controller_revision(owner, revision, record_numbers.get(revision.name, next_number)),
                *config_maps(owner, revision),
                *workloads(owner, revision, tracked, plan.sizes.get(revision.name, {})),
                *(_job(owner, job, images) for job in plan.jobs if job.revision.name == name),
            ]
        )
        if plan.rehearse and name == status.candidate_revision:
            rehearsals = [replica_set(owner, kind, tracked, 0 if revision.split else None, 1) for kind in revision.pods]

    unrendered = plan.sizes.keys() - plan.definitions.keys()
    resizes = {}
    for workload in observed.workloads:
        if workload.revision in plan.sizes and workload.revision not in plan.definitions:
            replicas = plan.sizes[workload.revision].get(workload.slot, 0)
            resizes[workload.name] = workload.replicas * replicas if workload.role == "codec" else replicas

    past = sorted(record_numbers.keys() - plan.definitions.keys(), key=record_numbers.__getitem__)[-HISTORY:]
    # A canary's Job stays beside its report, for `kubectl logs`.
    reports = {run.report for run in (status.last_canary, status.last_check) if run and run.report}
    kept = {(kind, name) for kind in ("Job", "ConfigMap") for name in reports}
    kept |= {("ControllerRevision", record_name(owner, name)) for name in past}
    front = service(owner, plan.admitted, status.stable_revision, plan.slow_to_drain)
    return Desired(front, rehearsals, groups, resizes, kept, unrendered)


def _job(owner: Owner, job: JobOrder, images: Images) -> Json:
    if job.canary:
        return canary_job(owner, job.name, job.revision, job.canary, images)
    return fetch_job(owner, job.name, job.revision)
