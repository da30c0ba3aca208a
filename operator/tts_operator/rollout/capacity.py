"""How many replicas each revision gets."""

import math
from collections.abc import Callable

from tts_operator.api.status import Step
from tts_operator.rollout.observed import Intent
from tts_operator.rollout.state import Pass


def surge(intent: Intent) -> int:
    return _amount(intent.rollout.max_surge, intent.replicas, math.ceil)


def unavailable(intent: Intent) -> int:
    # Without either allowance nothing could ever move.
    return max(_amount(intent.rollout.max_unavailable, intent.replicas, math.floor), 0 if surge(intent) else 1)


def borrowing(state: Pass) -> bool:
    """Whether the candidate takes the place of a stable replica."""
    status = state.status
    return bool(status.stable_revision and status.trial and status.trial.step != Step.FETCH) and not surge(state.intent)


def replica_counts(state: Pass) -> dict[str, int]:
    status, wanted = state.status, state.intent.replicas
    counts = dict.fromkeys(state.unverified(), 0)
    if status.stable_revision and status.retiring_revision:
        counts[status.retiring_revision], counts[status.stable_revision] = _shift(state)
    elif status.stable_revision:
        counts[status.stable_revision] = wanted - borrowing(state)
    if status.candidate_revision and status.trial and status.trial.step in (Step.LISTEN, Step.PASSED):
        counts[status.candidate_revision] = 1
    return counts


def _shift(state: Pass) -> tuple[int, int]:
    intent, wanted = state.intent, state.intent.replicas
    old, new = state.fleet(state.status.retiring_revision), state.fleet(state.status.stable_revision)
    ceiling = wanted + surge(intent)
    asked = new.asked + sum(it.revision == state.status.stable_revision for it in state.status.parked)
    if intent.rollout.paused:
        newer = min(wanted, max(asked, wanted - old.asked))
        return min(old.asked, ceiling - newer, wanted), newer
    still_needed = max(0, wanted - unavailable(intent) - new.ready)
    older = min(old.asked, still_needed)
    # Draining pods still hold their accelerators, so they count against the ceiling.
    newer = min(wanted, max(asked, ceiling - old.footprint))
    return older, min(newer, max(new.ready, ceiling - older))


def _amount(value: int | str, replicas: int, rounding: Callable[[float], int]) -> int:
    return value if isinstance(value, int) else rounding(int(value.rstrip("%")) * replicas / 100)
