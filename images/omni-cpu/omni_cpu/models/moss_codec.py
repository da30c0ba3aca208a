"""MOSS-TTS's codec stage, with Piper behind upstream's pool of stream slots."""

from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from vllm_omni.model_executor.models.moss_tts.modeling_moss_tts_codec import MossTTSCodecDecoder

from omni_cpu.piper.codes import Decoder
from omni_cpu.piper.speakers import FRAME_SECONDS, Speakers

_CHANNELS = 2


class _PiperTokenizer(torch.nn.Module):
    def __init__(self, model: str, config: Any) -> None:
        super().__init__()
        self.config = SimpleNamespace(codebook_size=config.audio_vocab_size)
        self.downsample_rate = round(FRAME_SECONDS * config.sampling_rate)
        self.device_marker = torch.nn.Parameter(torch.zeros(1))  # Upstream finds the device from a parameter.
        self._speakers, self._rate = Speakers(model), config.sampling_rate
        self._speakers.load()
        self._slots: dict[int, Decoder] = {}

    def initialize_decoder_state_pool(self, state_capacity: int, scratch_capacity: int) -> None:
        self.reset_decoder_state_slots(torch.arange(state_capacity + scratch_capacity))

    def reset_decoder_state_slots(self, slots: torch.Tensor) -> None:
        self._slots |= {slot: Decoder(self._speakers, self._rate) for slot in slots.tolist()}

    def decode_streaming_batch(
        self, codes: torch.Tensor, lengths: torch.Tensor, slots: torch.Tensor, valid: torch.Tensor
    ) -> SimpleNamespace:
        """`codes` is shaped codebooks, requests, frames."""
        requests = zip(slots.tolist(), codes.permute(1, 2, 0).tolist(), strict=True)
        mono = np.stack([self._slots[slot].decode(frames) for slot, frames in requests])
        return SimpleNamespace(audio=torch.from_numpy(mono)[:, None].repeat(1, _CHANNELS, 1))


class Codec(MossTTSCodecDecoder):
    def load_weights(self, weights: Any) -> set[str]:
        model = self.vllm_config.model_config
        self._codec = _PiperTokenizer(model.model, model.hf_config)
        self._n_channels = _CHANNELS
        self._sr_tensor = torch.tensor(model.hf_config.sampling_rate, dtype=torch.int32)
        return {name for name, _ in self.named_parameters()}
