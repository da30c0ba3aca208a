# Built-in voices on one H100 a replica, with word timestamps.
apiVersion: tts-operator.io/v1alpha1
kind: TTSDeployment
metadata:
  name: captions
spec:
  model:
    variant: qwen3-tts-1.7b-customvoice
  hardware: H100
  replicas: 2
  stages:
    aligner: {}
