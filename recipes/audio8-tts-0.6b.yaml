kind: Recipe
name: audio8-tts-0.6b
description: Clones a voice from a clip and its transcript. 0.6B, a preview.
hubId: Audio8/Audio8-TTS-Preview-0.6b
licence: {name: Apache-2.0, commercialUse: allowed}
pipeline: arktts
platforms: [cuda]
languages: [de, en, es, fr, it, ja, ko, nl, pl, yue, zh]
speech:
  sampleRate: 44100
  channels: 1
  reference: optional
  referenceText: true
  longestSeconds: 47
takesVoices: true
needsTranscript: true
stages:
  talker:
    memory:
      share: 0.2
      weightsGiB: 1.5
      cacheKiBPerToken: 12
      outsideGiB: 2.5
      basis: 0.6B parameters, 24 layers of 2 KV heads, and a codec that it loads at the first reference
    host: {cpuMillis: 4000, memoryMiB: 8192}
    settings:
      max_num_seqs: 4
      max_model_len: 2048
      max_num_batched_tokens: 2048
      async_scheduling: false
      enable_chunked_prefill: false
      enable_prefix_caching: false
      enforce_eager: false
      trust_remote_code: false
      default_sampling_params: {temperature: 0.7, top_k: 50, top_p: 0.9, repetition_penalty: 1.0, max_tokens: 1024}
    fixed:
      trust_remote_code: &config the checkpoint's own code would replace the config class that the engine needs
    rules:
      max_model_len: {type: integer, min: 1, max: 2048}
  codec:
    memory: {share: 0.1, weightsGiB: 1.5, basis: upstream's figure of 1.4 GB}
    settings:
      max_num_seqs: 1
      max_model_len: 2048
      max_num_batched_tokens: 2048
      async_scheduling: false
      enable_chunked_prefill: false
      enable_prefix_caching: false
      enforce_eager: true
      trust_remote_code: false
      default_sampling_params: {temperature: 0.0, top_k: -1, top_p: 1.0, repetition_penalty: 1.0, max_tokens: 65536}
    fixed:
      enable_prefix_caching: the decoder has no prefix cache
      trust_remote_code: *config
chunks:
  settings:
    {codec_chunk_frames: 25, initial_codec_chunk_frames: 4, codec_left_context_frames: 25, audio8_tts_codec_dtype: float32}
  required: its pipeline has no code that hands over a whole utterance
  rules:
    codec_chunk_frames: {type: integer, min: 1}
    initial_codec_chunk_frames: {type: integer, min: 0, atMost: codec_chunk_frames}
    codec_left_context_frames: {type: integer, min: 0}
    audio8_tts_codec_dtype: {type: string}
