kind: Recipe
name: moss-voicegenerator
extends: moss-tts
description: Makes a voice from a description. 1.7B; audio comes once the talker has finished.
hubId: OpenMOSS-Team/MOSS-VoiceGenerator
languages: null
speech:
  request: {instructions: A calm adult voice that speaks clearly at an even pace.}
  reference: never
takesVoices: false
stages:
  talker:
    memory: {weightsGiB: 5, cacheKiBPerToken: 112, basis: Qwen3-1.7B and its audio heads}
    host: {memoryMiB: 16384}
    settings:
      max_num_seqs: 8
      enforce_eager: true
      default_sampling_params: {temperature: 1.0, top_k: 50, top_p: 0.95, stop_token_ids: null}
chunks:
  cost: {tokensPerFrame: 16}
