# The keys that vLLM-Omni 0.30 reads. `make test-upstream` holds these lists to upstream's own.
kind: Engine
name: vllm-omni
version: 0.30.0
pipelineShapes:
  - stages: [autoregressive]
    pipelines: [gepard, moss_tts_nano, voxcpm2]
  - stages: [diffusion]
    pipelines: [omnivoice]
  - stages: [generation]
    pipelines: [ming_flash_omni_tts]
  - stages: [autoregressive, diffusion]
    pipelines: [auk]
  - stages: [autoregressive, generation]
    pipelines: [arktts, audex_s2s, audex_tta, audex_tts, breeze, cosyvoice3, covo_audio, fish_qwen3_omni, glm_tts,
      higgs_audio_v2, higgs_multimodal_qwen3, indextts2, indextts2_5, mimo_audio, ming_flash_omni, ming_tts,
      ming_tts_moe, minimax_music3, moss_tts_delay, moss_tts_local, moss_tts_realtime, nemotron_labs_audex,
      personaplex, qwen3_tts, step_audio_2, voxtral_tts]
  - stages: [autoregressive, autoregressive, generation]
    pipelines: [joyai_vl_interaction, minicpmo_4_5, nemotron_labs_voicechat, nemotron_voicechat, qwen2_5_omni,
      qwen3_omni_moe]
  - stages: [autoregressive, autoregressive, autoregressive, generation]
    pipelines: [aura_omni]
  - stages: []
    pipelines: [Gr00tN1d7, audex_thinker_only, bagel, bagel_single_stage, bagel_think, cosmos3_omni_deploy,
      cosmos3_policy, dreamzero, glm_image, hunyuan_image3_ar, hunyuan_image3_dit, hunyuan_image_3_moe,
      hunyuan_video_15, lance, lingbot_world, mammoth_moda2, mammoth_moda2_ar, ming_flash_omni_image,
      ming_flash_omni_thinker_only, ming_image, minimax_h3_disaggregated, pi0, pi05, qwen2_5_omni_thinker_only,
      qwen3_omni_moe_thinker_only, step_audio_2_asr, wan2_2_ti2v]
images: [ascend-310p, ascend-910b, cuda, cuda-models, omni-cpu, rocm]
stockImages: ["vllm/vllm-omni:v0.30.0"]
pluginVariables: [VLLM_PLUGINS, PYTHONPATH]
env:
  VLLM_LOGGING_COLOR: "0"
  VLLM_NO_USAGE_STATS: "1"
  # A redirect would lead a `ref_audio` fetch past the allowed domains.
  VLLM_MEDIA_URL_ALLOW_REDIRECTS: "0"
  # A lost chunk holds its request, unseen by /health, for this long.
  VLLM_OMNI_INPUT_WAIT_TIMEOUT_S: "300"
compileCaches:
  VLLM_CACHE_ROOT: [cuda, rocm, npu, cpu]
  TORCHINDUCTOR_CACHE_DIR: [cuda, rocm, npu, cpu]
  TRITON_CACHE_DIR: [cuda, rocm, npu]
  CUDA_CACHE_PATH: [cuda]
  FLASHINFER_WORKSPACE_BASE: [cuda]
  MIOPEN_CUSTOM_CACHE_DIR: [rocm]
  MIOPEN_USER_DB_PATH: [rocm]
  ASCEND_CACHE_PATH: [npu]
alignerInHead: [piper]
withoutTranscript:
  # This task continues from the reference's words, and can run away if `ref_text` was never said.
  # This mode uses the speaker embedding alone.
  - {when: {task_type: Base}, request: {x_vector_only_mode: true}}
# Never add to this list.
firstRecipes:
  [easymagpie-lm, easymagpie, moss-soundeffect, moss-tts-local-v1.5, moss-tts-nano, moss-tts-realtime, moss-tts,
  moss-ttsd-v1.0, moss-voicegenerator, omni-piper-48k-stereo, omni-piper, piper-22k-mono, piper-24k-mono,
  piper-48k-stereo, qwen3-tts-0.6b-base, qwen3-tts-0.6b-customvoice, qwen3-tts-1.7b-base,
  qwen3-tts-1.7b-customvoice, qwen3-tts-1.7b-voicedesign]
usualStages:
  talker: {id: 0, kind: autoregressive}
  codec: {id: 1, kind: generation}
  aligner: {kind: aligner}

stageKeys:
  rules:
    active_stream_window: {type: integer, min: 0}
    additional_config: {type: map}
    allowed_local_media_path: {type: string, risk: every client can make the engine read files under it}
    async_scheduling: {type: boolean}
    attention_backend:
      {type: string, oneOf: [FLASH_ATTN, FLASHINFER, TRITON_ATTN, FLEX_ATTENTION, ROCM_ATTN, ROCM_AITER_FA]}
    block_size: {type: integer, oneOf: [16, 32, 64, 128, 256]}
    compilation_config:
      type: map
      keys:
        mode: {type: integer, min: 0, max: 3}
        cudagraph_mode: {type: string, oneOf: [NONE, PIECEWISE, FULL, FULL_DECODE_ONLY, FULL_AND_PIECEWISE]}
        cudagraph_capture_sizes: {type: list, items: {type: integer, min: 1}}
        cudagraph_num_of_warmups: {type: integer, min: 0}
        cudagraph_copy_inputs: {type: boolean}
        max_cudagraph_capture_size: {type: integer, min: 1}
    config_format: {type: string, oneOf: [auto, hf, mistral]}
    disable_custom_all_reduce: {type: boolean}
    disable_hybrid_kv_cache_manager: {type: boolean}
    distributed_executor_backend: {type: string, oneOf: [mp, uni]}
    distributed_timeout_seconds: {type: integer, min: 1}
    dtype: {type: string, oneOf: [auto, half, float16, bfloat16, float, float32]}
    enable_chunked_prefill: {type: boolean}
    enable_flashinfer_autotune: {type: boolean}
    enable_prefix_caching: {type: boolean}
    enforce_eager: {type: boolean}
    env: {type: map, items: {type: string}}
    generation_config: {type: string, oneOf: [auto, vllm]}
    gpu_memory_utilization: {type: number, above: 0, max: 1}
    hf_overrides: {type: map}
    ignore_patterns: {type: list, items: {type: string}}
    kv_cache_dtype: {type: string, oneOf: [auto, float16, bfloat16, fp8, fp8_e4m3, fp8_e5m2]}
    kv_cache_memory_bytes: {type: integer, min: 1}
    load_format: {type: string, oneOf: [auto, hf, safetensors, pt, fastsafetensors, runai_streamer, mistral]}
    long_prefill_token_threshold: {type: integer, min: 0}
    mamba_cache_dtype: {type: string, oneOf: [auto, float32, float16, bfloat16]}
    mamba_ssm_cache_dtype: {type: string, oneOf: [auto, float32, float16, bfloat16]}
    max_cudagraph_capture_size: {type: integer, min: 1}
    max_model_len: {type: integer, min: 1, max: 16777216}
    max_num_batched_tokens: {type: integer, min: 1}
    max_num_seqs: {type: integer, min: 1, max: 4096}
    mm_processor_cache_gb: {type: number, min: 0}
    mm_processor_kwargs: {type: map}
    model_loader_extra_config: {type: map}
    num_gpu_blocks_override: {type: integer, min: 1, risk: it replaces the cache size that the memory check assumes}
    override_generation_config: {type: map}
    pipeline_parallel_size: {type: integer, min: 1, max: 8}
    prefix_caching_hash_algo: {type: string, oneOf: [sha256, sha256_cbor, xxhash, xxhash_cbor]}
    quantization: {type: string}
    safetensors_load_strategy: {type: string, oneOf: [lazy, eager, prefetch]}
    scheduler_reserve_full_isl: {type: boolean}
    scheduling_policy: {type: string, oneOf: [fcfs, priority]}
    seed: {type: integer, min: 0, max: 4294967295}
    skip_mm_profiling: {type: boolean}
    skip_tokenizer_init: {type: boolean}
    stream_interval: {type: integer, min: 1}
    tensor_parallel_size: {type: integer, oneOf: [1, 2, 4, 8]}
    tokenizer_mode: {type: string, oneOf: [auto, hf, slow, mistral]}
    trust_remote_code: {type: boolean}
    use_tqdm_on_load: {type: boolean}
  managed:
    allowed_media_domains: use spec.server.allowedMediaDomains
    async_chunk: use spec.asyncChunk
    code_revision: use spec.model.source.hub.revision
    default_sampling_params: use the stage's samplingParams
    devices: use the stage's device
    download_dir: use spec.cache
    engine_args: write its keys directly in engineArgs
    engine_extras: write its keys directly in engineArgs
    hf_token: use spec.model.source.hub.tokenSecretRef
    input_connectors: use spec.connectors
    model: use spec.model.source
    num_gpus: use tensor_parallel_size
    num_replicas: use the stage's replicas
    output_connectors: use spec.connectors
    parallel_config: write tensor_parallel_size and its like directly in engineArgs
    revision: use spec.model.source.hub.revision
    runtime: use the stage's device and replicas
    served_model_name: use spec.server.modelName
    stage_id: remove it
    supports_native_mrv2_data_plane: use spec.modelRunner
    tokenizer_revision: use spec.model.source.hub.revision
    use_v2_model_runner: use spec.modelRunner
  unchecked:
    - cause: it spreads a stage over processes or hosts that the pod does not have
      keys: [cp_kv_cache_interleave_size, cpu_distributed_timeout_seconds, data_parallel_address,
        data_parallel_backend, data_parallel_external_lb, data_parallel_hybrid_lb, data_parallel_rank,
        data_parallel_rpc_port, data_parallel_size, data_parallel_size_local, dcp_comm_backend,
        dcp_kv_cache_interleave_size, dcp_q_replicate, decode_context_parallel_size,
        disable_nccl_for_dp_synchronization, dp_sync_interval, enable_fault_tolerance, fault_tolerance_config,
        kv_transfer_config, master_addr, master_port, nnodes, node_rank, omni_kv_config,
        prefill_context_parallel_size, prefill_schedule_interval, ray_workers_use_nsight]
    - cause: it acts only on mixture-of-experts models
      keys: [all2all_backend, dbo_decode_token_threshold, dbo_prefill_token_threshold, elastic_ep_max_dp_size,
        enable_dbo, enable_elastic_ep, enable_ep_weight_filter, enable_eplb, enable_expert_parallel, eplb_config,
        expert_placement_strategy, moe_backend, ubatch_size]
    - cause: this stage of this model does not read it
      keys: [codec_frame_rate_hz, custom_voice_dir, disable_autocast, enable_broadcast_weight_load,
        enable_multithread_weight_load, num_weight_load_threads, silence_ban_frames, subtalker_sampling_params,
        task_type]
    - cause: it replaces a part of the model's pipeline
      keys: [enable_prompt_embeds, final_output, has_sampling_extra_args, hf_config_path, logits_processors,
        model_arch, model_subdir, pooling_output_decoder, runner, tokenizer, tokenizer_subdir, worker_cls,
        worker_extension_cls]
    - cause: a bad value of it shows only once the engine has its accelerator
      keys: [attention_config, disable_chunked_mm_input, enable_batch_sharded_sampling,
        enable_mamba_fine_grained_prefix_cache, enable_sleep_mode, interleave_mm_strings,
        kv_cache_dtype_skip_layers, kv_offloading_backend, kv_offloading_size, kv_sharing_fast_prefill,
        limit_mm_per_prompt, log_level, log_stats, logprobs_mode, mamba_block_size, mamba_cache_mode, max_logprobs,
        max_num_queued_reqs, max_num_queued_tokens, max_num_scheduled_tokens, max_parallel_loading_workers,
        media_io_kwargs, mm_processor_cache_type, numa_bind, numa_bind_cpus, numa_bind_nodes,
        prefix_cache_retention_interval, prefix_match_unit, profiler_config, pt_load_map_location,
        quantization_config, replayssm_buffer_len, safetensors_prefetch_block_size,
        safetensors_prefetch_num_threads, use_replayssm, watermark]

diffusionKeys:
  lacks: [block_size, disable_custom_all_reduce, distributed_timeout_seconds, ignore_patterns, kv_cache_dtype,
    long_prefill_token_threshold, mamba_cache_dtype, model_loader_extra_config, num_gpu_blocks_override,
    prefix_caching_hash_algo, safetensors_load_strategy, scheduler_reserve_full_isl, scheduling_policy,
    stream_interval, use_tqdm_on_load]
  sampling:
    rules:
      extra_args: {type: map}
      guidance_scale: {type: number, min: 0}
      num_inference_steps: {type: integer, min: 1}
      seed: {type: integer, min: 0}
  adds:
    rules:
      request_batch_max_wait_ms: {type: number, min: 0}
      step_execution: {type: boolean}
    unchecked:
      - cause: no speech model is known to work with it
        keys: [VSA_sparsity, allgather_degree, boundary_ratio, cache_backend, cache_config, cache_strategy,
          cfg_parallel_size, custom_pipeline_args, diffusers_call_kwargs, diffusers_load_kwargs,
          diffusers_pipeline_cls, diffusion_attention_config, diffusion_compile_dynamic,
          diffusion_compile_granularity, diffusion_kv_cache_dtype, diffusion_kv_cache_skip_layer_indices,
          diffusion_kv_cache_skip_layers, diffusion_kv_cache_skip_step_indices, diffusion_kv_cache_skip_steps,
          diffusion_kv_max_rows_per_request, diffusion_kv_mode, diffusion_load_format, diffusion_model_runner_cls,
          diffusion_offload_config, dist_timeout, dlo_host_registration_limit_gib, dlo_resident_layers,
          dlo_use_allgather, enable_cache_dit_summary, enable_cpu_offload, enable_diffusion_pipeline_profiler,
          enable_distributed_layerwise_offload, enable_layerwise_offload, enable_prompt_embed_cache,
          enable_session_state_manager, enable_stage_verification, engine_backend, extras, fa_deterministic,
          flow_shift, force_cutlass_fp8, host, host_weight_runtime_mode, host_weight_runtime_root,
          hsdp_replicate_size, hsdp_shard_size, lora_backend, lora_path, lora_scale, mask_sp_padding,
          mask_strategy_file_path, max_cpu_loras, max_multimodal_image_inputs, moba_config_path, model_class_name,
          model_config, model_loaded, model_paths, nccl_port, output_type, override_transformer_cls_name,
          pin_cpu_memory, port, prompt_embed_cache_size, prompt_file_path, quantization_config_is_auto_detected,
          ring_degree, scheduler_port, sequence_parallel_size, skip_time_steps, stage_input_payload_keys,
          stage_output_payload_keys, streaming_output, supports_mixed_reference_inputs, supports_multimodal_inputs,
          text_encoder_tp_size, tf_model_config, ulysses_a2a_permute, ulysses_degree, ulysses_mode, use_hsdp,
          vae_fast_path, vae_parallel_mode, vae_patch_parallel_size, vae_use_slicing, vae_use_tiling,
          video_output_transport]

samplingKeys:
  rules:
    extra_args: {type: map}
    frequency_penalty: {type: number, min: -2, max: 2}
    ignore_eos: {type: boolean, risk: with true every request runs on to max_tokens}
    max_tokens: {type: integer, min: 1}
    min_p: {type: number, min: 0, max: 1}
    min_tokens: {type: integer, min: 0}
    presence_penalty: {type: number, min: -2, max: 2}
    repetition_penalty: {type: number, above: 0}
    seed: {type: integer, min: 0, risk: a default seed makes the engine sample each request apart and costs throughput}
    stop_token_ids: {type: list, items: {type: integer, min: 0}}
    temperature: {type: number, min: 0, max: 2}
    top_k: {type: integer, min: -1}
    top_p: {type: number, above: 0, max: 1}
  managed:
    detokenize: remove it, as the pipeline replaces it
    output_kind: remove it, as the server sets it for each request
  unchecked:
    - cause: it shapes text output, and this stage gives none
      keys: [allowed_token_ids, bad_words, flat_logprobs, include_stop_str_in_output, logit_bias,
        logprob_token_ids, logprobs, "n", output_text_buffer_length, prompt_logprobs, repetition_detection,
        routed_experts_prompt_start, skip_clone, skip_reading_prefix_cache, skip_special_tokens,
        spaces_between_special_tokens, stop, stream_interval, structured_outputs, thinking_token_budget,
        trace_decode_token_ids, watermarking]

# Keys of any connector's `extra`. Each recipe adds its model's chunk settings.
connectorKeys:
  rules:
    delivery_timeout_s: {type: number, above: 0}
  managed:
    role: remove it, as the engine sets it for each stage
    stage_id: remove it, as the engine sets it for each stage
  dead: [codec_streaming, connector_get_max_wait, connector_get_max_wait_first_chunk, connector_get_sleep_s,
    shm_threshold_bytes]

connectors:
  SharedMemory:
    className: SharedMemoryConnector
    reach: pod
    platforms: [cuda, rocm, npu, cpu]
  Nixl:
    className: NixlConnector
    reach: peer
    platforms: [cuda, rocm, cpu]
    keys:
      rules:
        zmq_port: &port {type: integer, min: 1024, max: 65535}
        backends: {type: list, items: {type: string, oneOf: [UCX, LIBFABRIC, Mooncake, UCCL]}}
        handshake_max_wait_s: &seconds {type: number, above: 0}
        handshake_retry_s: *seconds
        handshake_timeout_ms: &count {type: integer, min: 1}
        lease_seconds: *seconds
        memory_type: {type: string, oneOf: [DRAM, VRAM]}
        metadata_query_timeout_ms: *count
        num_threads: *count
        poll_interval_s: *seconds
        receive_device: &device {type: string, oneOf: [cpu, cuda]}
        transfer_timeout_s: *seconds
      managed:
        <<: &peer
          host: &own remove it, as each pod uses its own address
          sender_host: remove it, as the talker's address is found at run time
          sender_zmq_port: use zmq_port
        agent_name: remove it, as each process needs a name of its own
  MooncakeTransferEngine:
    className: MooncakeTransferEngineConnector
    reach: peer
    platforms: [cuda, rocm, cpu]
    # A pod has RDMA only if it asks for it.
    defaults: {protocol: tcp}
    upstreamDefaults: {protocol: rdma}
    rdmaWhen: {protocol: rdma}
    dataPorts: [15000, 17000]
    keys:
      rules:
        zmq_port: *port
        buffer_ttl_seconds: *seconds
        device_name: {type: string}
        memory_pool_device: *device
        memory_pool_size: &bytes {type: integer, min: 1048576}
        protocol: {type: string, oneOf: [tcp, rdma]}
      managed: *peer
  Mori:
    className: MoriTransferEngineConnector
    reach: peer
    platforms: [rocm]
    defaults: {backend_type: rdma}
    rdmaWhen: {backend_type: rdma}
    onePodWhen: {backend_type: xgmi}
    needsWhenInOnePod: {memory_pool_device: cuda}
    keys:
      rules:
        zmq_port: *port
        backend_type: {type: string, oneOf: [rdma, xgmi]}
        device_name: {type: string}
        memory_pool_device: *device
        memory_pool_size: *bytes
        num_worker_threads: *count
        post_batch_size: {type: integer, min: -1}
        qp_per_transfer: *count
        xgmi_num_events: *count
        xgmi_num_streams: *count
      managed: *peer
  YuanrongTransferEngine:
    className: YuanrongTransferEngineConnector
    reach: peer
    platforms: [npu]
    defaults: {rpc_port: auto}
    keys:
      rules:
        zmq_port: *port
        device_name: {type: string}
        memory_pool_device: {type: string, oneOf: [npu]}
        memory_pool_size: *bytes
        protocol: {type: string, oneOf: [ascend, hccl, npu]}
      managed:
        <<: *peer
        rpc_port: remove it, as each process takes a free port
  MooncakeStore:
    className: MooncakeStoreConnector
    aliases: [MooncakeConnector]
    reach: store
    platforms: [cuda, rocm, npu, cpu]
    required:
      master: mooncake-master:50051
      metadata_server: http://mooncake-master:8080/metadata
    rdmaWhen: {proto: rdma}
    risk: a read that misses blocks all of a codec's requests for about a second, and keys are never deleted
    keys:
      rules:
        master: {type: address}
        metadata_server: {type: address}
        localbuf: *bytes
        proto: {type: string, oneOf: [tcp, rdma]}
        rdma: {type: string}
        segment: *bytes
      managed: {host: *own}
  Yuanrong:
    className: YuanrongConnector
    reach: store
    platforms: [cuda, npu]
    required: {host: datasystem-worker}
    keys:
      rules:
        host: {type: address}
        port: {type: integer, min: 1, max: 65535}
        get_sub_timeout_ms: {type: integer, min: 0}
