"""Causal attention over vLLM's paged cache, in plain torch."""

from typing import Any

import torch
from vllm.v1.attention.backend import AttentionMetadataBuilder
from vllm.v1.attention.backends.cpu_attn import CPUAttentionBackend, CPUAttentionBackendImpl


class Builder(AttentionMetadataBuilder):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        """Abstract in the parent, though it does all that is needed."""
        super().__init__(*args, **kwargs)

    def build(self, common_prefix_len: int, common_attn_metadata: Any, fast_build: bool = False) -> Any:
        return common_attn_metadata


class Attention(CPUAttentionBackendImpl):
    """The cache's shape is blocks, heads, tokens in a block, and key and value side by side."""

    def do_kv_cache_update(
        self, layer: Any, key: torch.Tensor, value: torch.Tensor, kv_cache: torch.Tensor, slot_mapping: torch.Tensor
    ) -> None:
        size = kv_cache.shape[2]
        kv_cache[slot_mapping // size, :, slot_mapping % size] = torch.cat([key, value], -1)[: len(slot_mapping)]

    def forward(
        self,
        layer: Any,
        query: torch.Tensor,
        key: torch.Tensor,
        value: torch.Tensor,
        kv_cache: torch.Tensor,
        batch: Any,
        output: torch.Tensor,
        *args: Any,
        **kwargs: Any,
    ) -> torch.Tensor:
        if batch is None:  # A profiling run.
            return output
        starts, size = batch.query_start_loc.tolist(), kv_cache.shape[2]
        requests = zip(starts, starts[1:], batch.seq_lens.tolist(), batch.block_table_tensor, strict=False)
        for start, end, length, blocks in requests:
            past = kv_cache[blocks[: -(-length // size)]].transpose(0, 1).flatten(1, 2)[:, :length]
            causal = torch.ones(end - start, length, dtype=torch.bool).tril(length - (end - start))
            output[start:end] = torch.nn.functional.scaled_dot_product_attention(
                query[start:end].transpose(0, 1), *past.chunk(2, -1), causal, scale=self.scale, enable_gqa=True
            ).transpose(0, 1)
        return output


class Backend(CPUAttentionBackend):
    @staticmethod
    def get_impl_cls() -> type[Attention]:
        return Attention

    @staticmethod
    def get_builder_cls() -> type[Builder]:
        return Builder
