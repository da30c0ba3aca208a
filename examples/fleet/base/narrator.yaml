# What every cluster serves. Clients use the same URL and model name wherever they are.
apiVersion: tts-operator.io/v1alpha1
kind: TTSDeployment
metadata:
  name: narrator
spec:
  model:
    variant: qwen3-tts-1.7b-customvoice
  hardware: H100
  replicas: 2
  server:
    modelName: narrator
  canary:
    interval: 30m
