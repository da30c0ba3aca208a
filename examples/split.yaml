# Each replica is a talker pod on an H200 and two codec pods on H100s.
apiVersion: tts-operator.io/v1alpha1
kind: TTSDeployment
metadata:
  name: split
spec:
  model:
    variant: qwen3-tts-1.7b-customvoice
  hardware: H200
  topology: Split
  stages:
    codec: {hardware: H100, replicas: 2}
  # Without this, the same connector runs over TCP.
  connectors:
    - from: talker
      to: codec
      type: Nixl
      resources: {rdma/hca: 1}
