{{- if .Values.monitoring.dashboard }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "tts-operator.name" . }}-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (include "tts-operator.monitoringLabels" . | fromYaml) (dict "grafana_dashboard" "1") | toYaml | nindent 4 }}
data:
  tts-operator.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
