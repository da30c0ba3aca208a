# Generated from the API models by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ttsgateways.tts-operator.io
spec:
  group: tts-operator.io
  scope: Namespaced
  names:
    kind: TTSGateway
    listKind: TTSGatewayList
    plural: ttsgateways
    singular: ttsgateway
    shortNames:
    - ttsgw
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Ready
      type: integer
      jsonPath: .status.readyReplicas
    - name: Status
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].reason
    - name: URL
      type: string
      jsonPath: .status.url
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].message
      priority: 1
    subresources:
      status: {}
      scale:
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
        labelSelectorPath: .status.selector
    schema:
      openAPIV3Schema:
        description: One address for the TTSDeployments of a namespace, which gives no pod more than it can speak
          in time.
        type: object
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Which models to serve, and to whom. Every field is optional.
            properties:
              aliases:
                description: Further names that callers may send.
                properties:
                  models:
                    additionalProperties:
                      maxLength: 256
                      minLength: 1
                      type: string
                    description: 'Each alias with the model that it stands for, such as `tts-1: narrator`.'
                    maxProperties: 256
                    type: object
                  voices:
                    additionalProperties:
                      maxLength: 256
                      minLength: 1
                      type: string
                    description: 'Each alias with the voice that it stands for, such as `alloy: vivian`. They apply
                      to every model.'
                    maxProperties: 256
                    type: object
                type: object
              queue:
                description: Where requests wait while every pod is at its capacity.
                properties:
                  timeout:
                    default: 2s
                    description: How long a request waits before it gets 429.
                    maxLength: 20
                    minLength: 2
                    pattern: ^([0-9]{1,4}h)?([0-9]{1,5}m)?([0-9]{1,6}s)?$
                    type: string
                  coldStartTimeout:
                    default: 10m
                    description: How long a request waits for the first pod of a model that is starting.
                    maxLength: 20
                    minLength: 2
                    pattern: ^([0-9]{1,4}h)?([0-9]{1,5}m)?([0-9]{1,6}s)?$
                    type: string
                  maxLength:
                    default: 256
                    description: Requests that may wait for each model.
                    maximum: 4096
                    minimum: 0
                    type: integer
                type: object
              limits:
                description: Bounds on what one caller or one engine can hold.
                properties:
                  bodyMiB:
                    default: 16
                    description: The largest request body.
                    maximum: 64
                    minimum: 1
                    type: integer
                  idleTimeout:
                    default: 30s
                    description: How long a caller may take to send a request, leave audio unread, or leave a WebSocket
                      silent.
                    maxLength: 20
                    minLength: 2
                    pattern: ^([0-9]{1,4}h)?([0-9]{1,5}m)?([0-9]{1,6}s)?$
                    type: string
                  engineTimeout:
                    default: 1m
                    description: How long an engine may send nothing of a stream. A whole response also gets the
                      time that its text could take.
                    maxLength: 20
                    minLength: 2
                    pattern: ^([0-9]{1,4}h)?([0-9]{1,5}m)?([0-9]{1,6}s)?$
                    type: string
                type: object
              drainTimeout:
                default: 2m
                description: How long a stopping replica waits for its requests and streams to end.
                maxLength: 20
                minLength: 2
                pattern: ^([0-9]{1,4}h)?([0-9]{1,5}m)?([0-9]{1,6}s)?$
                type: string
              selector:
                description: Selects TTSDeployments of its own namespace, by their labels. The default is all.
                properties:
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: Labels that must all be there.
                    maxProperties: 64
                    type: object
                  matchExpressions:
                    description: Conditions that must all hold.
                    items:
                      description: A condition on one label.
                      properties:
                        key:
                          description: The label's key.
                          maxLength: 317
                          minLength: 1
                          type: string
                        operator:
                          description: How the label relates to `values`.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          description: For In and NotIn.
                          items:
                            maxLength: 63
                            type: string
                          maxItems: 256
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                      x-kubernetes-validations:
                      - message: In and NotIn need values, and Exists and DoesNotExist take none
                        rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
                    maxItems: 64
                    type: array
                type: object
              replicas:
                default: 2
                description: The gateway's own pods.
                maximum: 32
                minimum: 0
                type: integer
              clients:
                description: Who may call. With none, no key is asked for.
                items:
                  description: An application that calls the gateway. Its limits hold over all replicas together.
                  properties:
                    name:
                      description: Names it in metrics, and owns the voices that it uploads.
                      maxLength: 40
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    maxConcurrency:
                      description: Its requests that engines work on at once. More wait in the queue. The default
                        is no limit.
                      maximum: 100000
                      minimum: 1
                      type: integer
                    charactersPerMinute:
                      description: Characters of text that it may send in a minute. The default is no limit.
                      maximum: 1000000000
                      minimum: 1
                      type: integer
                    models:
                      description: 'The models that it may use. Empty: all.'
                      items:
                        maxLength: 256
                        minLength: 1
                        type: string
                      maxItems: 256
                      type: array
                    keysSecretRef:
                      description: A Secret with its API keys, one a line. Changes to the Secret need no restart.
                      properties:
                        name:
                          description: The Secret's name.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                        key:
                          description: The one entry to read. The default is all of them.
                          maxLength: 253
                          pattern: ^[-._a-zA-Z0-9]+$
                          type: string
                      required:
                      - name
                      type: object
                  required:
                  - name
                  - keysSecretRef
                  type: object
                maxItems: 256
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              resources:
                description: Of each pod. The default is 100m of CPU and 128 to 512 MiB.
                properties:
                  requests:
                    description: What the scheduler sets aside.
                    properties:
                      cpu:
                        description: Such as 500m or 2.
                        maxLength: 64
                        minimum: 0
                        pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,9})?$
                        x-kubernetes-int-or-string: true
                      memory:
                        description: Such as 2Gi.
                        maxLength: 64
                        minimum: 0
                        pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,9})?$
                        x-kubernetes-int-or-string: true
                      ephemeral-storage:
                        description: Such as 1Gi.
                        maxLength: 64
                        minimum: 0
                        pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,9})?$
                        x-kubernetes-int-or-string: true
                    type: object
                  limits:
                    description: The most that may be used.
                    properties:
                      cpu:
                        description: Such as 500m or 2.
                        maxLength: 64
                        minimum: 0
                        pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,9})?$
                        x-kubernetes-int-or-string: true
                      memory:
                        description: Such as 2Gi.
                        maxLength: 64
                        minimum: 0
                        pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,9})?$
                        x-kubernetes-int-or-string: true
                      ephemeral-storage:
                        description: Such as 1Gi.
                        maxLength: 64
                        minimum: 0
                        pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,9})?$
                        x-kubernetes-int-or-string: true
                    type: object
                type: object
              podTemplate:
                description: A strategic merge patch for the pods' template. The gateway's container is named `gateway`.
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
            default: {}
          status:
            description: What the operator has seen and done.
            properties:
              observedGeneration:
                description: The generation that this status speaks of.
                type: integer
              conditions:
                description: Ready and Available. Reconciling and Stalled are present only while true.
                items:
                  description: One aspect of the resource's state.
                  properties:
                    type:
                      description: Ready, Reconciling, Stalled, Verified, Available or UpdateAvailable.
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                    reason:
                      description: Why, in one word.
                      type: string
                    message:
                      description: Why, for people.
                      type: string
                    observedGeneration:
                      description: The generation that the condition speaks of.
                      type: integer
                    lastTransitionTime:
                      description: When `status` last changed.
                      format: date-time
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - observedGeneration
                  - lastTransitionTime
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              url:
                description: The base URL of the speech API within the cluster.
                type: string
              replicas:
                description: The gateway's pods.
                type: integer
              readyReplicas:
                description: Those that take traffic.
                type: integer
              updatedReplicas:
                description: Those that have the present template.
                type: integer
              selector:
                description: Selects the gateway's pods, for autoscalers.
                type: string
              models:
                description: The selected TTSDeployments.
                items:
                  description: A TTSDeployment that callers can reach.
                  properties:
                    name:
                      description: Its name, which callers send as `model`.
                      type: string
                    revision:
                      description: Its stable revision, once it has one.
                      type: string
                    readyReplicas:
                      description: Its replicas that take traffic.
                      type: integer
                    capacityPerReplica:
                      description: Requests that each replica of that revision is given at once.
                      type: integer
                  required:
                  - name
                  type: object
                type: array
              warnings:
                description: Settings that name no selected model, and models that cannot be routed as they are.
                items:
                  type: string
                type: array
            type: object
            default:
              observedGeneration: -1
        x-kubernetes-validations:
        - rule: size(self.metadata.name) <= 45 && self.metadata.name.matches('^[a-z]([-a-z0-9]*[a-z0-9])?$')
          message: metadata.name must start with a letter and have at most 45 lower-case letters, digits and hyphens,
            because a Service and pods are named after it
