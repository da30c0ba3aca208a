kind: Hardware
name: CPU
platform: cpu
image: cpu
connector: Nixl
dtypes: [float32]
