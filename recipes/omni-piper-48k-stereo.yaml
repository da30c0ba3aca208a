kind: Recipe
name: omni-piper-48k-stereo
extends: moss-tts-local-v1.5
description: The real engine's MOSS-TTS Local pipeline on a CPU, with Piper in place of the weights.
hubId: null
downloads: []
licence:
  name: GPL-3.0
  commercialUse: allowed
  note: That is Piper's. Its two voices were trained on recordings in the public domain.
languages: null
builtInPath: /opt/models/moss-tts-local
platforms: [cpu]
needs: null
image: omni-cpu
sharedMemoryMiB: 64
stages:
  talker:
    host: {cpuMillis: 200, memoryMiB: 1536, memoryLimitMiB: 4096}
    settings:
      dtype: float32
      # Its tokens are bytes, so a text takes four times as many.
      max_model_len: 8192
      # Sorting this vocabulary at each step would cost a CPU more than the speech does.
      default_sampling_params: {temperature: 0.0, top_k: null, top_p: null}
  codec:
    host: {cpuMillis: 200, memoryMiB: 1024, memoryLimitMiB: 4096}
    settings: {dtype: float32}
