# Traefik's own configuration, for either example beside it. It is not a manifest.
entryPoints:
  websecure:
    address: ":8443"
    transport:
      respondingTimeouts:
        # It runs until a response ends, so any value cuts long streams. 0 is the default.
        writeTimeout: 0
      lifeCycle:
        # The default gives streams 10 s when Traefik stops. Its pod's terminationGracePeriodSeconds must be longer.
        graceTimeOut: 2m
serversTransport:
  forwardingTimeouts:
    # The gateway sends no header until it has audio, which takes minutes if a model is starting. 0 is the default.
    responseHeaderTimeout: 0
    # Under the gateway's 2 min, or a request can meet a connection that is being closed. 90 s is the default.
    idleConnTimeout: 90s
providers:
  kubernetesIngress: {}
  kubernetesGateway: {} # It needs Gateway API's CRDs.
