{{- if .Values.rbac.aggregate }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "tts-operator.uniqueName" . }}-view
  labels:
    {{- include "tts-operator.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [tts-operator.io]
    resources: [ttsdeployments, ttsdeployments/scale, ttsdeployments/status]
    verbs: [get, list, watch]
  - apiGroups: [tts-operator.io]
    resources: [ttsgateways, ttsgateways/scale, ttsgateways/status]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "tts-operator.uniqueName" . }}-edit
  labels:
    {{- include "tts-operator.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [tts-operator.io]
    resources: [ttsdeployments, ttsgateways]
    verbs: [create, update, patch, delete, deletecollection]
  - apiGroups: [tts-operator.io]
    resources: [ttsdeployments/scale, ttsgateways/scale]
    verbs: [update, patch]
{{- end }}
