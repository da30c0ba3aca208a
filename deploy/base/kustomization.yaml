# The operator without Helm. An overlay must name the registry: see examples/fleet/operator.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../crds
  - namespace.yaml
  - operator.yaml
patches:
  # Pruning the CRD would delete every TTSDeployment, and stop all serving.
  - target: {kind: CustomResourceDefinition}
    patch: |
      kind: CustomResourceDefinition
      metadata:
        name: ttsdeployments.tts-operator.io
        annotations:
          argocd.argoproj.io/sync-options: Delete=false,Prune=false
          kustomize.toolkit.fluxcd.io/prune: disabled
