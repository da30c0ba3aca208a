# 48 kHz stereo. Every request carries a `ref_audio`: inline, or a URL on the domain below.
apiVersion: tts-operator.io/v1alpha1
kind: TTSDeployment
metadata:
  name: studio
spec:
  model:
    variant: moss-tts-local-v1.5
  hardware: H200
  server:
    allowedMediaDomains: [clips.example.com]
---
# Dialogue, with turns that open with [S1] and [S2], from a checkpoint that is already in the cluster.
apiVersion: tts-operator.io/v1alpha1
kind: TTSDeployment
metadata:
  name: podcast
spec:
  model:
    variant: moss-ttsd-v1.0
    source:
      persistentVolumeClaim: {claimName: models, subPath: dialogue}
  hardware: MI300X
