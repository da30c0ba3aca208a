kind: Recipe
name: fish-s2-pro
description: Clones a voice and follows tags such as [whisper] in the text. 4.6B, over 80 languages.
hubId: fishaudio/s2-pro
licence:
  name: Fish Audio Research License
  commercialUse: forbidden
  note: Fish Audio sells a commercial licence.
pipeline: fish_qwen3_omni
platforms: [cuda, rocm, npu]
needs: {dtypes: [bfloat16]}
trustRemoteCode: true
speech:
  sampleRate: 44100
  channels: 1
  reference: optional
  referenceText: true
takesVoices: true
needsTranscript: true
stages:
  talker:
    memory:
      share: 0.6
      weightsGiB: 9
      cacheKiBPerToken: 144
      outsideGiB: 3
      basis: 4.6B parameters, the layers of Qwen3-4B, and a codec that it loads at the first reference
    host: {cpuMillis: 4000, memoryMiB: 16384}
    settings:
      max_num_seqs: 4
      max_model_len: 16384
      max_num_batched_tokens: 16384
      async_scheduling: false
      enable_chunked_prefill: false
      enable_prefix_caching: false
      enforce_eager: false
      # Upstream's 2048 tokens are 95 s.
      default_sampling_params: {temperature: 0.8, top_k: 30, top_p: 0.9, repetition_penalty: 1.0, max_tokens: 4096}
    fixed: {enable_chunked_prefill: the talker cannot take its prompt in parts}
    per:
      npu:
        settings: {block_size: 128}
        fixed: {block_size: Ascend's attention has no other size}
  codec:
    memory: {share: 0.1, weightsGiB: 2, outsideGiB: 2, basis: a float32 codec of about 0.45B parameters}
    settings:
      max_num_seqs: 1
      max_model_len: 16384
      max_num_batched_tokens: 16384
      async_scheduling: false
      enable_chunked_prefill: false
      enable_prefix_caching: false
      enforce_eager: true
      default_sampling_params: {temperature: 0.0, top_k: -1, top_p: 1.0, repetition_penalty: 1.0, max_tokens: 65536}
    advised: {enable_prefix_caching: the decoder has no prefix cache}
chunks:
  settings: {codec_chunk_frames: 25, initial_codec_chunk_frames: 4, codec_left_context_frames: 25}
  required: its pipeline has no code that hands over a whole utterance
  cost:
    tokensPerFrame: 10
    frames: {codec_chunk_frames: 25, codec_left_context_frames: 25}
    unless: fish_speech_tensor_codes
  rules:
    codec_chunk_frames: {type: integer, min: 1}
    initial_codec_chunk_frames: {type: integer, min: 0, atMost: codec_chunk_frames}
    codec_left_context_frames: &size {type: integer, min: 0}
    fish_speech_backlog_codec_chunk_frames: *size
    fish_speech_backlog_load_threshold: {type: number, min: 0, max: 1}
    fish_speech_backlog_min_ready: *size
    fish_speech_dac_dtype: {type: string}
    fish_speech_dac_max_batch: *size
    fish_speech_dac_max_padded_frames: *size
    fish_speech_single_initial_chunk: {type: boolean}
    fish_speech_tensor_codes: {type: boolean}
    dac_max_batch: *size
    dac_max_padded_frames: *size
