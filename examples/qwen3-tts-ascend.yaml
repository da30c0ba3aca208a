# Every stage runs in float16 on the v1 runner. This card is slow, so it gets longer to start.
apiVersion: tts-operator.io/v1alpha1
kind: TTSDeployment
metadata:
  name: edge
spec:
  model:
    variant: qwen3-tts-0.6b-customvoice
  hardware: Ascend310P
  canary:
    concurrency: 4
  rollout:
    startupTimeout: 40m
