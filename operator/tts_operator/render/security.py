"""What every pod of ours has, so that it passes the `restricted` Pod Security level."""

from tts_operator.api.base import Json
from tts_operator.api.refs import KeyRef

# Stock serving images run as root unless told otherwise.
_USER = 65532


def pod_basics() -> Json:
    return {
        "automountServiceAccountToken": False,
        # A Service named vllm would put a URL into VLLM_PORT, which the engine dies on.
        "enableServiceLinks": False,
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": _USER,
            "runAsGroup": _USER,
            "fsGroup": _USER,
            "fsGroupChangePolicy": "OnRootMismatch",
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    }


def container_security() -> Json:
    return {
        "allowPrivilegeEscalation": False,
        "readOnlyRootFilesystem": True,
        "capabilities": {"drop": ["ALL"]},
    }


def literal(text: str) -> str:
    """Keeps the kubelet from expanding `$(NAME)` in an argument or a variable's value."""
    return text.replace("$", "$$")


def secret_env(name: str, ref: KeyRef | None) -> list[Json]:
    return [{"name": name, "valueFrom": {"secretKeyRef": {"name": ref.name, "key": ref.key}}}] if ref else []
