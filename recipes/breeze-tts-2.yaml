kind: Recipe
name: breeze-tts-2
description: Makes a voice from a description, or clones one from a clip in the request.
hubId: BreezeBlue/Breeze-TTS-2
licence:
  name: BreezeBlue Research and Non-Commercial License
  commercialUse: forbidden
  note: Commercial use needs BreezeBlue's written consent.
pipeline: breeze
platforms: [cuda]
languages: [en, zh]
# The adapter takes `voice` for a speaker tag such as S0, so it would ignore a declared voice's clip.
speech:
  sampleRate: 24000
  channels: 1
  reference: optional
  referenceText: true
stages:
  talker:
    memory:
      share: 0.65
      weightsGiB: 8
      cacheKiBPerToken: 112
      outsideGiB: 3
      basis: about 3.5B parameters in a text encoder, a Qwen3 backbone and a depth decoder, each with graphs
    host: {cpuMillis: 4000, memoryMiB: 16384}
    settings:
      # A request with guidance takes both.
      max_num_seqs: 2
      max_model_len: 2048
      max_num_batched_tokens: 4096
      kv_cache_memory_bytes: 536870912
      additional_config: {cfg_prefill_delay_tokens: 8}
      async_scheduling: false
      enable_chunked_prefill: false
      enable_prefix_caching: false
      enforce_eager: false
      compilation_config: {mode: 3, cudagraph_mode: FULL_AND_PIECEWISE, cudagraph_capture_sizes: [1, 2, 32, 64, 128, 256]}
      default_sampling_params: {temperature: 0.9, top_k: 50, top_p: 1.0, repetition_penalty: 1.1, max_tokens: 1500}
    fixed:
      enable_chunked_prefill: its text encoder needs the whole prompt in one step
      enable_prefix_caching: its prompts are placeholders, which look alike to the cache
    rules:
      # The engine's own warm-up sends a request with guidance.
      max_num_seqs: {type: integer, min: 2, max: 4096}
  codec:
    memory: {share: 0.15, weightsGiB: 1.5, basis: the codec of Qwen3-TTS with graphs for two streams}
    settings:
      max_num_seqs: 2
      max_model_len: 32768
      max_num_batched_tokens: 32768
      async_scheduling: true
      enable_prefix_caching: false
      enforce_eager: false
      default_sampling_params: {temperature: 0.0, top_k: -1, top_p: 1.0, repetition_penalty: 1.0, max_tokens: 32768}
    fixed: {enable_prefix_caching: the decoder has no prefix cache}
chunks:
  settings:
    codec_chunk_frames: 5
    initial_codec_chunk_frames: 1
    codec_chunk_ramp: [1, 2, 4, 5]
    codec_left_context_frames: 0
    decode_cudagraph_batch_sizes: [1, 2]
  required: its pipeline has no code that hands over a whole utterance
  slotForEachStream: true
  cost: {tokensPerFrame: 16, frames: {codec_chunk_frames: 5}, ramp: codec_chunk_ramp}
  rules:
    codec_chunk_frames: &count {type: integer, min: 1}
    initial_codec_chunk_frames: {type: integer, min: 1, atMost: codec_chunk_frames}
    codec_chunk_ramp: &counts {type: list, items: *count}
    codec_left_context_frames: &size {type: integer, min: 0}
    decode_batch_max_size: *size
    decode_chunk_frames: *count
    decode_left_context_frames: *size
    decode_cudagraph_batch_sizes: *counts
    decode_cudagraph_capture_sizes: *counts
    decode_enable_tf32: {type: boolean}
  deadWhenChunked: [decode_cudagraph_capture_sizes]
