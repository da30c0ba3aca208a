kind: Recipe
name: moss-tts-realtime
extends: moss-tts
description: Clones a voice and streams as it goes. 1.7B.
hubId: OpenMOSS-Team/MOSS-TTS-Realtime
pipeline: moss_tts_realtime
env: null
stages:
  talker:
    memory: {weightsGiB: 5, cacheKiBPerToken: 112, basis: Qwen3-1.7B and its audio heads}
    host: {memoryMiB: 16384}
    settings:
      max_num_seqs: 8
      default_sampling_params: {temperature: 1.0, top_k: 50, top_p: 0.95, repetition_penalty: 1.1, stop_token_ids: null}
  codec:
    memory:
      peakGiB: 11
      peakMiBPerSequence: 128
      basis: the codec's size, and for each stream the figure of MOSS-TTS Local's codec
    # Upstream's 1 would stream to one caller at a time.
    settings: {max_num_seqs: 8, max_model_len: 65536, max_num_batched_tokens: 65536}
chunks:
  settings: {codec_chunk_frames: 15}
  slotForEachStream: true
  cost: {tokensPerFrame: 16, frames: {codec_chunk_frames: 15}}
