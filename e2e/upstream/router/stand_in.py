"""Takes the place of AsyncOmni, the only part of the server that cannot run without an accelerator.

It presents itself as Qwen3-TTS, so that upstream's adapter for that family checks and builds each request.
"""

from collections.abc import AsyncIterator
from contextlib import aclosing
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from vllm import SamplingParams
from vllm.sampling_params import RequestOutputKind
from vllm_omni.metrics.modality import OmniModalityMetrics
from vllm_omni.model_executor.stage_input_processors.forced_aligner import TIMESTAMPS_MODALITY

from cpu_engine.cloning import nearest_voice
from cpu_engine.codec import PiperCodec
from cpu_engine.deploy import read_deploy
from cpu_engine.talker import Talker
from cpu_engine.voices import find_voices
from cpu_engine.work import Chunk, Delivery, Job, Utterance, join
from e2e.upstream.oracle import Started

REFERENCE_KEY = "_qwen3_tts_ref_audio_cache_key"


class StandInEngine:
    errored = False
    renderer = input_processor = None

    def __init__(self, voices: Path, started: Started, sample_rate: int, channels: int) -> None:
        self._voices = find_voices(str(voices))
        self._talker = Talker(self._voices)
        self._codec = PiperCodec(self._voices, replace(read_deploy(None), channels=channels))
        self._sample_rate = sample_rate
        self._cloned: dict[str, str] = {}
        speakers = {name: number for number, name in enumerate(self._voices)}
        self.model_config = SimpleNamespace(
            model=str(voices),
            hf_config=SimpleNamespace(talker_config=SimpleNamespace(spk_id=speakers, hidden_size=1024)),
            max_model_len=4096,
            async_chunk=True,
            allowed_local_media_path="",
            allowed_media_domains=started.args.allowed_media_domains,
        )
        self.stage_configs = started.stages
        self.default_sampling_params_list = [started.sampling(0), started.sampling(1)]
        self.mod_metrics = OmniModalityMetrics(started.args.served_model_name[0])

    async def check_health(self) -> None:
        """Raises when a stage is dead, and the stand-in's never are."""

    async def generate(
        self,
        prompt: dict[str, Any],
        request_id: str,
        sampling_params_list: list[SamplingParams],
        output_modalities: list[str],
        **_: object,
    ) -> AsyncIterator[SimpleNamespace]:
        asked, kind = prompt["additional_information"], sampling_params_list[-1].output_kind
        voice, timestamps = self._voice(asked), TIMESTAMPS_MODALITY in output_modalities
        delivery = Delivery(self._sample_rate, streaming=kind != RequestOutputKind.FINAL_ONLY)
        phrases = await self._talker.phrases(Utterance(asked["text"][0], (voice, voice), delivery, timestamps))
        so_far: list[Chunk] = []
        async with aclosing(self._codec.decode(Job(request_id, phrases, delivery))) as chunks:
            async for chunk in chunks:
                so_far.append(chunk)
                if delivery.streaming:
                    yield _audio(chunk if kind == RequestOutputKind.DELTA else join(so_far))
        whole = join(so_far)
        if not delivery.streaming:
            yield _audio(whole)
        if timestamps:
            spans = torch.tensor([(word.start_ms, word.end_ms) for word in whole.words], dtype=torch.int32)
            yield SimpleNamespace(final_output_type=TIMESTAMPS_MODALITY, outputs=[SimpleNamespace(data=spans)])

    def _voice(self, asked: dict[str, Any]) -> str:
        if REFERENCE_KEY not in asked:
            return str(asked["speaker"][0])
        key = asked[REFERENCE_KEY][0]
        # Once a reference has been used, the router sends its key alone.
        if key not in self._cloned:
            samples, rate = asked["ref_audio"][0]
            self._cloned[key] = nearest_voice(self._voices, np.asarray(samples, np.float32), rate)
        return self._cloned[key]


def _audio(chunk: Chunk) -> SimpleNamespace:
    output = {"audio": torch.from_numpy(chunk.samples.T.copy()), "sr": torch.tensor(chunk.sample_rate)}
    return SimpleNamespace(multimodal_output=output, stage_id=1, replica_id=0)
