kind: Recipe
name: gepard-1.0
description: One built-in voice, in one small stage. 0.5B.
hubId: nineninesix/gepard-1.0
licence:
  name: Apache-2.0
  commercialUse: allowed
  note: Its codec is under the NVIDIA Open Model License.
downloads: [{repo: nvidia/nemo-nano-codec-22khz-1.89kbps-21.5fps, files: ["*.nemo"]}]
pipeline: gepard
image: cuda-models
packages: [nemo-toolkit]
platforms: [cuda]
needs: {dtypes: [bfloat16]}
trustRemoteCode: true
speech:
  sampleRate: 22050
  channels: 1
  longestSeconds: 46
builtInVoices: [default]
stages:
  talker:
    memory:
      share: 0.3
      weightsGiB: 2
      cacheKiBPerToken: 28
      basis: upstream's figure of 2 GiB with the codec, and 14 layers of 2 KV heads
    host: {cpuMillis: 4000, memoryMiB: 10240}
    settings:
      dtype: bfloat16
      max_num_seqs: 4
      max_model_len: 4096
      max_num_batched_tokens: 4096
      async_scheduling: true
      enable_prefix_caching: false
      enforce_eager: true
      # The checkpoint calls itself a Qwen3.5 text model.
      hf_overrides: {architectures: [GepardTalkerForConditionalGeneration]}
      # The model samples for itself. It does not always stop in a batch, so the limit is kept low.
      default_sampling_params: {temperature: 0.0, top_k: -1, top_p: 1.0, max_tokens: 1000}
    advised: {enforce_eager: upstream has not captured this model in a graph}
