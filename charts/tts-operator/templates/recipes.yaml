{{- with .Values.recipes }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "tts-operator.name" $ }}-recipes
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "tts-operator.labels" $ | nindent 4 }}
data:
  {{- range $name, $recipe := . }}
  {{- /* `--set-file` gives a file's text; a values file gives a map. */}}
  {{ printf "%s.yaml" (trimSuffix ".yaml" $name) | quote }}: {{ kindIs "string" $recipe | ternary $recipe (toYaml $recipe) | toJson }}
  {{- end }}
{{- end }}
