"""What a pod needs for the voice library: its volume, its part of launcher.json, and the sidecar.

These are added after `podTemplate` and the fetch step, so that only the pods which serve the API mount the library.
"""

import copy
import json

from tts_operator.api.base import Json
from tts_operator.api.voice_library import SIDECAR, VoiceLibrary
from tts_operator.launcher.config import LIBRARY_FOLDER, MIRROR_FOLDER
from tts_operator.render.access import access_volumes, own_program
from tts_operator.render.pod import engine_container
from tts_operator.render.resources import voices_resources
from tts_operator.render.security import container_security, literal
from tts_operator.resolve.result import Images, Resolved

_SHARED_MOUNT = {"name": SIDECAR, "mountPath": f"/{LIBRARY_FOLDER}"}
_CLAIM_MOUNT = {"name": "tts-voice-library", "mountPath": "/run/tts-voice-library", "readOnly": True}
VOLUMES = (SIDECAR, str(_CLAIM_MOUNT["name"]), f"{SIDECAR}-access")
MOUNT_PATHS = (_SHARED_MOUNT["mountPath"], str(_CLAIM_MOUNT["mountPath"]))
_ENGINE_ONLY = ("VLLM_API_KEY", "NVIDIA_VISIBLE_DEVICES")


def library_settings(library: VoiceLibrary, resolved: Resolved) -> Json:
    taken = dict.fromkeys(resolved.built_in_voices, "a built-in voice")
    taken |= {voice.name: "a voice of spec.voices" for voice in resolved.spec.voices}
    settings = {
        "taken": {name.lower(): holder for name, holder in taken.items()},
        "needsTranscript": resolved.needs_transcript,
    }
    if claim := library.persistent_volume_claim:
        # Not the mount's own subPath, which would stay with a folder that has been renamed and replaced.
        place = (f"folder {claim.sub_path} of " if claim.sub_path else "") + f"claim {claim.claim_name}"
        return settings | {"volume": _CLAIM_MOUNT["mountPath"], "folder": claim.sub_path or "", "place": place}
    assert library.s3
    return settings | {"volume": f"/{MIRROR_FOLDER}", "place": library.s3.uri, "mirrored": True}


def with_library(template: Json, library: VoiceLibrary, images: Images) -> Json:
    template = copy.deepcopy(template)
    pod, engine = template["spec"], engine_container(template)
    pod["volumes"].append({"name": SIDECAR, "emptyDir": {}})
    engine.setdefault("volumeMounts", []).append(_SHARED_MOUNT)
    arguments = [literal(json.dumps(library.s3.to_json()))] if library.s3 else []
    sidecar = own_program(images, "tts_operator.sources.voice_sidecar", *arguments) | {
        "name": SIDECAR,
        "resources": voices_resources(engine.get("resources") or {}),
        "securityContext": container_security(),
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "volumeMounts": [_SHARED_MOUNT],
    }
    if claim := library.persistent_volume_claim:
        engine["volumeMounts"].append(_CLAIM_MOUNT | {"name": _volume_of(claim.claim_name, pod["volumes"])})
    elif store := library.s3:
        volumes, mounts = access_volumes(SIDECAR, store.credentials_secret_ref, store.ca_config_map_ref)
        pod["volumes"] += volumes
        # As with the fetch step, a proxy or an identity that podTemplate gives the engine counts here too.
        sidecar["volumeMounts"] = engine["volumeMounts"] + mounts
        sidecar["env"] = [it for it in engine.get("env", []) if it["name"] not in _ENGINE_ONLY]
        sidecar |= {"envFrom": engine["envFrom"]} if "envFrom" in engine else {}
    pod["containers"].append(sidecar)
    return template


def _volume_of(claim: str, volumes: list[Json]) -> str:
    """Adds one only if there is none: the kubelet never starts a pod that names one claim in two volumes."""
    for volume in volumes:
        if volume.get("persistentVolumeClaim", {}).get("claimName") == claim:
            return str(volume["name"])
    volumes.append({"name": _CLAIM_MOUNT["name"], "persistentVolumeClaim": {"claimName": claim, "readOnly": True}})
    return str(_CLAIM_MOUNT["name"])
