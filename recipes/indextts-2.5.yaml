kind: Recipe
name: indextts-2.5
extends: indextts-2
description: Clones a voice and controls its emotion and speed. Audio comes once the talker has finished.
hubId: IndexTeam/IndexTTS-2.5
# The repository has no config.json, which the engine accepts only of a folder.
loadsFromFolder: true
downloads:
  - {repo: facebook/w2v-bert-2.0, files: [config.json, preprocessor_config.json, model.safetensors]}
  - {repo: funasr/campplus, files: [campplus_cn_common.bin], inModelFolder: true}
  - {repo: nvidia/bigvgan_v2_22khz_80band_256x, files: [config.json, bigvgan_generator.pt]}
pipeline: indextts2_5
image: cuda-models
packages: [fugashi, unidic-lite, wetextprocessing]
# WeTextProcessing has no build for Arm, and the engine cannot do without it here.
needs: {processor: amd64}
languages: [ar, en, es, ja, yue, zh]
speech:
  # The adapter ignores `language`, and takes a text for Chinese unless it is told otherwise here.
  request: {extra_params: {lang: en}}
  languageField: extra_params.lang
  languageNames: {ar: ar, en: en, es: es, ja: ja, yue: yue, zh: zh}
  # A WebSocket session has no `extra_params`.
  transports: [whole, stream, sse]
  # The maker's own code splits a text every 120 tokens, and the engine does not.
  longestSeconds: 30
stages:
  talker:
    settings:
      max_num_batched_tokens: 2560
      attention_backend: TRITON_ATTN
      enable_chunked_prefill: false
      tokenizer: null
      hf_overrides: {use_gpt_latent: false}
    advised: {attention_backend: FlashInfer gives this model other logits than its maker's code does}
  codec:
    settings:
      tokenizer: null
      hf_overrides:
        diffusion_steps: 25
        inference_cfg_rate: 0.7
        s2mel_cfm_batch_size: 4
        s2mel_dit_cuda_graph: false
        s2mel_dit_cuda_graph_max_graphs: null
        s2mel_dit_torch_compile: true
        s2mel_dit_torch_compile_mode: default
        s2mel_vocoder_bf16: null
        s2mel_vocoder_capture_sizes: null
        s2mel_vocoder_compile_shapes: null
        s2mel_vocoder_cuda_graph: null
        s2mel_vocoder_torch_compile: false
        use_gpt_latent: false
