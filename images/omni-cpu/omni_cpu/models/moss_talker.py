"""MOSS-TTS Local's talker, told which codes to say. It reads text and speaker from the prompt, as the real one does."""

from typing import Any

import torch
from vllm_omni.model_executor.models.moss_tts.modeling_moss_tts_talker import MossTTSLocalTalkerForGeneration

from omni_cpu.models.talking import Scripts, randomise
from omni_cpu.piper.codes import encode
from omni_cpu.piper.speakers import Speakers


class Talker(MossTTSLocalTalkerForGeneration):
    talker_mtp_accepts_req_infos = talker_mtp_accepts_per_row_generators = True

    def load_weights(self, weights: Any) -> set[str]:
        self._speakers, self._scripts = Speakers(self.vllm_config.model_config.model), Scripts()
        self._speakers.load()
        return randomise(self)

    def preprocess(self, input_ids: torch.Tensor, input_embeds: torch.Tensor | None, **info: Any) -> Any:
        if not info.get("ref_offset"):
            speaker, *text = info["codes"]["ref"].reshape(-1, self.n_vq)[:, 0].tolist()
            self._scripts.begin(info["request_id"], encode(self._speakers, speaker, bytes(text).decode(), self.n_vq))
        return super().preprocess(input_ids, input_embeds, **info)

    def talker_mtp(
        self,
        input_ids: torch.Tensor,
        input_embeds: torch.Tensor,
        last_talker_hidden: torch.Tensor,
        text_step: torch.Tensor,
        *,
        req_ids: list[str],
        req_infos: list[dict[str, Any]],
        **sampling: Any,
    ) -> tuple[torch.Tensor, torch.Tensor]:
        end = [self.audio_pad_token_id] * self.n_vq
        frames = [self._scripts.frame(request, info) or end for request, info in zip(req_ids, req_infos, strict=True)]
        return input_embeds, torch.tensor(frames)

    def on_requests_finished(self, requests: set[str]) -> None:
        self._scripts.forget(requests)
