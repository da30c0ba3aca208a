"""The volumes of an engine pod."""

from tts_operator.api.base import Json
from tts_operator.api.spec import VoiceSpec
from tts_operator.resolve.result import Engine, Resolved

LAUNCHER_DIR = "/opt/tts/launcher"
CONFIG_DIR = "/etc/tts"
HOME_DIR = "/home/engine"
_VOICES_DIR = "/etc/tts-voices"


def voice_path(voice: VoiceSpec, resolved: Resolved) -> str:
    return f"{resolved.source.path}/{voice.audio.path}" if voice.audio.path else f"{_VOICES_DIR}/{voice.name}"


def claim_path(resolved: Resolved) -> str:
    """Where the checkpoint's claim is mounted. Empty if there is none."""
    if not resolved.on_claim:
        return ""
    return "/checkpoint" if resolved.source.writable else resolved.source.path


def volumes_and_mounts(
    resolved: Resolved, engine: Engine, config_map: str, launcher_map: str
) -> tuple[list[Json], list[Json]]:
    spec = resolved.spec
    volumes: list[Json] = []
    mounts: list[Json] = []

    def add(name: str, path: str, source: Json | None, **options: object) -> None:
        if source is not None:
            volumes.append({"name": name, **source})
        mounts.append({"name": name, "mountPath": path, **options})

    add("launcher", LAUNCHER_DIR, {"configMap": {"name": launcher_map}}, readOnly=True)
    add("config", CONFIG_DIR, {"configMap": {"name": config_map}}, readOnly=True)
    if engine.placement.device.own_shared_memory:
        add("shm", "/dev/shm", {"emptyDir": {"medium": "Memory", "sizeLimit": engine.placement.shared_memory}})
    add("tmp", "/tmp", {"emptyDir": {}})
    add("home", HOME_DIR, {"emptyDir": {}})
    add("models", "/models", {"emptyDir": {}})
    cache = spec.cache and spec.cache.claim_name
    add("cache", "/cache", {"persistentVolumeClaim": {"claimName": cache}} if cache else {"emptyDir": {}})

    if claim := spec.model.source and spec.model.source.persistent_volume_claim:
        options: Json = {"readOnly": True} | ({"subPath": claim.sub_path} if claim.sub_path else {})
        if claim.claim_name == cache:
            # The kubelet never starts a pod that names one claim in two volumes.
            add("cache", claim_path(resolved), None, **options)
        else:
            source = {"persistentVolumeClaim": {"claimName": claim.claim_name, "readOnly": True}}
            add("checkpoint", claim_path(resolved), source, **options)

    clips = [
        {kind: {"name": ref.name, "items": [{"key": ref.key, "path": voice.name}]}}
        for voice in spec.voices
        for kind, ref in [
            ("configMap", voice.audio.config_map_key_ref),
            ("secret", voice.audio.secret_key_ref),
        ]
        if ref
    ]
    if clips and engine.role != "codec":
        add("voices", _VOICES_DIR, {"projected": {"sources": clips}}, readOnly=True)
    return volumes, mounts
