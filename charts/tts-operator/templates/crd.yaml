{{- /* A template, since Helm never upgrades what is under crds/. Deleting the CRD would delete every
TTSDeployment and stop all serving, so Helm, Argo CD and Flux are each told to keep it. */ -}}
{{- if .Values.crds.install }}
{{- $crd := .Files.Get "files/ttsdeployments.yaml" | fromYaml }}
{{- $keep := dict
  "helm.sh/resource-policy" "keep"
  "argocd.argoproj.io/sync-options" "Delete=false,Prune=false"
  "kustomize.toolkit.fluxcd.io/prune" "disabled" }}
{{- merge $crd (dict "metadata" (dict "annotations" $keep)) | toYaml }}
{{- end }}
