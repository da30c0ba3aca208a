{{- /* A template, since Helm never upgrades what is under crds/. Deleting a CRD would delete every
resource of its kind and stop all serving, so Helm, Argo CD and Flux are each told to keep them. */ -}}
{{- if .Values.crds.install }}
{{- $keep := dict
  "helm.sh/resource-policy" "keep"
  "argocd.argoproj.io/sync-options" "Delete=false,Prune=false"
  "kustomize.toolkit.fluxcd.io/prune" "disabled" }}
{{- range list "ttsdeployments" "ttsgateways" }}
{{- $crd := printf "files/%s.yaml" . | $.Files.Get | fromYaml }}
---
{{ merge $crd (dict "metadata" (dict "annotations" $keep)) | toYaml }}
{{- end }}
{{- end }}
