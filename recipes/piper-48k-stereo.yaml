kind: Recipe
name: piper-48k-stereo
extends: piper-24k-mono
description: Piper on a CPU, in stereo.
speech: {sampleRate: 48000, channels: 2}
stages:
  codec:
    settings:
      hf_overrides: {sample_rate: 48000, channels: 2}
