kind: Recipe
name: higgs-audio-v2
description: Clones a voice from a clip and its transcript. Audio comes once the talker has finished.
hubId: bosonai/higgs-audio-v2-generation-3B-base
licence:
  name: Boson Higgs Audio 2 Community License
  commercialUse: conditional
  note: It follows Llama 3's terms, and a product with over 100,000 users needs a further licence.
downloads:
  - bosonai/higgs-audio-v2-tokenizer
  # The engine encodes references with this copy of the same codec.
  - {repo: k2-fsa/OmniVoice, files: [audio_tokenizer/*]}
pipeline: higgs_audio_v2
platforms: [cuda]
trustRemoteCode: true
serverGiB: 2
speech:
  sampleRate: 24000
  channels: 1
  reference: optional
  referenceText: true
  longestSeconds: 40
takesVoices: true
needsTranscript: true
stages:
  talker:
    memory:
      share: 0.6
      weightsGiB: 11
      cacheKiBPerToken: 112
      basis: Llama-3.2-3B with a second MLP in each layer, about 5.8B parameters
    host: {cpuMillis: 4000, memoryMiB: 20480}
    settings:
      max_num_seqs: 4
      max_model_len: 4096
      max_num_batched_tokens: 2048
      async_scheduling: false
      enable_prefix_caching: false
      enforce_eager: true
      # Greedy sampling gets stuck on one code.
      default_sampling_params: {temperature: 1.0, top_k: 50, top_p: 0.95, repetition_penalty: 1.0, max_tokens: 1024}
    advised: {enforce_eager: upstream has not captured this talker in a graph}
  codec:
    memory: {share: 0.25, weightsGiB: 1, outsideGiB: 2, basis: the decoder of a 0.2B codec and whole utterances}
    settings:
      max_num_seqs: 4
      max_model_len: 65536
      max_num_batched_tokens: 65536
      async_scheduling: false
      enable_prefix_caching: false
      enforce_eager: true
      default_sampling_params: {temperature: 0.0, top_k: -1, top_p: 1.0, repetition_penalty: 1.0, max_tokens: 65536}
    fixed: {enable_prefix_caching: the decoder has no prefix cache}
chunks:
  unsupported: the engine undoes the delay between its codebooks only for a whole utterance
  cost: {tokensPerFrame: 8}
  rules:
    codec_chunk_frames: {type: integer, min: 1}
    codec_left_context_frames: {type: integer, min: 0}
