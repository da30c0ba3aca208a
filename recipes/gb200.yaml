kind: Hardware
name: GB200
extends: B200
memoryGiB: 184
mostPerNode: 4
processor: arm64
deviceNames: [GB200]
nodeLabels:
  nvidia.com/gpu.product: [NVIDIA-GB200]
  cloud.google.com/gke-accelerator: [nvidia-gb200]
  node.kubernetes.io/instance-type: [p6e-gb200.36xlarge, ml.p6e-gb200.36xlarge, Standard_ND128isr_NDR_GB200_v6,
    Standard_ND128isrf_NDR_GB200_v6, gb200-4x, BM.GPU.GB200.4, BM.GPU.GB200-v2.4, BM.GPU.GB200-v3.4]
migProfiles: {1g.23gb: 22, 1g.24gb: 20, 1g.47gb: 45.5, 2g.47gb: 45.5, 3g.93gb: 91.5, 4g.93gb: 91.5, 7g.186gb: 184}
tolerations:
  - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
  - {key: sku, operator: Equal, value: gpu, effect: NoSchedule}
  # Its hosts are Arm, which GKE taints.
  - {key: kubernetes.io/arch, operator: Equal, value: arm64, effect: NoSchedule}
