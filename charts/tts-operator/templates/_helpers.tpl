{{- define "tts-operator.name" -}}
{{- $name := contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) -}}
{{- $name | trunc 52 | trimSuffix "-" -}}
{{- end }}

{{- /* For objects outside the release's namespace, where two releases of one name could meet. */ -}}
{{- define "tts-operator.uniqueName" -}}
{{ include "tts-operator.name" . }}-{{ .Release.Namespace }}
{{- end }}

{{- define "tts-operator.selector" -}}
app.kubernetes.io/name: tts-operator
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "tts-operator.labels" -}}
{{ include "tts-operator.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "tts-operator.registry" -}}
{{- $help := "We publish no images. Run `make images push REGISTRY=registry.example.com/tts`, then install with `--set registry=registry.example.com/tts`." -}}
{{- required $help .Values.registry | trimSuffix "/" -}}
{{- end }}

{{- define "tts-operator.monitoringLabels" -}}
{{- merge (deepCopy .Values.monitoring.labels) (include "tts-operator.labels" . | fromYaml) | toYaml -}}
{{- end }}
