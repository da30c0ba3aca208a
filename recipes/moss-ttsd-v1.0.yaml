kind: Recipe
name: moss-ttsd-v1.0
extends: moss-tts
description: Dialogue between cloned voices. 8B; audio comes once the talker has finished.
hubId: OpenMOSS-Team/MOSS-TTSD-v1.0
speech:
  kind: dialogue
  turnTags: ["[S1]", "[S2]"]
stages:
  talker:
    settings:
      default_sampling_params: {stop_token_ids: null}
chunks:
  cost: {tokensPerFrame: 16}
