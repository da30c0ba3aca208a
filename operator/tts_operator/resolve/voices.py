"""Checks of `voices` and `voiceLibrary`."""

from tts_operator.api.s3 import S3Source
from tts_operator.api.spec import Spec, VoiceSpec
from tts_operator.api.voice_library import VoiceLibrary
from tts_operator.catalog.recipe import Recipe
from tts_operator.resolve.findings import Findings
from tts_operator.resolve.source import check_relative_path


def check_voices(spec: Spec, recipe: Recipe, findings: Findings) -> None:
    if spec.voice_library:
        _check_library(spec.voice_library, recipe, findings)
        _check_apart(spec.voice_library.s3, spec.model.source.s3 if spec.model.source else None, findings)
    if spec.voices and not recipe.takes_voices:
        findings.refuse("spec.voices", f"{recipe.name} cannot clone a voice", "remove them, or use a variant that can")
        return
    taken = set(recipe.built_in_voices)
    for index, voice in enumerate(spec.voices):
        where = f"spec.voices[{index}]"
        if voice.name.lower() in taken:
            cause = f"another voice is named {voice.name.lower()}, and the engine ignores letter case"
            findings.refuse(f"{where}.name", cause, "choose another name")
        taken.add(voice.name.lower())
        _check_clip(spec, voice, f"{where}.audio", findings)
        transcribed = bool((voice.text or "").strip())
        if recipe.needs_transcript and not transcribed:
            cause = f"{recipe.name} cannot clone a voice without its transcript"
            findings.refuse(f"{where}.text", cause, "add what the clip says")
        elif recipe.speech.reference_text and not transcribed:
            findings.warn(
                f"{where}.text", "without a transcript the cloned voice is less accurate", "add what the clip says"
            )


def _check_clip(spec: Spec, voice: VoiceSpec, where: str, findings: Findings) -> None:
    audio = voice.audio
    if sum(place is not None for place in (audio.config_map_key_ref, audio.secret_key_ref, audio.path)) != 1:
        findings.refuse(where, "it must name one clip", "set exactly one of configMapKeyRef, secretKeyRef and path")
    if audio.path is not None:
        check_relative_path(audio.path, f"{where}.path", findings)
        if spec.model.source is None or spec.model.source.hub:
            fix = "use a ConfigMap or a Secret, or give model.source a persistentVolumeClaim, s3 or image"
            findings.refuse(f"{where}.path", "the model has no volume to hold it", fix)


def _check_library(library: VoiceLibrary, recipe: Recipe, findings: Findings) -> None:
    where, claim = "spec.voiceLibrary", library.persistent_volume_claim
    if not recipe.takes_voices:
        findings.refuse(where, f"{recipe.name} cannot clone a voice", "remove it, or use a variant that can")
    elif (claim is None) == (library.s3 is None):
        findings.refuse(where, "it must name one folder", "set exactly one of persistentVolumeClaim and s3")
    elif claim:
        check_relative_path(claim.sub_path or "", f"{where}.persistentVolumeClaim.subPath", findings)


def _check_apart(library: S3Source | None, model: S3Source | None, findings: Findings) -> None:
    if not (library and model):
        return
    if (library.endpoint, library.bucket) == (model.endpoint, model.bucket) and library.prefix.startswith(model.prefix):
        cause = "it is in the model's folder, so a new voice would count as a change of the checked model"
        findings.refuse("spec.voiceLibrary.s3.uri", cause, "use a folder beside that one")
