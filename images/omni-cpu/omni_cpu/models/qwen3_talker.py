"""Qwen3-TTS's talker, told which codes to say.

The speaker is read from the prompt's embeddings. So a built-in voice, a reference clip and an uploaded voice all
arrive by upstream's own prompt builder and caches.
"""

from typing import Any

import torch
from vllm_omni.model_executor.models.qwen3_tts.qwen3_tts_talker import Qwen3TTSTalkerForConditionalGeneration

from cpu_engine.work import Samples
from omni_cpu.models.talking import Scripts, randomise
from omni_cpu.piper.codes import BLANK, encode
from omni_cpu.piper.speakers import Speakers

_CERTAIN = 100.0
"""Far above any random weight or logit."""


class Talker(Qwen3TTSTalkerForConditionalGeneration):
    talker_mtp_accepts_req_infos = True

    def load_weights(self, weights: Any) -> set[str]:
        loaded = randomise(self)
        self._speakers, self._scripts = Speakers(self.model_path), Scripts()
        self._speakers.load()
        self._ending: set[str] = set()
        # Speaker n has a peak in dimension n of its embedding.
        for speaker, name in enumerate(self._speakers.names):
            self.model.embed_tokens.weight.data[self.talker_config.spk_id[name], speaker] = _CERTAIN
        self._prompt_builder.extract_speaker_embedding = self._embed_reference
        self._embedding_dtype = self._prompt_builder._embedding_dtype = self.vllm_config.model_config.dtype
        return loaded

    def _embed_reference(self, wav: Samples, sr: int) -> torch.Tensor:
        name = self._speakers.names[self._speakers.nearest(wav, sr)]
        return self.embed_input_ids(torch.tensor([self.talker_config.spk_id[name]]))[0]

    def preprocess(self, input_ids: torch.Tensor, input_embeds: torch.Tensor | None, **info: Any) -> Any:
        input_ids, input_embeds, update = super().preprocess(input_ids, input_embeds, **info)
        if (prompt := update.get("embed", {}).get("prefill")) is not None:
            speaker = int(prompt[:, : len(self._speakers.names)].amax(0).argmax())
            text = info.get("additional_information", info)["text"][0]
            frames = encode(self._speakers, speaker, text, self.talker_config.num_code_groups)
            self._scripts.begin(info["request_id"], frames)
        return input_ids, input_embeds, update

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
        frames = []
        for request, info in zip(req_ids, req_infos, strict=True):
            frames.append(self._scripts.frame(request, info) or [BLANK] * self.talker_config.num_code_groups)
            if not self._scripts.frame(request, info, ahead=1):
                self._ending.add(request)
        return input_embeds + text_step, torch.tensor(frames)

    def compute_logits(self, hidden_states: Any, sampling_metadata: Any = None) -> torch.Tensor:
        logits = super().compute_logits(hidden_states, sampling_metadata)
        for row, request in zip(logits, self._batch_req_ids, strict=False):
            # While min_tokens forbids the end, the next best is another frame.
            row[BLANK] = _CERTAIN
            row[self._codec_eos_token_id] = 2 * _CERTAIN if request in self._ending else -_CERTAIN
        return logits

    def on_requests_finished(self, requests: set[str]) -> None:
        self._scripts.forget(requests)
        self._ending.difference_update(requests)
