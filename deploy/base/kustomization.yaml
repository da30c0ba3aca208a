# The operator without Helm. An overlay must name the registry: see examples/fleet/operator.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../crds
  - namespace.yaml
  - operator.yaml
patches:
  # Pruning a CRD would delete every resource of its kind, and stop all serving.
  - target: {kind: CustomResourceDefinition}
    patch: |
      kind: CustomResourceDefinition
      metadata:
        name: any
        annotations:
          argocd.argoproj.io/sync-options: Delete=false,Prune=false
          kustomize.toolkit.fluxcd.io/prune: disabled
