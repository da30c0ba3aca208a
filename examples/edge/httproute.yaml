# https://speech.example.com/v1 for the TTSGateway `speech`, with Gateway API. See docs/gateway-edge.md.
#   kubectl create secret tls speech-tls --cert=tls.crt --key=tls.key
# If the cluster already has a Gateway, leave this one out and name that one in parentRefs.
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: edge
spec:
  gatewayClassName: traefik
  listeners:
    - name: https
      protocol: HTTPS
      port: 8443 # For Traefik, that of an entry point, and not of its Service.
      hostname: speech.example.com
      tls:
        mode: Terminate
        certificateRefs: [{group: "", kind: Secret, name: speech-tls}]
      allowedRoutes:
        namespaces: {from: Same}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: speech
spec:
  parentRefs: [{group: gateway.networking.k8s.io, kind: Gateway, name: edge, sectionName: https}]
  hostnames: [speech.example.com]
  rules:
    - matches:
        - path: {type: PathPrefix, value: /v1}
      backendRefs: [{group: "", kind: Service, name: speech, port: 8000, weight: 1}]
      # No limit, since this one runs until a response ends. Traefik ignores the field, and has none by default.
      timeouts: {request: 0s}
