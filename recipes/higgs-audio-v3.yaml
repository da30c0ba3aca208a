kind: Recipe
name: higgs-audio-v3
description: Clones a voice, with or without a transcript. 4B, over 100 languages.
hubId: bosonai/higgs-audio-v3-tts-4b
licence:
  name: Boson Higgs Audio v3 Research and Non-Commercial License
  commercialUse: forbidden
  note: Boson AI sells a commercial licence.
# The checkpoint holds the decoder. The API process encodes references with this copy of the codec.
downloads: [{repo: k2-fsa/OmniVoice, files: [audio_tokenizer/*]}]
pipeline: higgs_multimodal_qwen3
platforms: [cuda, rocm]
trustRemoteCode: true
# Upstream has not validated DeepGEMM with this model.
env: {VLLM_USE_DEEP_GEMM: "0", VLLM_MOE_USE_DEEP_GEMM: "0"}
serverGiB: 2
speech:
  sampleRate: 24000
  channels: 1
  reference: optional
  referenceText: true
takesVoices: true
stages:
  talker:
    memory: {share: 0.6, weightsGiB: 9, cacheKiBPerToken: 144, basis: Qwen3-4B with eight audio heads}
    host: {cpuMillis: 4000, memoryMiB: 16384}
    settings:
      max_num_seqs: 16
      max_model_len: 8192
      max_num_batched_tokens: 4096
      async_scheduling: false
      attention_backend: FLASHINFER
      # Upstream measured TensorRT-LLM's kernel as slower for this model.
      attention_config: {use_trtllm_attention: false}
      enable_prefix_caching: true
      # The talker then captures graphs of its own, which suit many streams.
      enforce_eager: true
      # Upstream's 2048 tokens are 82 s.
      default_sampling_params: {temperature: 1.0, top_k: 50, top_p: 0.95, repetition_penalty: 1.0, max_tokens: 4096}
    rules:
      attention_config: {type: map}
    per:
      rocm:
        settings: {attention_backend: TRITON_ATTN}
  codec:
    memory: {share: 0.25, weightsGiB: 1, outsideGiB: 2, basis: the decoder of a 0.2B codec}
    settings:
      max_num_seqs: 16
      max_model_len: 65536
      max_num_batched_tokens: 65536
      async_scheduling: false
      enable_prefix_caching: false
      enforce_eager: true
      default_sampling_params: {temperature: 0.0, top_k: -1, top_p: 1.0, repetition_penalty: 1.0, max_tokens: 65536}
    fixed: {enable_prefix_caching: the decoder has no prefix cache}
chunks:
  settings:
    {codec_chunk_frames: 25, initial_codec_chunk_frames: 1, codec_left_context_frames: 25, codec_right_holdback_frames: 4}
  # One frame plays for 40 ms. With eight first, the gap stays under 250 ms up to a real-time factor of 0.5.
  gapless:
    settings: {initial_codec_chunk_frames: 8}
    tunedFor: {codec_chunk_frames: 25, initial_codec_chunk_frames: 1}
  cost:
    tokensPerFrame: 8
    frames: {codec_chunk_frames: 25, codec_left_context_frames: 25, codec_right_holdback_frames: 4}
  rules:
    codec_chunk_frames: {type: integer, min: 1}
    initial_codec_chunk_frames: {type: integer, min: 0, atMost: codec_chunk_frames}
    codec_left_context_frames: {type: integer, min: 0}
    codec_right_holdback_frames: {type: integer, min: 0}
