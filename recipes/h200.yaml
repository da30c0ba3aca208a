kind: Hardware
name: H200
extends: H100
memoryGiB: 139
nodeLabels:
  nvidia.com/gpu.product: [NVIDIA-H200, NVIDIA-H200-NVL]
  cloud.google.com/gke-accelerator: [nvidia-h200-141gb]
  karpenter.k8s.aws/instance-gpu-name: [h200]
  eks.amazonaws.com/instance-gpu-name: [h200]
  karpenter.azure.com/sku-gpu-name: [H200]
  node.kubernetes.io/instance-type: [Standard_ND96isr_H200_v5, p5e.48xlarge, p5en.48xlarge]
