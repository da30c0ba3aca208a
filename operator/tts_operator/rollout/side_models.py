"""Says when a side model has come from the hub, though the checkpoint is on a claim."""

from tts_operator.launcher.layout import GATHER, ON_CLAIM, SIDE_MODELS
from tts_operator.rollout.snapshot import Snapshot
from tts_operator.rollout.state import RolloutState, in_use


def hub_warnings(state: RolloutState, seen: Snapshot) -> list[str]:
    target = seen.spec.target
    return [
        f"spec.model.source: the claim had no {SIDE_MODELS}/{repo}, so that came from the hub. {GATHER} "
        "Then change rollout.token."
        for revision in in_use(state)
        if seen.spec.on_claim and target and revision.name == target.name
        for repo, commit in sorted(revision.commits.items())
        if commit != ON_CLAIM
    ]
