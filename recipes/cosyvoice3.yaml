kind: Recipe
name: cosyvoice3
description: Clones a voice from a clip and its transcript. 0.5B.
hubId: FunAudioLLM/Fun-CosyVoice3-0.5B-2512
licence: {name: Apache-2.0, commercialUse: allowed}
# The engine's s3tokenizer would fetch this from ModelScope, at the first request.
homeFiles: {.cache/s3tokenizer/speech_tokenizer_v3_25hz.onnx: speech_tokenizer_v3.onnx}
pipeline: cosyvoice3
platforms: [cuda, rocm]
trustRemoteCode: true
# With TensorRT the engine builds plans at every start, from a third party's copy of the flow model.
env: {COSYVOICE3_TRT: "0"}
# The API process runs the speech tokenizer on reference audio.
serverGiB: 2
languages: [de, en, es, fr, it, ja, ko, ru, yue, zh]
speech:
  sampleRate: 24000
  channels: 1
  reference: required
  referenceText: true
  # The engine allows 82 s. The maker's own code splits a text every 80 tokens, and the engine does not.
  longestSeconds: 30
takesVoices: true
needsTranscript: true
stages:
  talker:
    memory:
      share: 0.4
      weightsGiB: 3
      cacheKiBPerToken: 12
      basis: Qwen2.5-0.5B, whose float32 file is loaded onto the card beside the model
    host: {cpuMillis: 4000, memoryMiB: 10240}
    settings:
      max_num_seqs: 8
      # The adapter allows 2048 tokens of speech, and the longest reference takes 750.
      max_model_len: 4096
      max_num_batched_tokens: 32768
      disable_hybrid_kv_cache_manager: true
      enable_prefix_caching: false
      enforce_eager: false
      mm_processor_cache_gb: 0
      skip_mm_profiling: true
      # Any penalty but 1 makes vLLM keep the tokens that the model's own sampler reads.
      default_sampling_params: {top_k: 25, top_p: 0.8, repetition_penalty: 1.0001, max_tokens: 2048}
  codec:
    memory: {share: 0.2, weightsGiB: 3, outsideGiB: 2, basis: a float32 flow model of 0.3B parameters and its vocoder}
    settings:
      max_num_seqs: 8
      max_model_len: 32768
      max_num_batched_tokens: 32768
      disable_hybrid_kv_cache_manager: true
      enable_prefix_caching: false
      enforce_eager: true
      skip_mm_profiling: true
      default_sampling_params: {max_tokens: 2048}
    fixed:
      enable_prefix_caching: the decoder has no prefix cache
      enforce_eager: its convolutions change shape from one chunk to the next
chunks:
  settings: {codec_chunk_frames: 15, codec_vocab_size: 6561}
  # Each chunk repeats the codes before it.
  cost: {tokensPerFrame: 1, first: codec_chunk_frames}
  rules:
    codec_chunk_frames: &count {type: integer, min: 1}
    codec_max_chunk_frames: *count
    codec_pre_lookahead_frames: {type: integer, min: 0}
    codec_stream_scale_factor: *count
    codec_vocab_size: *count
