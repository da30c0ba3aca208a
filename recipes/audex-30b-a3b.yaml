kind: Recipe
name: audex-30b-a3b
extends: audex-2b
hubId: nvidia/Nemotron-Labs-Audex-30B-A3B
# Its talker has Mamba layers.
needs: {kernels: [triton]}
stages:
  talker:
    memory:
      share: 0.85
      weightsGiB: 62
      cacheKiBPerToken: 6
      basis: the 61 GiB that upstream reports, and the 6 attention layers of Nemotron 3 Nano
    host: {memoryMiB: 32768}
    settings: {enable_prefix_caching: false}
    fixed: {enable_prefix_caching: its Mamba layers have no prefix cache}
  codec:
    memory: {share: 0.08}
