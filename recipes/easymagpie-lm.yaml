kind: Recipe
name: easymagpie-lm
extends: easymagpie
description: EasyMagpie's talker alone. It gives acoustic codes and no waveform.
pipeline: easymagpie_lm
unservable: >-
  with no codec it answers with acoustic codes in place of audio, so no canary could pass;
  the plugin offers it for benchmarks through its Python API
stages: {codec: null}
chunks: null
