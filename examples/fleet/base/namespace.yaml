apiVersion: v1
kind: Namespace
metadata:
  name: speech
  labels:
    pod-security.kubernetes.io/enforce: restricted
