apiVersion: v1
kind: Namespace
metadata:
  name: tts-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
