# Where `make images push REGISTRY=...` put the images. Each is <registry>/<name>:<appVersion>.
registry: ""
# Whole references, by tag or digest, for single images: operator, canary, cpu, omni-cpu, cuda,
# cuda-models, rocm, ascend-310p, ascend-910b and easymagpie.
images: {}
# A prefix for third-party images, such as upstream's stock vLLM-Omni, at sites with their own mirror.
mirror: ""
# For the operator, and for serving and canary pods: each Secret must exist in their namespaces too.
imagePullSecrets: []

# The namespaces to serve. Empty means all; with a list, the operator gets Roles there and no ClusterRole.
watchNamespaces: []
# How many candidate revisions may be on trial at once, across all TTSDeployments.
maxTrials: 10
canary:
  # Requests and limits of canary pods, for a cluster with LimitRanges. What is not set here or in a resource's
  # canary.resources is requests {cpu: 500m, memory: 1Gi} and limits {cpu: 2, memory: 2Gi}.
  # They also apply to the sidecar that checks each serving pod, whose default CPU request is 100m.
  resources: {}
# Extra recipes and hardware overrides: a file's name without `.yaml`, and its content as a map or as
# text. Only text can hold several documents, or the `null` that removes a built-in setting. For example:
#   hami: {kind: Hardware, name: Ascend310P, runtimeClass: ascend}
recipes: {}
logLevel: info

# One replica leads and the others stand by.
replicas: 2
resources:
  requests: {cpu: 50m, memory: 128Mi}
  limits: {memory: 512Mi}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
podLabels: {}
podAnnotations: {}

crds:
  # Turn off where another release, or an administrator, owns the CRD.
  install: true
rbac:
  # Add TTSDeployments and TTSGateways to the built-in view, edit and admin roles.
  aggregate: true
  # Grant the operator what TTSGateways need, Deployments and Roles among it. Without that it ignores them.
  gateways: true

monitoring:
  # These two need the Prometheus Operator's CRDs.
  monitors: false
  alerts: false
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard: false
  # Put on all three, for Prometheus and Grafana to select them by.
  labels: {}
