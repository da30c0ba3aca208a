# Real speech on any node, with no accelerator. Also try piper-22k-mono and piper-48k-stereo.
apiVersion: tts-operator.io/v1alpha1
kind: TTSDeployment
metadata:
  name: narrator
spec:
  model:
    variant: piper-24k-mono
  hardware: CPU
