{{- if .Values.monitoring.alerts }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "tts-operator.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tts-operator.monitoringLabels" . | nindent 4 }}
spec: {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
