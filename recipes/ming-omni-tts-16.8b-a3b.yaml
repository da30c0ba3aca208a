kind: Recipe
name: ming-omni-tts-16.8b-a3b
extends: ming-omni-tts-0.5b
hubId: inclusionAI/Ming-omni-tts-16.8B-A3B
licence: {name: unknown, commercialUse: unknown}
pipeline: ming_tts_moe
platforms: [cuda]
# Its tokenizer is code in the checkpoint.
trustRemoteCode: true
stages:
  talker:
    memory:
      share: 0.6
      weightsGiB: 32
      cacheKiBPerToken: 56
      basis: 16.8B parameters, and the 28 layers of 4 KV heads of Ling-lite
    host: {memoryMiB: 24576}
    settings:
      enforce_eager: false
      compilation_config: {cudagraph_mode: PIECEWISE}
      moe_backend: triton
    advised: {moe_backend: upstream pins this kernel because another changed the word error rate}
    rules:
      moe_backend: {type: string}
