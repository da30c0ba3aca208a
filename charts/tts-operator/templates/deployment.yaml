{{- $name := include "tts-operator.name" . }}
{{- $registry := include "tts-operator.registry" . }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tts-operator.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  revisionHistoryLimit: 3
  selector:
    matchLabels: {{- include "tts-operator.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "tts-operator.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- $annotations := deepCopy .Values.podAnnotations }}
      {{- with .Values.recipes }}
      {{- /* Recipes are read at start, so a change to them must restart the operator. */}}
      {{- $_ := set $annotations "tts-operator.io/recipes" (toJson . | sha256sum) }}
      {{- end }}
      {{- if eq (toString .Values.rbac.gateways) "false" }}
      {{- /* The operator learns at start which kinds it may watch. */}}
      {{- $_ := set $annotations "tts-operator.io/gateways" "false" }}
      {{- end }}
      {{- with $annotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: operator
          image: {{ .Values.images.operator | default (printf "%s/operator:%s" $registry .Chart.AppVersion) | quote }}
          args:
            - --registry={{ $registry }}
            {{- range $image, $reference := .Values.images }}
            - --image={{ $image }}={{ $reference }}
            {{- end }}
            {{- with .Values.mirror }}
            - --mirror={{ trimSuffix "/" . }}
            {{- end }}
            {{- range .Values.imagePullSecrets }}
            - --pull-secret={{ .name }}
            {{- end }}
            {{- range .Values.watchNamespaces }}
            - --namespace={{ . }}
            {{- end }}
            {{- if .Values.recipes }}
            - --recipes=/etc/tts-operator/recipes
            {{- end }}
            - --max-trials={{ int .Values.maxTrials }}
            {{- /* `helm upgrade --reuse-values` from a chart without `canary` leaves it unset. */}}
            {{- with (.Values.canary).resources }}
            - {{ printf "--canary-resources=%s" (toJson .) | quote }}
            {{- end }}
            - --lease=$(POD_NAMESPACE)/{{ $name }}
            - --port=8080
            - --log-level={{ .Values.logLevel }}
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          {{- if .Values.recipes }}
          volumeMounts:
            - {name: recipes, mountPath: /etc/tts-operator/recipes, readOnly: true}
      volumes:
        - name: recipes
          configMap: {name: {{ $name }}-recipes}
          {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "tts-operator.selector" . | nindent 14 }}
      {{- range $key, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- if $value }}
      {{- dict $key $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
