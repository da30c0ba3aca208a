kind: Recipe
name: voxcpm2
description: Clones a voice, or makes one from a description in the text. 2B, in one stage.
hubId: openbmb/VoxCPM2
licence: {name: Apache-2.0, commercialUse: allowed}
pipeline: voxcpm2
image: cuda-models
packages: [voxcpm]
platforms: [cuda]
needs: {dtypes: [bfloat16]}
trustRemoteCode: true
languages: [ar, da, de, el, en, es, fi, fr, he, hi, id, it, ja, km, ko, lo, ms, my, nl, "no", pl, pt, ru, sv, sw, th,
  tl, tr, vi, zh]
speech:
  sampleRate: 48000
  channels: 1
  # With no transcript it takes the timbre alone, as it does for a declared voice.
  reference: optional
builtInVoices: [default]
takesVoices: true
stages:
  talker:
    memory:
      share: 0.9
      weightsGiB: 5
      cacheKiBPerToken: 36
      outsideGiB: 2
      basis: 2.3B parameters, 36 layers of 2 KV heads, and upstream's reported peak of 13 GiB with this cache
    host: {cpuMillis: 4000, memoryMiB: 16384}
    settings:
      dtype: bfloat16
      max_num_seqs: 8
      max_model_len: 4096
      max_num_batched_tokens: 4096
      # The diffusion head and the vocoder allocate beside the cache, so it must not fill the fraction.
      kv_cache_memory_bytes: 6442450944
      async_scheduling: true
      enable_prefix_caching: false
      enforce_eager: true
      hf_overrides:
        voxcpm2_runtime_config:
          audio_emit_every: 1
          vae_decode_every: 3
          coalesce_audio_d2h: true
          enable_batched_cfm: true
          enable_batched_vae_decode: true
          enable_loc_dit_fused_mlp: true
          enable_loc_dit_fused_qkv: true
          enable_loc_dit_reduce_overhead_no_cg: true
          enable_loc_dit_skip_qkv_contig: true
          enable_loc_dit_zero_dt_cache: true
          enable_unified_decode_graph: true
          unified_decode_graph_max_batch_size: 8
      default_sampling_params: {temperature: 0.0, top_k: -1, top_p: 1.0, repetition_penalty: 1.0, max_tokens: 4096}
    advised: {enforce_eager: the model captures graphs of its own}
    rules:
      custom_voice_dir: {type: string}
