# One address for two models: http://speech:8000/v1. An application written for OpenAI's tts-1 and alloy works unchanged.
#   kubectl create secret generic support-keys --from-literal=first="$(openssl rand -hex 24)"
apiVersion: tts-operator.io/v1alpha1
kind: TTSGateway
metadata:
  name: speech
spec:
  selector:
    matchLabels: {gateway: speech}
  aliases:
    models: {tts-1: reader, tts-1-hd: reader-stereo}
    voices: {alloy: ljspeech}
  clients:
    - name: support
      keysSecretRef: {name: support-keys}
      maxConcurrency: 6
      charactersPerMinute: 60000
---
apiVersion: tts-operator.io/v1alpha1
kind: TTSDeployment
metadata:
  name: reader
  labels: {gateway: speech}
spec:
  model: {variant: piper-24k-mono}
  hardware: CPU
  replicas: 2
  server: {maxConcurrency: 4}
---
apiVersion: tts-operator.io/v1alpha1
kind: TTSDeployment
metadata:
  name: reader-stereo
  labels: {gateway: speech}
spec:
  model: {variant: piper-48k-stereo}
  hardware: CPU
  server: {maxConcurrency: 2}
