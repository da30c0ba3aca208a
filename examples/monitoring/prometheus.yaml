# For a Prometheus inside the cluster that has no Prometheus Operator: what the chart's monitors do.
scrape_configs:
  - job_name: tts-operator
    kubernetes_sd_configs:
      - role: pod
        selectors: [{role: pod, label: app.kubernetes.io/name=tts-operator}]
    relabel_configs:
      - {action: keep, source_labels: [__meta_kubernetes_pod_container_port_name], regex: http}
      - {target_label: pod, source_labels: [__meta_kubernetes_pod_name]}
      - {target_label: job, replacement: tts-operator}
  - job_name: tts-engine
    kubernetes_sd_configs:
      - role: endpoints
        selectors: [{role: endpoints, label: app.kubernetes.io/name=tts-deployment}]
    relabel_configs:
      - {action: keep, source_labels: [__meta_kubernetes_endpoint_port_name], regex: http}
      - {target_label: pod, source_labels: [__meta_kubernetes_pod_name]}
      - {target_label: job, replacement: tts-engine}
      - {target_label: resource_namespace, source_labels: [__meta_kubernetes_namespace]}
      - {target_label: resource_name, source_labels: [__meta_kubernetes_service_name]}
      - {target_label: revision, source_labels: [__meta_kubernetes_pod_label_tts_operator_io_revision]}
  - job_name: tts-gateway
    kubernetes_sd_configs:
      - role: pod
        selectors: [{role: pod, label: app.kubernetes.io/name=tts-gateway}]
    relabel_configs:
      - {action: keep, source_labels: [__meta_kubernetes_pod_container_port_name], regex: metrics}
      - {target_label: pod, source_labels: [__meta_kubernetes_pod_name]}
      - {target_label: job, replacement: tts-gateway}
      - {target_label: resource_namespace, source_labels: [__meta_kubernetes_namespace]}
      - {target_label: resource_name, source_labels: [__meta_kubernetes_pod_label_app_kubernetes_io_instance]}
