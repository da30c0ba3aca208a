# Served by NVIDIA's plugin on vLLM-Omni 0.24, from a checkpoint that examples/easymagpie-convert.yaml makes.
kind: Recipe
name: easymagpie
description: Speaks in the voices converted with the checkpoint. Needs its own image.
pipeline: easymagpie
platforms: [cuda]
# Its talker has Mamba layers.
needs: {kernels: [triton]}
image: easymagpie
trustRemoteCode: true
env: {VLLM_PLUGINS: easymagpie_omni}
onePodOnly: its plugin runs on vLLM-Omni 0.24 and is known to work over shared memory alone
expandsTextTwice: true
# With no `voice`, the plugin takes the speaker named eng.
speech:
  sampleRate: 22050
  channels: 1
stages:
  talker:
    memory: {share: 0.5, weightsGiB: 6, basis: a guess within the fraction in the plugin's deploy file}
    host: {cpuMillis: 4000, memoryMiB: 10240}
    settings:
      dtype: float16
      max_num_seqs: 32
      max_model_len: 4096
      max_num_batched_tokens: 4096
      async_scheduling: true
      enable_chunked_prefill: true
      enable_prefix_caching: false
      enforce_eager: false
      mamba_ssm_cache_dtype: float32
      skip_tokenizer_init: false
      worker_cls: easymagpie_vllm_omni.runner.EasyMagpieGPUARWorker
      default_sampling_params: {temperature: 0.0, max_tokens: 2048}
    fixed: {worker_cls: the plugin's talker runs in no other worker}
    rules:
      worker_cls: {type: string}
  codec:
    memory: {share: 0.35, weightsGiB: 2, basis: a guess within the fraction in the plugin's deploy file}
    settings:
      dtype: float32
      max_num_seqs: 32
      # A stream takes a token for every 80 ms frame that the talker makes, so the plugin's 512 holds only 41 s.
      max_model_len: 2048
      max_num_batched_tokens: 2048
      async_scheduling: false
      enable_chunked_prefill: false
      enable_prefix_caching: false
      enforce_eager: true
      default_sampling_params: {temperature: 0.0, max_tokens: 65536}
    fixed:
      enable_chunked_prefill: a chunk must update the decoder's state in one step
      enable_prefix_caching: the decoder has no prefix cache
    advised: {dtype: half precision makes audible artefacts in this codec}
chunks:
  settings: {codec_chunk_frames: 8, codec_startup_chunk_frames: [6, 6]}
  rules:
    codec_chunk_frames: {type: integer, min: 1}
    codec_startup_chunk_frames: {type: list, items: {type: integer, min: 1}}
