"""The objects that run one revision.

Workloads are ReplicaSets, not Deployments. A ReplicaSet's template can be pinned to the digest and commits
that passed the canary without restarting the verified pod, and no edit of it starts a rollout that skips the canary.
"""

import json
from collections.abc import Mapping, Sequence

from tts_operator.api import labels
from tts_operator.api.base import Json
from tts_operator.api.status import RevisionStatus
from tts_operator.render import fetch
from tts_operator.render.checker import Checker, add_checker, avoid_nodes
from tts_operator.render.network import head_service, head_service_name, replica_policy
from tts_operator.render.owner import Owner
from tts_operator.render.pod import engine_container
from tts_operator.render.record import PodKind, RenderedRevision
from tts_operator.render.security import literal

Sizes = Mapping[int | None, int]
"""Replicas by replica index. Colocated has the one key None. Split has a key for each replica, with 0 or 1."""


def pods_wanted(role: str, replicas: int, state: RevisionStatus) -> int:
    return replicas * state.codec_pods if role == "codec" else replicas


def workloads(
    owner: Owner,
    revision: RenderedRevision,
    state: RevisionStatus,
    sizes: Sizes,
    isolating: Sequence[Json] = (),
    checker: Checker | None = None,
) -> list[Json]:
    objects = []
    for index, replicas in sizes.items():
        if index is not None:
            objects += [replica_policy(owner, revision, index, isolating), head_service(owner, revision.name, index)]
        objects += [replica_set(owner, kind, state, index, replicas, checker) for kind in revision.pods]
    return objects


def replica_set(
    owner: Owner, kind: PodKind, state: RevisionStatus, index: int | None, replicas: int, checker: Checker | None = None
) -> Json:
    name = f"{owner.name}-{state.name}"
    own = {labels.REVISION: state.name, labels.COMPONENT: kind.role}
    template = kind.fresh_template()
    engine = engine_container(template)
    if index is not None:
        name += f"-{kind.role}-{index}"
        own[labels.REPLICA_INDEX] = template["metadata"]["labels"][labels.REPLICA_INDEX] = str(index)
        if kind.role == "codec":
            host = {"name": "TTS_HEAD_HOST", "value": head_service_name(owner, state.name, index)}
            engine.setdefault("env", []).insert(0, host)

    steps = [it for it in template["spec"].get("initContainers", []) if it["name"] == fetch.CONTAINER]
    unpinned = engine["image"]
    for container in (engine, *steps):
        if container["image"] == unpinned:  # A download from a bucket or a registry has an image of its own.
            container["image"] = state.images.get(kind.role, unpinned)
        if state.commits:
            pins = {"name": "TTS_PINNED_COMMITS", "value": literal(json.dumps(state.commits, sort_keys=True))}
            container.setdefault("env", []).append(pins)

    if checker:
        avoid_nodes(template, checker.avoided_nodes)
        if kind.role != "codec":
            add_checker(template, owner, state.name, checker)

    spec = {
        "replicas": pods_wanted(kind.role, replicas, state),
        "selector": {"matchLabels": labels.for_children(owner.name) | own},
        "template": template,
    }
    return owner.child("apps/v1", "ReplicaSet", name, own, spec=spec)
