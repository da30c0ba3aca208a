kind: Recipe
name: piper-22k-mono
extends: piper-24k-mono
description: Piper on a CPU, at the voices' own rate.
speech: {sampleRate: 22050}
stages:
  codec:
    settings:
      hf_overrides: {sample_rate: 22050}
