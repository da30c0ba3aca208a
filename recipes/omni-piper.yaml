kind: Recipe
name: omni-piper
extends: qwen3-tts-1.7b-base
description: The real engine's Qwen3-TTS pipeline on a CPU, with Piper in place of the weights.
hubId: null
licence:
  name: GPL-3.0
  commercialUse: allowed
  note: That is Piper's. Its two voices were trained on recordings in the public domain.
languages: null
builtInPath: /opt/models/qwen3-tts
alignerModel: /opt/models/aligner
platforms: [cpu]
image: omni-cpu
sharedMemoryMiB: 64
speech:
  request: null
  reference: optional
builtInVoices: [ljspeech, john]
stages:
  talker:
    host: {cpuMillis: 200, memoryMiB: 1536, memoryLimitMiB: 4096}
    # Its tokens are bytes, so a text takes four times as many.
    settings: {dtype: float32, max_model_len: 8192}
  codec:
    host: {cpuMillis: 200, memoryMiB: 1024, memoryLimitMiB: 4096}
    settings: {dtype: float32}
  aligner:
    host: {cpuMillis: 100, memoryMiB: 768, memoryLimitMiB: 2048}
    settings: {dtype: float32}
