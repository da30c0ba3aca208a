"""Qwen3's forced aligner, with a rule for weights: words share the loud frames in proportion to their length."""

from typing import Any

import torch
from vllm.model_executor.layers.pooler.tokwise import AllPool, pooler_for_token_classify
from vllm.model_executor.models.qwen3_asr import _get_feat_extract_output_lengths
from vllm.model_executor.models.qwen3_asr_forced_aligner import Qwen3ASRForcedAlignerForTokenClassification

from omni_cpu.models.talking import randomise

# The dimensions of an embedding that the rule reads.
_LOUD, _SECONDS, _LETTERS, _STAMP = range(4)
_MEL_SECONDS = 0.01
_QUIET_BELOW_PEAK = 0.8
"""In Whisper's features, where 1 is 40 dB."""
_LETTERS_A_DIGIT = 5


class Aligner(Qwen3ASRForcedAlignerForTokenClassification):
    def __init__(self, *, vllm_config: Any, prefix: str = "") -> None:
        super().__init__(vllm_config=vllm_config, prefix=prefix)
        self._whole_prompts = AllPool()
        self.pooler = pooler_for_token_classify(vllm_config.model_config.pooler_config, pooling=self._pool)

    def load_weights(self, weights: Any) -> set[str]:
        loaded = randomise(self)
        table = self.language_model.model.embed_tokens.weight.data.zero_()
        table[:256, _LETTERS] = 1  # A token below 256 is a byte.
        table[ord("0") : ord("9") + 1, _LETTERS] = _LETTERS_A_DIGIT
        table[self.vllm_config.model_config.hf_config.timestamp_token_id, _STAMP] = 1
        return loaded

    def _process_audio_input(self, audio_input: Any) -> list[torch.Tensor]:
        lengths = audio_input["audio_feature_lengths"]
        levels = audio_input["input_features"].amax(0).split(lengths.tolist())
        embeddings = []
        for level, tokens in zip(levels, _get_feat_extract_output_lengths(lengths).tolist(), strict=True):
            loud = (level > level.max() - _QUIET_BELOW_PEAK).float()
            rows = torch.zeros(tokens, self.config.text_config.hidden_size, dtype=level.dtype)
            rows[:, _LOUD] = torch.nn.functional.adaptive_avg_pool1d(loud[None], tokens)[0]
            rows[:, _SECONDS] = len(level) * _MEL_SECONDS / tokens
            embeddings.append(rows)
        return embeddings

    def forward(self, *, inputs_embeds: torch.Tensor, **inputs: Any) -> torch.Tensor:
        return inputs_embeds.clone()

    def _pool(self, hidden_states: torch.Tensor, pooling_metadata: Any) -> list[torch.Tensor | None]:
        prompts = self._whole_prompts(hidden_states, pooling_metadata)
        return [None if rows is None else self._time_bins(rows.float()) for rows in prompts]

    def _time_bins(self, rows: torch.Tensor) -> torch.Tensor:
        """One-hot logits. Of a word's two markers, the first is its start and the second its end."""
        heard, seconds, letters = (rows[:, dimension].cumsum(0) for dimension in (_LOUD, _SECONDS, _LETTERS))
        markers = rows[:, _STAMP].nonzero()[::2, 0]
        ends = letters[markers] / letters[-1].clamp(min=1)
        starts = torch.cat([ends.new_zeros(1), ends[:-1]])
        shares = torch.zeros(len(rows))
        shares[markers], shares[markers + 1] = starts, ends
        tokens = torch.searchsorted(heard, (shares * heard[-1]).clamp(min=1e-3)).clamp(max=len(rows) - 1)
        bin_seconds = self.vllm_config.model_config.hf_config.timestamp_segment_time / 1000
        bins = (seconds[tokens] / bin_seconds).round().long().clamp(max=self.classify_num - 1)
        return torch.nn.functional.one_hot(bins, self.classify_num).float()
