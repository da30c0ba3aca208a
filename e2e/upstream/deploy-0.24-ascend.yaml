# Qwen3-TTS on an Ascend 310P, as files were written for vLLM-Omni 0.24: some of its keys no longer act.
dtype: float16
async_chunk: true
trust_remote_code: true
stages:
  - stage_id: 0
    devices: "0"
    gpu_memory_utilization: 0.3
    max_model_len: 16384
    max_num_batched_tokens: 512
    max_num_seqs: 10
    async_scheduling: true
    enable_prefix_caching: true
    enforce_eager: true
    default_sampling_params: {max_tokens: 4096, repetition_penalty: 1.05, seed: 7, temperature: 0.9, top_k: 50}
    subtalker_sampling_params: {do_sample: true, temperature: 0.9}
    output_connectors: {to_stage_1: memory}
  - stage_id: 1
    devices: "0"
    gpu_memory_utilization: 0.3
    max_model_len: 65536
    max_num_batched_tokens: 65536
    max_num_seqs: 10
    enable_prefix_caching: false
    default_sampling_params: {max_tokens: 65536, seed: 7, temperature: 0.0}
    input_connectors: {from_stage_0: memory}
connectors:
  memory:
    name: SharedMemoryConnector
    extra:
      codec_chunk_frames: 25
      codec_left_context_frames: 72
      codec_streaming: true
      connector_get_max_wait: 300
      decode_cudagraph_capture_sizes: [25, 97]
      shm_threshold_bytes: 65536
platforms:
  npu:
    stages:
      - {stage_id: 0, enforce_eager: false}
