# Serves what easymagpie-convert.yaml has written.
apiVersion: tts-operator.io/v1alpha1
kind: TTSDeployment
metadata:
  name: magpie
spec:
  model:
    variant: easymagpie
    source:
      persistentVolumeClaim: {claimName: easymagpie, subPath: converted}
  hardware: H100
