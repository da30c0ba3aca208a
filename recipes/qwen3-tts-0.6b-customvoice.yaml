kind: Recipe
name: qwen3-tts-0.6b-customvoice
extends: qwen3-tts-1.7b-customvoice
hubId: Qwen/Qwen3-TTS-12Hz-0.6B-CustomVoice
stages:
  talker:
    memory: {weightsGiB: 2, basis: 0.6B parameters in 28 layers of 8 KV heads}
