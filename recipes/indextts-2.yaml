kind: Recipe
name: indextts-2
description: Clones a voice and controls its emotion. Audio comes once the talker has finished.
hubId: IndexTeam/IndexTTS-2
licence:
  name: bilibili Model Use License Agreement
  commercialUse: conditional
  note: Over 100 million monthly users, or RMB 1 billion of revenue, needs a further licence.
downloads:
  - {repo: facebook/w2v-bert-2.0, files: [config.json, preprocessor_config.json, model.safetensors]}
  - {repo: funasr/campplus, files: [campplus_cn_common.bin], inModelFolder: true}
  - {repo: nvidia/bigvgan_v2_22khz_80band_256x, files: [config.json, bigvgan_generator.pt]}
  - {repo: amphion/MaskGCT, files: [semantic_codec/model.safetensors]}
  - {repo: gpt2, files: [config.json, merges.txt, tokenizer.json, tokenizer_config.json, vocab.json]}
pipeline: indextts2
platforms: [cuda]
trustRemoteCode: true
languages: [en, zh]
speech:
  sampleRate: 22050
  channels: 1
  reference: required
  longestSeconds: 30
takesVoices: true
stages:
  talker:
    memory:
      share: 0.4
      weightsGiB: 2
      cacheKiBPerToken: 120
      outsideGiB: 5
      basis: 24 layers of width 1280, and the float32 encoders that it loads at the first request
    host: {cpuMillis: 4000, memoryMiB: 16384}
    settings:
      max_num_seqs: 4
      max_model_len: 2560
      max_num_batched_tokens: 512
      async_scheduling: true
      enable_prefix_caching: false
      skip_tokenizer_init: true
      tokenizer: gpt2
      default_sampling_params: {temperature: 0.8, top_k: 30, top_p: 0.8, repetition_penalty: 10.0, max_tokens: 1500}
    fixed:
      skip_tokenizer_init: &own the model has a tokenizer of its own, which vLLM cannot load
    rules: &tokenizer
      tokenizer: {type: string}
  codec:
    memory:
      share: 0.4
      weightsGiB: 3
      mostGiB: 16
      outsideGiB: 2
      basis: a flow model, BigVGAN and a semantic codec, which upstream's guide fits beside the talker in 24 GB
    host: {memoryMiB: 8192}
    settings:
      max_num_seqs: 4
      max_model_len: 32768
      max_num_batched_tokens: 8192
      async_scheduling: true
      enable_prefix_caching: false
      enforce_eager: true
      skip_tokenizer_init: true
      tokenizer: gpt2
      hf_overrides:
        diffusion_steps: 12
        s2mel_dit_bf16: true
        s2mel_dit_cuda_graph: true
        s2mel_dit_cuda_graph_max_graphs: 4
        s2mel_vocoder_bf16: true
        s2mel_vocoder_capture_sizes: [128, 256, 384, 512]
        s2mel_vocoder_compile_shapes: [256, 384, 512]
        s2mel_vocoder_cuda_graph: true
      default_sampling_params: {temperature: 0.0, max_tokens: 32767}
    fixed:
      enable_prefix_caching: the decoder has no prefix cache
      skip_tokenizer_init: *own
    rules: *tokenizer
chunks:
  unsupported: its flow model needs the codes of the whole utterance
