kind: Recipe
name: omnivoice
description: Clones or designs a voice in over 600 languages. One diffusion stage, which cannot stream.
hubId: k2-fsa/OmniVoice
licence:
  name: CC-BY-NC
  commercialUse: forbidden
  note: Its code is under Apache-2.0, and its weights are not.
pipeline: omnivoice
platforms: [cuda]
trustRemoteCode: true
speech:
  sampleRate: 24000
  channels: 1
  reference: optional
  referenceText: true
  # The engine puts this value in the prompt as it is, and the model was trained on codes.
  languageNames: {de: de, en: en, es: es, fr: fr, it: it, ja: ja, ko: ko, pt: pt, ru: ru, zh: zh}
  # A server of diffusion stages alone ignores `stream` and has no WebSocket.
  transports: [whole]
  # The maker's own code splits longer speech, and the engine does not.
  longestSeconds: 30
takesVoices: true
stages:
  diffusion:
    id: 0
    kind: diffusion
    memory:
      share: 0.5
      weightsGiB: 4
      outsideGiB: 2
      basis: 0.6B parameters and a codec in float32, for which upstream's guide reports 3.6 GiB after single requests
    host: {cpuMillis: 4000, memoryMiB: 12288}
    settings:
      dtype: float32
      max_num_seqs: 8
      distributed_executor_backend: mp
      enforce_eager: true
      request_batch_max_wait_ms: 10
    rules:
      tensor_parallel_size: {type: integer, oneOf: [1]}
