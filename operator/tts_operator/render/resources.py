"""The compute resources of the containers that need no accelerator."""

from tts_operator.api.base import Json
from tts_operator.api.quantity import exceeds
from tts_operator.api.resources import Resources

# The canary scores two clips at once. Both have limits because a quota on limits refuses a pod without them.
_CANARY = {"requests": {"cpu": "500m", "memory": "1Gi"}, "limits": {"cpu": "2", "memory": "2Gi"}}
# The sidecar is idle between checks, but its memory must be there for the next one.
_CHECKER = _CANARY | {"requests": _CANARY["requests"] | {"cpu": "100m"}}
_FETCH = {"requests": {"cpu": "100m", "memory": "256Mi"}, "limits": {"cpu": "2", "memory": "4Gi"}}
_VOICES = {"requests": {"cpu": "10m", "memory": "96Mi"}, "limits": {"cpu": "1", "memory": "256Mi"}}
_VOICES_GUARANTEED = {"cpu": "250m", "memory": "256Mi"}
# With no limit on CPU: a throttled gateway would put gaps into all its streams.
_GATEWAY = {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "512Mi"}}


def canary_resources(*overrides: Resources, sidecar: bool = False) -> Json:
    resources: Json = _CHECKER if sidecar else _CANARY
    for override in overrides:
        resources = _overlay(resources, override.requests.to_json(), override.limits.to_json())
    return resources


def gateway_resources(given: Resources | None) -> Json:
    return _overlay(_GATEWAY, given.requests.to_json(), given.limits.to_json()) if given else _GATEWAY


def fetch_resources(engine: Json) -> Json:
    """No more than the engine's limits, so that a LimitRange that admits the engine admits its download too."""
    limits = engine.get("limits") or {}
    return _overlay(
        _FETCH, {}, {it: limits[it] for it, own in _FETCH["limits"].items() if exceeds(own, limits.get(it))}
    )


def voices_resources(engine: Json) -> Json:
    """Equal where the engine's are, so that a Guaranteed pod stays one."""
    requests, limits = engine.get("requests") or {}, engine.get("limits") or {}
    equal = all(it in limits and not exceeds(limits[it], requests.get(it)) for it in _VOICES_GUARANTEED)
    return {"requests": _VOICES_GUARANTEED, "limits": _VOICES_GUARANTEED} if equal else _VOICES


def _overlay(base: Json, requests: Json, limits: Json) -> Json:
    """A request or a limit that is not given moves as far as it must to stay on its side of the other."""
    lowered = {name: limit for name, limit in limits.items() if exceeds(base["requests"].get(name), limit)}
    raised = {name: request for name, request in requests.items() if exceeds(request, base["limits"].get(name))}
    return {"requests": base["requests"] | lowered | requests, "limits": base["limits"] | raised | limits}
