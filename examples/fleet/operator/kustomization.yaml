# The same on every cluster. Apply it before the cluster's own folder, which needs the CRD.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../../deploy/base
images:
  - name: registry.invalid/operator
    newName: registry.example.com/tts/operator
patches:
  - target: {kind: Deployment, name: tts-operator}
    patch: |
      - op: replace
        path: /spec/template/spec/containers/0/args/0
        value: --registry=registry.example.com/tts
