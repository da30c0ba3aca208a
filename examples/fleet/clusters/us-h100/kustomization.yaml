# The busiest cluster: a person approves each revision once its canary has passed.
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
        replicas: 6
        rollout: {approval: Manual, maxSurge: 2}
