kind: Recipe
name: ming-flash-omni-tts
description: The talker of Ming-flash-omni 2.0 alone. Follows instructions, one request at a time, and cannot clone.
# A third party's copy, which is the one that upstream serves.
hubId: Jonathan1909/Ming-flash-omni-2.0
licence: {name: unknown, commercialUse: unknown}
# The rest of the repository is a thinker of 100B parameters.
files: ["talker/*", "*.json", "*.py"]
loadsFromFolder: true
pipeline: ming_flash_omni_tts
platforms: [cuda]
needs: {dtypes: [bfloat16]}
trustRemoteCode: true
languages: [en, zh]
speech:
  sampleRate: 44100
  channels: 1
stages:
  talker:
    # It splits the text, speaks each part and decodes them all in one step of the engine.
    kind: generation
    memory: {share: 0.8, weightsGiB: 4, outsideGiB: 2, basis: the same parts as both stages of ming-omni-tts-0.5b}
    host: {cpuMillis: 4000, memoryMiB: 12288}
    settings:
      max_num_seqs: 1
      max_num_batched_tokens: 100000
      enable_prefix_caching: false
      enforce_eager: true
      default_sampling_params: {temperature: 0.0, max_tokens: 1}
    fixed: {max_num_seqs: the model answers only the first request of a batch}
