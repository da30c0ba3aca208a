kind: Recipe
name: glm-tts
description: Clones a voice from a clip and its transcript, one request at a time. 1.5B, mainly for Chinese.
hubId: zai-org/GLM-TTS
licence: {name: MIT, commercialUse: allowed}
downloads: [{repo: FunAudioLLM/CosyVoice-300M, files: [campplus.onnx]}]
pipeline: glm_tts
image: cuda-models
packages: [emoji, inflect, wetextprocessing]
platforms: [cuda]
trustRemoteCode: true
# The API process runs the speech tokenizer on reference audio.
serverGiB: 2.5
languages: [en, zh]
speech:
  sampleRate: 24000
  channels: 1
  reference: required
  referenceText: true
  # The text, the reference and the speech share 2048 tokens, at 25 a second.
  longestSeconds: 40
takesVoices: true
needsTranscript: true
stages:
  talker:
    memory:
      share: 0.55
      weightsGiB: 3.5
      cacheKiBPerToken: 56
      basis: the sizes in the engine's config class, and upstream's reported peak of 16.6 GiB for both stages
    host: {cpuMillis: 4000, memoryMiB: 16384}
    settings:
      dtype: bfloat16
      max_num_seqs: 1
      max_model_len: 2048
      max_num_batched_tokens: 512
      async_scheduling: true
      enable_prefix_caching: false
      enforce_eager: false
      skip_mm_profiling: true
      hf_overrides:
        sample_method: ras
        ras_top_k: 25
        ras_top_p: 0.8
        ras_win_size: 10
        ras_tau_r: 0.1
        min_token_text_ratio: 2.0
        max_token_text_ratio: 20.0
      default_sampling_params:
        {temperature: 1.0, top_k: 25, top_p: 0.8, min_tokens: 1, max_tokens: 2048, detokenize: false}
    rules:
      # Other pipelines set this themselves.
      default_sampling_params: {type: map, keys: {detokenize: {type: boolean}}}
  codec:
    memory:
      share: 0.25
      weightsGiB: 3
      outsideGiB: 2
      basis: a float32 flow model and its graphs, within upstream's reported peak
    settings:
      dtype: float32
      max_num_seqs: 1
      max_model_len: 8192
      max_num_batched_tokens: 2048
      disable_hybrid_kv_cache_manager: true
      enable_prefix_caching: false
      enforce_eager: true
      skip_mm_profiling: true
      hf_overrides: {use_dit_cuda_graphs: true}
      default_sampling_params: {max_tokens: 2048}
    fixed: {enable_prefix_caching: the decoder has no prefix cache}
    advised: {dtype: half precision makes an audible hiss in this flow model}
chunks:
  settings: {codec_chunk_frames: [25, 50, 200], codec_left_context_frames: 25, crossfade_sec: 0.1}
  # Each chunk repeats the codes before it.
  cost: {tokensPerFrame: 1, first: codec_chunk_frames}
  rules:
    # The size of each chunk in turn. The last one repeats.
    codec_chunk_frames: {type: list, min: 1, items: {type: integer, min: 1}}
    codec_left_context_frames: {type: integer, min: 0}
    crossfade_sec: {type: number, min: 0}
