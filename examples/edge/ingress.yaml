# https://speech.example.com/v1 for the TTSGateway `speech`, through Traefik. See docs/gateway-edge.md.
#   kubectl create secret tls speech-tls --cert=tls.crt --key=tls.key
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: speech
  annotations:
    # Keys must not travel in plain text, so the route is on the TLS entry point alone.
    traefik.ingress.kubernetes.io/router.entrypoints: websecure
    traefik.ingress.kubernetes.io/router.tls: "true"
    # Add no buffering, compress or retry middleware. WebSockets need no setting.
spec:
  ingressClassName: traefik
  tls:
    - hosts: [speech.example.com]
      secretName: speech-tls
  rules:
    - host: speech.example.com
      http:
        paths:
          - path: /v1
            pathType: Prefix
            backend:
              service: {name: speech, port: {number: 8000}}
