"""A plan as Kubernetes objects."""

from collections.abc import Mapping
from dataclasses import dataclass

from tts_operator.api.base import Json
from tts_operator.render.jobs import canary_job, fetch_job
from tts_operator.render.record import config_maps, controller_revision, record_name
from tts_operator.render.service import disruption_budget, service
from tts_operator.render.workloads import workloads
from tts_operator.resolve.result import Images
from tts_operator.rollout.observed import Observed
from tts_operator.rollout.state import Plan

HISTORY = 5
"""Records kept besides those of the revisions in use."""


@dataclass(frozen=True)
class Desired:
    objects: list[Json]
    """In the order of writing. The Service is first, so it is pinned before an unverified pod can exist."""
    resizes: dict[str, int]
    """ReplicaSets of revisions that are no longer rendered, by name."""
    kept: set[tuple[str, str]]
    """Objects that stay as they are, by kind and name."""
    kept_revisions: set[str]
    """Revisions whose objects stay as they are, because pods still need them."""


def desired(observed: Observed, plan: Plan, images: Images, record_numbers: Mapping[str, int]) -> Desired:
    owner, status = observed.owner, plan.status
    objects = [service(owner, plan.admitted, status.stable_revision)]
    next_number = max(record_numbers.values(), default=0) + 1
    for tracked in status.revisions:
        if revision := plan.definitions.get(tracked.name):
            objects.append(controller_revision(owner, revision, record_numbers.get(revision.name, next_number)))
            objects += config_maps(owner, revision)
            objects += workloads(owner, revision, tracked, plan.sizes.get(revision.name, {}))

    verified = [plan.definitions.get(name or "") for name in (status.stable_revision, status.retiring_revision)]
    for codecs in sorted({kind.role == "codec" for revision in verified if revision for kind in revision.pods}):
        stuck = sum((pod.role == "codec") == codecs for pod in plan.stuck)
        objects.append(disruption_budget(owner, plan.admitted, codecs=codecs, stuck=stuck))

    for job in plan.jobs:
        if job.canary:
            objects.append(canary_job(owner, job.name, job.revision, job.canary, images))
        elif job.revision.fetch_template:
            objects.append(fetch_job(owner, job.name, job.revision.fetch_template))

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
    return Desired(objects, resizes, kept, unrendered)
