kind: Recipe
name: ming-omni-tts-0.5b
description: Clones a voice or follows instructions, one request at a time. Speaks Chinese dialects.
hubId: inclusionAI/Ming-omni-tts-0.5B
licence: {name: Apache-2.0, commercialUse: allowed}
pipeline: ming_tts
platforms: [cuda, rocm]
needs: {dtypes: [bfloat16]}
languages: [en, yue, zh]
speech:
  sampleRate: 44100
  channels: 1
  reference: optional
  referenceText: true
  # 200 steps of 320 ms, unless a request sets max_new_tokens.
  longestSeconds: 64
takesVoices: true
stages:
  talker:
    memory:
      share: 0.45
      weightsGiB: 1.5
      cacheKiBPerToken: 12
      outsideGiB: 2.5
      basis: 1.31 GiB in a run in upstream's guide, and an encoder that it loads at the first reference
    host: {cpuMillis: 4000, memoryMiB: 10240}
    # The pipeline sets the sampling parameters of both stages.
    settings: &both
      dtype: bfloat16
      max_num_seqs: 1
      max_model_len: 8192
      max_num_batched_tokens: 8192
      async_scheduling: false
      enable_prefix_caching: false
      enforce_eager: true
    advised: {max_num_seqs: upstream has not validated batches of this model}
  codec:
    memory: {share: 0.25, weightsGiB: 1.5, basis: 1.47 GiB in a run in upstream's guide}
    settings: *both
    fixed: {enable_prefix_caching: the decoder has no prefix cache}
chunks:
  settings: {latent_chunk_size: 25, initial_latent_chunk_size: 4, latent_left_context: 0}
  rules:
    latent_chunk_size: {type: integer, min: 1}
    initial_latent_chunk_size: {type: integer, min: 0, atMost: latent_chunk_size}
    # The decoder keeps its own history, and the engine raises at any other value.
    latent_left_context: {type: integer, oneOf: [0]}
