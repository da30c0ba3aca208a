# Split with no accelerator: a talker pod sends phonemes to two codec pods.
apiVersion: tts-operator.io/v1alpha1
kind: TTSDeployment
metadata:
  name: chorus
spec:
  model:
    variant: piper-24k-mono
  hardware: CPU
  topology: Split
  stages:
    codec: {replicas: 2}
