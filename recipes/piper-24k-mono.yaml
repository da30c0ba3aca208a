kind: Recipe
name: piper-24k-mono
description: Piper on a CPU, in the audio format of most accelerator models.
licence:
  name: GPL-3.0
  commercialUse: allowed
  note: That is Piper's. Its two voices were trained on recordings in the public domain.
pipeline: piper
platforms: [cpu]
image: cpu
builtInPath: /opt/voices
alignerModel: piper
connectors: [SharedMemory, Nixl]
sharedMemoryMiB: 64
speech:
  sampleRate: 24000
  channels: 1
  request: {voice: ljspeech}
  reference: optional
builtInVoices: [ljspeech, john]
takesVoices: true
stages:
  talker:
    host: {cpuMillis: 50, memoryMiB: 150, memoryLimitMiB: 1024}
    settings: {max_num_seqs: 16}
  codec:
    host: {cpuMillis: 50, memoryMiB: 250, memoryLimitMiB: 2048}
    settings:
      max_num_seqs: 16
      hf_overrides: {sample_rate: 24000, channels: 1}
    fixed: {hf_overrides: it sets the audio format that clients and the canary expect}
  aligner:
    host: {cpuMillis: 0, memoryMiB: 0}
chunks:
  settings: {codec_chunk_frames: 25}
  rules:
    codec_chunk_frames: {type: integer, min: 1}
