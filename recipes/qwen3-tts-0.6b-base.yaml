kind: Recipe
name: qwen3-tts-0.6b-base
extends: qwen3-tts-1.7b-base
hubId: Qwen/Qwen3-TTS-12Hz-0.6B-Base
stages:
  talker:
    memory: {weightsGiB: 2, basis: 0.6B parameters in 28 layers of 8 KV heads}
