kind: Recipe
name: qwen3-tts-1.7b-customvoice
extends: qwen3-tts-1.7b-base
description: Nine built-in voices.
hubId: Qwen/Qwen3-TTS-12Hz-1.7B-CustomVoice
speech:
  request: {task_type: CustomVoice, voice: ryan}
  reference: never
  referenceText: false
builtInVoices: [aiden, dylan, eric, ono_anna, ryan, serena, sohee, uncle_fu, vivian]
# A cloned voice has the wrong size for this checkpoint and has crashed it.
takesVoices: false
