"""Qwen3-TTS's Code2Wav stage, with Piper as its decoder."""

from typing import Any

import torch
from vllm_omni.model_executor.models.qwen3_tts.qwen3_tts_code2wav import Qwen3TTSCode2Wav

from omni_cpu.piper.codes import Decoder
from omni_cpu.piper.speakers import Speakers


class _PiperDecoder(torch.nn.Module):
    def __init__(self, model: str, sample_rate: int) -> None:
        super().__init__()
        self._speakers, self._rate = Speakers(model), sample_rate
        self._speakers.load()

    def batched_chunked_decode(
        self, codes: torch.Tensor, lengths: list[int], caches: list[dict[str, Any]] | None = None, **sizes: Any
    ) -> list[torch.Tensor]:
        waves = []
        for row, length, state in zip(codes, lengths, caches or [{} for _ in lengths], strict=True):
            # A cloned request's first chunk opens with the reference's own codes.
            first = 0 if "decoder" in state else state.get("prefix_frames", 0)
            decoder = state.setdefault("decoder", Decoder(self._speakers, self._rate))
            waves.append(torch.from_numpy(decoder.decode(row.T[first:length].tolist())))
        return waves


class Codec(Qwen3TTSCode2Wav):
    def load_weights(self, weights: Any) -> set[str]:
        self.decoder = _PiperDecoder(self.model_path, self._output_sample_rate)
        return set()
