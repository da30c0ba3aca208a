{{- if .Values.monitoring.monitors }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "tts-operator.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tts-operator.monitoringLabels" . | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "tts-operator.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: http
      relabelings:
        - {targetLabel: job, replacement: tts-operator}
---
{{- /* Through the Services, so that a canary's load on a candidate neither pages anybody nor scales anything. */}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "tts-operator.name" . }}-engines
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tts-operator.monitoringLabels" . | nindent 4 }}
spec:
  namespaceSelector:
    {{- with .Values.watchNamespaces }}
    matchNames: {{ toJson . }}
    {{- else }}
    any: true
    {{- end }}
  selector:
    matchLabels:
      app.kubernetes.io/name: tts-deployment
  endpoints:
    - port: http
      relabelings:
        - {targetLabel: job, replacement: tts-engine}
        - {targetLabel: resource_namespace, sourceLabels: [__meta_kubernetes_namespace]}
        - {targetLabel: resource_name, sourceLabels: [__meta_kubernetes_service_name]}
        - {targetLabel: revision, sourceLabels: [__meta_kubernetes_pod_label_tts_operator_io_revision]}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "tts-operator.name" . }}-gateways
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tts-operator.monitoringLabels" . | nindent 4 }}
spec:
  namespaceSelector:
    {{- with .Values.watchNamespaces }}
    matchNames: {{ toJson . }}
    {{- else }}
    any: true
    {{- end }}
  selector:
    matchLabels:
      app.kubernetes.io/name: tts-gateway
  podMetricsEndpoints:
    - port: metrics
      relabelings:
        - {targetLabel: job, replacement: tts-gateway}
        - {targetLabel: resource_namespace, sourceLabels: [__meta_kubernetes_namespace]}
        - {targetLabel: resource_name, sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_instance]}
{{- end }}
