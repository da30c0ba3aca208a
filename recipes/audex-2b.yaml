kind: Recipe
name: audex-2b
description: One built-in English voice, from NVIDIA's audio language model.
hubId: nvidia/Nemotron-Labs-Audex-2B
licence: {name: NVIDIA OneWay Noncommercial License, commercialUse: forbidden}
# The talker's weights are shards of the full checkpoint, which the engine links into the talker's folder.
files: [config.json, "audex_causal_speech_decoder/*", "checkpoint_folder_audiogen/*",
  "checkpoint_folder_full/model-*.safetensors"]
writesToModelFolder: true
pipeline: audex_tts
platforms: [cuda]
needs: {dtypes: [bfloat16]}
trustRemoteCode: true
languages: [en]
speech:
  sampleRate: 16000
  channels: 1
  longestSeconds: 40
stages:
  talker:
    memory:
      share: 0.4
      weightsGiB: 5
      cacheKiBPerToken: 112
      basis: 2B parameters with an enlarged vocabulary; the cache is assumed to be that of Qwen3-1.7B
    host: {cpuMillis: 4000, memoryMiB: 12288}
    settings:
      dtype: bfloat16
      max_num_seqs: 8
      max_model_len: 4096
      max_num_batched_tokens: 512
      async_scheduling: true
      enable_prefix_caching: true
      logits_processors: ["vllm_omni.model_executor.models.audex.cfg:AudexCFGLogitsProcessor"]
      default_sampling_params: {temperature: 0.1, top_k: 80, max_tokens: 2048}
    fixed: {logits_processors: it applies a request's cfg_scale}
    rules:
      logits_processors: {type: list, items: {type: string}}
  codec:
    memory: {share: 0.25, weightsGiB: 3, basis: the 6 GiB that upstream gives it beside the 30B talker}
    settings:
      max_num_seqs: 8
      max_model_len: 8192
      max_num_batched_tokens: 8192
      async_scheduling: false
      enable_prefix_caching: false
      enforce_eager: true
      default_sampling_params: {temperature: 0.0, max_tokens: 8192}
    fixed:
      async_scheduling: the decoder would get its chunks for the batch of another step
      enable_prefix_caching: the decoder has no prefix cache
chunks:
  settings:
    codec_chunk_frames: 25
    initial_codec_chunk_frames: 1
    codec_token_offset: 131077
    codec_vocab_size: 65536
    decoder_emit_chunk_frames: 5
  rules:
    codec_chunk_frames: &count {type: integer, min: 1}
    initial_codec_chunk_frames: {type: integer, min: 1, atMost: codec_chunk_frames}
    codec_token_offset: *count
    codec_vocab_size: *count
    decoder_emit_chunk_frames: *count
