kind: Recipe
name: moss-tts
description: Clones a voice from a clip. 8B; audio comes once the talker has finished.
hubId: OpenMOSS-Team/MOSS-TTS
downloads: [OpenMOSS-Team/MOSS-Audio-Tokenizer]
licence: {name: Apache-2.0, commercialUse: allowed}
pipeline: moss_tts_delay
platforms: [cuda, rocm]
trustRemoteCode: true
# The codec's first chunk waits for the whole utterance.
env: {VLLM_OMNI_INPUT_WAIT_TIMEOUT_S: "600"}
# The API process loads a codec of its own, to encode reference audio.
serverGiB: 7
languages: [ar, cs, da, de, el, en, es, fa, fr, he, hu, it, ja, ko, pl, pt, ru, sv, tr, zh]
speech:
  sampleRate: 24000
  channels: 1
  reference: required
takesVoices: true
stages:
  talker:
    # Upstream's default of 0.85 leaves the codec too little of an 80 GB card.
    memory: {share: 0.6, weightsGiB: 17, cacheKiBPerToken: 144, basis: 8.5B parameters in 36 layers of 8 KV heads}
    host: {cpuMillis: 4000, memoryMiB: 24576}
    settings:
      max_num_seqs: 4
      max_model_len: 4096
      max_num_batched_tokens: 4096
      async_scheduling: true
      enable_prefix_caching: false
      default_sampling_params:
        {temperature: 1.7, top_k: 25, top_p: 0.8, repetition_penalty: 1.0, max_tokens: 4096, stop_token_ids: [151645]}
  codec:
    memory:
      share: 0.12
      weightsGiB: 7
      peakGiB: 19
      basis: a float32 codec of 1.6B parameters, and upstream's reports of running out of memory
    host: {memoryMiB: 12288}
    settings:
      max_num_seqs: 1
      # Up to 4096 frames of 32 codes arrive at once.
      max_model_len: 196608
      max_num_batched_tokens: 196608
      async_scheduling: true
      enable_prefix_caching: false
      enforce_eager: true
      enable_flashinfer_autotune: false
      default_sampling_params: {temperature: 0.0, top_k: -1, top_p: 1.0, repetition_penalty: 1.0, max_tokens: 65536}
    fixed: {enable_prefix_caching: the decoder has no prefix cache}
    per:
      cuda:
        advised: {enable_flashinfer_autotune: autotuning has asked for 18 GiB more at start-up}
chunks:
  settings: {codec_chunk_frames: 25, codec_left_context_frames: 0}
  required: the engine's code for a whole utterance raises a TypeError at the first request
  cost: {tokensPerFrame: 32}
  rules:
    codec_chunk_frames: {type: integer, min: 1}
    initial_codec_chunk_frames: {type: integer, min: 0, atMost: codec_chunk_frames}
    # This codec keeps its own history, so no other value would act.
    codec_left_context_frames: {type: integer, oneOf: [0]}
    decode_cudagraph_capture_sizes: {type: list, items: {type: integer, min: 1}}
  deadWhenChunked: [decode_cudagraph_capture_sizes]
