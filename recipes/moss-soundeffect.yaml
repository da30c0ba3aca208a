kind: Recipe
name: moss-soundeffect
extends: moss-tts
description: Sound from a description, judged on its signal alone. Audio comes once the talker has finished.
hubId: OpenMOSS-Team/MOSS-SoundEffect
languages: null
speech:
  kind: sound
  textField: ambient_sound
  request: {input: "", duration_seconds: 4}
  reference: never
  # A WebSocket session has no field for the description.
  transports: [whole, stream, sse]
takesVoices: false
stages:
  talker:
    settings:
      default_sampling_params: {temperature: 1.0, top_k: 50, top_p: 0.95, stop_token_ids: null}
chunks:
  cost: {tokensPerFrame: 16}
