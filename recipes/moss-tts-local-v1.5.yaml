kind: Recipe
name: moss-tts-local-v1.5
extends: moss-tts-v1.5
description: Clones a voice and streams in stereo.
hubId: OpenMOSS-Team/MOSS-TTS-Local-Transformer-v1.5
downloads: [OpenMOSS-Team/MOSS-Audio-Tokenizer-v2]
pipeline: moss_tts_local
platforms: [cuda, rocm, npu]
# Its codec is written for this type alone.
needs: {dtypes: [bfloat16]}
env: null
serverGiB: 8
speech:
  sampleRate: 48000
  channels: 2
stages:
  talker:
    memory: {weightsGiB: 10, basis: Qwen3-4B and a depth transformer}
    settings:
      max_num_seqs: 64
      max_num_batched_tokens: 65536
      default_sampling_params: {stop_token_ids: null}
  codec:
    memory:
      share: 0.3
      weightsGiB: 8
      peakGiB: 8
      peakMiBPerSequence: 128
      basis: the codec's size, and the decoder state of upstream's profile for 256 streams, which needs over 80 GiB
    settings:
      max_num_seqs: 64
      max_model_len: 65536
      max_num_batched_tokens: 65536
      enforce_eager: false
      enable_flashinfer_autotune: null
      compilation_config: {cudagraph_capture_sizes: [1, 2, 4, 8, 16, 32, 64], cudagraph_num_of_warmups: 1}
    per:
      cuda: null
      npu:
        settings:
          compilation_config: {cudagraph_mode: PIECEWISE}
chunks:
  settings: {codec_chunk_frames: 15, initial_codec_chunk_frames: 1}
  slotForEachStream: true
  # MOSS has no ramp. With five frames first, the gap stays under 250 ms up to a real-time factor of 0.5.
  gapless:
    settings: {initial_codec_chunk_frames: 5}
    tunedFor: {codec_chunk_frames: 15, initial_codec_chunk_frames: 1}
  cost: {tokensPerFrame: 12, frames: {codec_chunk_frames: 15}}
