kind: Recipe
name: moss-tts-nano
description: Clones a voice in one small stage, one request at a time. 0.1B.
hubId: OpenMOSS-Team/MOSS-TTS-Nano
downloads: [OpenMOSS-Team/MOSS-Audio-Tokenizer-Nano]
licence: {name: Apache-2.0, commercialUse: allowed}
pipeline: moss_tts_nano
platforms: [cuda, rocm, npu]
# Its own code picks this type on an NPU.
needs: {dtypes: [float32]}
trustRemoteCode: true
speech:
  sampleRate: 48000
  channels: 1
  reference: required
takesVoices: true
stages:
  talker:
    memory: {share: 0.3, weightsGiB: 2, basis: 0.1B parameters and a small codec with a wide margin}
    settings:
      max_num_seqs: 1
      max_model_len: 4096
      max_num_batched_tokens: 4096
      enforce_eager: true
      enable_prefix_caching: false
      skip_mm_profiling: true
      default_sampling_params: {temperature: 1.0, top_k: 50, top_p: 1.0, max_tokens: 4096}
    fixed:
      max_num_seqs: the model keeps one decoding state for the process and overlapping requests corrupt each other
      enforce_eager: the model's own code cannot be captured in a graph
    rules:
      tensor_parallel_size: {type: integer, oneOf: [1]}
