kind: Recipe
name: qwen3-tts-1.7b-voicedesign
extends: qwen3-tts-1.7b-base
description: Makes a voice from a description.
hubId: Qwen/Qwen3-TTS-12Hz-1.7B-VoiceDesign
speech:
  request: {task_type: VoiceDesign, instructions: A calm adult voice that speaks clearly at an even pace.}
  reference: never
  referenceText: false
takesVoices: false
