# Only the card differs. The recipe supplies the image, the resource name and ROCm's settings.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
patches:
  - patch: |
      apiVersion: tts-operator.io/v1alpha1
      kind: TTSDeployment
      metadata: {name: narrator}
      spec:
        hardware: MI300X
