"""The prompt builder that a MOSS checkpoint carries as remote code. Upstream's adapter calls it in the API process."""

import re
from types import SimpleNamespace
from typing import Any, Self

import torch
from transformers import AutoConfig

from omni_cpu.piper.speakers import FRAME_SECONDS, Speakers

_CHARACTERS_A_SECOND = 17


class Processor:
    def __init__(self, model: str) -> None:
        self.model_config = SimpleNamespace(n_vq=AutoConfig.from_pretrained(model).n_vq)
        self._speakers = Speakers(model)

    @classmethod
    def from_pretrained(cls, model: str, **options: Any) -> Self:
        return cls(model)

    @classmethod
    def register_for_auto_class(cls) -> None:
        """AutoProcessor calls this on remote code."""

    def encode_audios_from_wav(self, wavs: list[torch.Tensor], sampling_rate: int, n_vq: int) -> list[torch.Tensor]:
        """A frame for each 80 ms of a clip, in which every code is the nearest speaker."""
        clips = [wav.mean(0).numpy() for wav in wavs]
        return [
            torch.full(
                (round(len(clip) / sampling_rate / FRAME_SECONDS), n_vq), self._speakers.nearest(clip, sampling_rate)
            )
            for clip in clips
        ]

    def build_user_message(self, **message: Any) -> dict[str, Any]:
        return message

    def build_assistant_message(self, audio_codes_list: list[torch.Tensor]) -> dict[str, Any]:
        return {"reference": audio_codes_list}

    def __call__(self, conversations: list[list[dict[str, Any]]], mode: str) -> dict[str, torch.Tensor]:
        """A row for the speaker, then one for each byte of the text."""
        (messages,) = conversations
        text, reference = messages[0]["text"], messages[-1]["reference"][0]
        if mode == "continuation":
            text = after_transcript(text, len(reference) * FRAME_SECONDS)
        rows = torch.tensor([int(reference[0, 0]), *text.encode(errors="ignore")])
        return {"input_ids": rows[None, :, None].repeat(1, 1, 1 + self.model_config.n_vq)}


def after_transcript(text: str, seconds: float) -> str:
    """Upstream joins the reference's transcript to the text. Cuts at the sentence end that best fits its length."""
    for boundary in (r"[.!?]\W*\s", r"\s"):
        if cuts := [match.end() for match in re.finditer(boundary, text.rstrip())]:
            return text[min(cuts, key=lambda cut: abs(cut - seconds * _CHARACTERS_A_SECOND)) :]
    return text
