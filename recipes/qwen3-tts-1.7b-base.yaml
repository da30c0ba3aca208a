kind: Recipe
name: qwen3-tts-1.7b-base
description: Clones a voice from a clip and its transcript.
hubId: Qwen/Qwen3-TTS-12Hz-1.7B-Base
licence: {name: Apache-2.0, commercialUse: allowed}
pipeline: qwen3_tts
platforms: [cuda, rocm, npu]
runners: [v2, v1]
trustRemoteCode: true
alignerModel: Qwen/Qwen3-ForcedAligner-0.6B
languages: [de, en, es, fr, it, ja, ko, pt, ru, zh]
speech:
  sampleRate: 24000
  channels: 1
  request: {task_type: Base}
  reference: required
  referenceText: true
  languageNames: {de: German, en: English, es: Spanish, fr: French, it: Italian, ja: Japanese, ko: Korean,
    pt: Portuguese, ru: Russian, zh: Chinese}
takesVoices: true
stages:
  talker:
    memory: {share: 0.3, weightsGiB: 4, cacheKiBPerToken: 112, basis: 1.7B parameters in 28 layers of 8 KV heads}
    host: {cpuMillis: 4000, memoryMiB: 10240}
    settings:
      max_num_seqs: 64
      max_model_len: 4096
      # Small steps keep the first chunk early.
      max_num_batched_tokens: 512
      async_scheduling: true
      enable_prefix_caching: false
      silence_ban_frames: 0
      # With fewer than two tokens, an early end token gives empty audio.
      default_sampling_params: {temperature: 0.9, top_k: 50, repetition_penalty: 1.05, min_tokens: 2, max_tokens: 4096}
      subtalker_sampling_params: {do_sample: true, temperature: 0.9, top_k: 50, top_p: 1.0}
    rules:
      custom_voice_dir: {type: string}
      silence_ban_frames: {type: integer, min: 0}
      subtalker_sampling_params:
        type: map
        keys:
          do_sample: {type: boolean}
          temperature: {type: number, min: 0, max: 2}
          top_k: {type: integer, min: 0}
          top_p: {type: number, above: 0, max: 1}
    per:
      npu:
        settings:
          compilation_config: {cudagraph_mode: PIECEWISE}
  codec:
    memory: {share: 0.3, weightsGiB: 1.5, outsideGiB: 3, basis: the codec's size and an allowance for its graphs}
    settings:
      dtype: bfloat16
      max_num_seqs: 64
      # A prompt here is sixteen codes a frame, which passes vLLM's usual 32k.
      max_model_len: 65536
      max_num_batched_tokens: 65536
      async_scheduling: true
      enable_prefix_caching: false
      enforce_eager: false
      default_sampling_params: {temperature: 0.0, top_k: -1, top_p: 1.0, repetition_penalty: 1.0, max_tokens: 65536}
    fixed: {enable_prefix_caching: the decoder has no prefix cache}
    rules:
      custom_voice_dir: {type: string}
    per:
      rocm:
        fixed: {enforce_eager: MIOpen's convolutions cannot run while a graph is captured}
      npu:
        settings:
          compilation_config: {cudagraph_mode: PIECEWISE}
  aligner:
    memory: {share: 0.1, weightsGiB: 2.2, cacheKiBPerToken: 112, basis: Qwen3-0.6B and an audio encoder}
    settings: {dtype: bfloat16, max_model_len: 4096, async_scheduling: false}
    fixed: {async_scheduling: the aligner answers in one step}
chunks:
  settings: {codec_chunk_frames: 25, initial_codec_chunk_frames: 1, codec_left_context_frames: 72, decode_batch_max_size: 4}
  # One frame plays for 80 ms and the next chunk takes 25 steps. This ramp has no gap up to a real-time factor of 0.5.
  gapless:
    settings: {codec_chunk_ramp: [4, 4, 8, 16, 25]}
    tunedFor: {codec_chunk_frames: 25, initial_codec_chunk_frames: 1, codec_chunk_adaptive: false}
  # The decoder keeps its own history, so left context is sent only as the end of a reference clip.
  cost:
    tokensPerFrame: 16
    frames: {codec_chunk_frames: 25}
    ramp: codec_chunk_ramp
    referenceFrames: {ref_code_context_frames: 0, codec_left_context_frames: 25}
    # 3 s and 30 s.
    clipFrames: [38, 375]
  rules:
    codec_chunk_frames: &count {type: integer, min: 1}
    initial_codec_chunk_frames: {type: integer, min: 0, atMost: codec_chunk_frames}
    codec_left_context_frames:
      {type: integer, min: 0, riskBelow: 72, risk: the decoder looks back 72 frames and less makes noise at the seams}
    ref_code_context_frames: &size {type: integer, min: 0}
    codec_chunk_ramp: {type: list, min: 2, items: *count}
    codec_chunk_adaptive: {type: boolean}
    codec_chunk_min_frames: *count
    codec_chunk_ramp_delta_min: *count
    codec_chunk_ramp_divisor: *count
    codec_chunk_safety_margin_ms: {type: number, min: 0}
    code_predictor_prefix_graphs: {type: boolean}
    code_predictor_prefix_graph_buckets: &counts {type: list, items: *count}
    code_predictor_prefix_graph_seq_lens: *counts
    decode_batch_max_size: *size
    decode_chunk_frames: *count
    decode_left_context_frames: *size
    decode_cudagraph_batch_sizes: *counts
    decode_cudagraph_capture_sizes: *counts
    decode_enable_tf32: {type: boolean}
    ref_audio_artifact_cache_max_entries: *size
  deadWhenChunked: [decode_cudagraph_capture_sizes]
