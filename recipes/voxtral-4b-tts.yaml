kind: Recipe
name: voxtral-4b-tts
description: Twenty built-in voices. 4B.
hubId: mistralai/Voxtral-4B-TTS-2603
licence: {name: CC-BY-NC-4.0, commercialUse: forbidden}
pipeline: voxtral_tts
platforms: [cuda, rocm]
trustRemoteCode: true
languages: [ar, de, en, es, fr, hi, it, nl, pt]
# The published checkpoint lacks the encoder that cloning needs.
speech:
  sampleRate: 24000
  channels: 1
  request: {voice: neutral_female}
builtInVoices: [ar_male, casual_female, casual_male, cheerful_female, de_female, de_male, es_female, es_male, fr_female,
  fr_male, hi_female, hi_male, it_female, it_male, neutral_female, neutral_male, nl_female, nl_male, pt_female, pt_male]
stages:
  talker:
    memory:
      share: 0.8
      weightsGiB: 8
      cacheKiBPerToken: 104
      basis: 4B parameters, and the 26 layers of 8 KV heads of Ministral 3B
    host: {cpuMillis: 4000, memoryMiB: 16384}
    settings:
      <<: &mistral {config_format: mistral, load_format: mistral, tokenizer_mode: mistral, skip_mm_profiling: true}
      max_num_seqs: 32
      max_model_len: 4096
      max_num_batched_tokens: 32768
      async_scheduling: true
      enable_chunked_prefill: false
      enable_prefix_caching: false
      enforce_eager: false
      default_sampling_params:
        {temperature: 0.0, top_k: -1, top_p: 1.0, repetition_penalty: 1.1, max_tokens: 2048, extra_args: {cfg_alpha: 1.2}}
    fixed: &formats
      config_format: &native the checkpoint is in Mistral's own format
      load_format: *native
      tokenizer_mode: *native
  codec:
    memory: {share: 0.1, weightsGiB: 1, outsideGiB: 2, basis: a decoder of about 0.3B parameters and upstream's fraction}
    settings:
      <<: *mistral
      max_num_seqs: 32
      max_model_len: 65536
      max_num_batched_tokens: 65536
      async_scheduling: false
      enable_prefix_caching: false
      enforce_eager: true
      default_sampling_params: {temperature: 0.9, top_k: 40, top_p: 0.8, repetition_penalty: 1.05, max_tokens: 2048}
    fixed:
      <<: *formats
      enable_prefix_caching: the decoder has no prefix cache
chunks:
  settings: {codec_chunk_frames: 25, codec_chunk_frames_at_begin: 5, codec_left_context_frames: 25}
  required: its pipeline has no code that hands over a whole utterance
  cost: {tokensPerFrame: 37, frames: {codec_chunk_frames: 25, codec_left_context_frames: 25}}
  rules:
    codec_chunk_frames: {type: integer, min: 1}
    codec_chunk_frames_at_begin: {type: integer, min: 1}
    codec_left_context_frames: {type: integer, min: 0}
