# 48 kHz in 30 languages, from one stage. The canary listens in German.
apiVersion: tts-operator.io/v1alpha1
kind: TTSDeployment
metadata:
  name: audiobooks
spec:
  model:
    variant: voxcpm2
  hardware: L40S
  canary: {language: de}
