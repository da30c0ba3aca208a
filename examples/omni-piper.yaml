# The real vLLM-Omni on any x86-64 node, with no accelerator. Also try omni-piper-48k-stereo.
apiVersion: tts-operator.io/v1alpha1
kind: TTSDeployment
metadata:
  name: narrator
spec:
  model:
    variant: omni-piper
  hardware: CPU
