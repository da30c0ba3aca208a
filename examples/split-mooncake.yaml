# Split through a Mooncake store, which can join two vendors' cards. One process is its master and its metadata server.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: mooncake
spec:
  replicas: 1
  # Two masters would each know half of the keys.
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: mooncake}
  template:
    metadata:
      labels: {app.kubernetes.io/name: mooncake}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: master
          # The release of the client in the serving images. Check that your registry has this tag.
          image: kvcacheai/mooncake:0.3.12.post1
          # Where pip installed it, this is a script that only root can run. Then name the program in the package's folder.
          command: [mooncake_master, --rpc_port=50051, --enable_http_metadata_server, --http_metadata_server_port=8080]
          ports:
            - {name: master, containerPort: 50051}
            - {name: metadata, containerPort: 8080}
          readinessProbe:
            tcpSocket: {port: master}
          resources:
            requests: {cpu: 500m, memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: mooncake
spec:
  selector: {app.kubernetes.io/name: mooncake}
  ports:
    - {name: master, port: 50051}
    - {name: metadata, port: 8080}
---
apiVersion: tts-operator.io/v1alpha1
kind: TTSDeployment
metadata:
  name: mixed
spec:
  model:
    variant: qwen3-tts-1.7b-customvoice
  hardware: H200
  topology: Split
  stages:
    codec: {hardware: MI300X}
  connectors:
    - from: talker
      to: codec
      type: MooncakeStore
      extra:
        master: mooncake:50051
        metadata_server: http://mooncake:8080/metadata
