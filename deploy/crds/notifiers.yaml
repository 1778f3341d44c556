apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: notifiers.rollkeeper.io
spec:
  group: rollkeeper.io
  scope: Namespaced
  names:
    kind: Notifier
    listKind: NotifierList
    plural: notifiers
    singular: notifier
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - {name: Format, type: string, jsonPath: .spec.format}
    - {name: Delivering, type: string, jsonPath: '.status.conditions[?(@.type=="Delivering")].status'}
    - {name: Delivered, type: integer, jsonPath: .status.delivered}
    - {name: Pending, type: integer, jsonPath: .status.pending}
    - {name: Dropped, type: integer, jsonPath: .status.dropped}
    - {name: Message, type: string, jsonPath: '.status.conditions[?(@.type=="Delivering")].message'}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      # Unknown fields are kept so that the controller can report them: a pruned `selctor` would select everything.
      openAPIV3Schema:
        description: Sends a message when a rollout of a DeploymentConfig that it selects ends or needs a person.
        type: object
        required: [spec]
        properties:
          spec:
            description: Where messages go, and which ones.
            type: object
            x-kubernetes-preserve-unknown-fields: true
            required: [secret, format]
            properties:
              secret:
                description: The name of a Secret in this namespace, with the key url and optionally signingKey.
                type: string
              format:
                description: What the receiver expects. json is signed as Standard Webhooks if the Secret has a signingKey.
                type: string
                enum: [slack, teams, json]
              events:
                description: What to tell of. Absent means all but completed.
                type: array
                minItems: 1
                items: {type: string, enum: [failed, stuck, approval, completed, rolledBack]}
              selector:
                description: Of DeploymentConfigs, by their own labels. Absent means all.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties: &selector
                  matchLabels:
                    description: Labels that must all have these values.
                    type: object
                    additionalProperties: {type: string}
                  matchExpressions:
                    description: Requirements that must all hold.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        key: {type: string, description: The label.}
                        operator: {type: string, description: "In, NotIn, Exists or DoesNotExist."}
                        values: {type: array, items: {type: string}, description: For In and NotIn.}
              namespaceSelector:
                description: Only in the controller's namespace. It tells of the namespaces that match; {} means all.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties: *selector
          status:
            description: Written by the controller.
            type: object
            # Helm and Flux take an object with no observedGeneration to be ready.
            default: {observedGeneration: 0}
            properties:
              observedGeneration:
                description: The generation that is in force.
                type: integer
                format: int64
              uid: {type: string, description: The Notifier that this status belongs to. A restored one starts afresh.}
              conditions:
                description: Valid, and Delivering with the cause of the last failed attempt.
                type: array
                items:
                  type: object
                  properties:
                    type: {type: string}
                    status: {type: string}
                    reason: {type: string}
                    message: {type: string}
                    lastUpdateTime: {type: string, format: date-time}
                    lastTransitionTime: {type: string, format: date-time}
              pending: {type: integer, default: 0, description: Messages in the outbox.}
              delivered: {type: integer, default: 0, description: Messages that the receiver has accepted.}
              dropped: {type: integer, default: 0, description: Messages that were given up.}
              lastDeliveredAt: {type: string, format: date-time, description: When the receiver last accepted one.}
              failedAttempts: {type: integer, description: Attempts that have failed in a row.}
              retryAt: {type: string, format: date-time, description: No message is sent before this time.}
              outbox:
                description: The messages that have yet to be delivered, oldest first.
                type: array
                items:
                  type: object
                  properties:
                    id: {type: string, description: Its webhook-id.}
                    event: {type: string}
                    namespace: {type: string}
                    name: {type: string, description: The DeploymentConfig.}
                    revision: {type: integer}
                    at: {type: string, format: date-time, description: When it happened.}
                    cause: {type: string}
                    detail: {type: string}
                    trigger: {type: string, description: Why the revision was made.}
                    images:
                      type: array
                      items:
                        type: object
                        properties:
                          container: {type: string}
                          image: {type: string}
                          tag: {type: string, description: The tag that a tag rule picked.}
                          stream: {type: string, description: The ImageStream that it came from.}
                    queuedAt: {type: string, format: date-time}
                    shard: {type: string, description: The cursor whose controller sends it.}
                    attempts: {type: integer, description: How often sending it has failed.}
                    rejections: {type: integer, description: How often the receiver has refused its content.}
              lastDropped:
                description: The last ten messages that were given up, and why.
                type: array
                items:
                  type: object
                  properties:
                    id: {type: string}
                    event: {type: string}
                    namespace: {type: string}
                    name: {type: string}
                    revision: {type: integer}
                    droppedAt: {type: string, format: date-time}
                    reason: {type: string}
                    message: {type: string}
              cursors:
                description: How far each shard of the controller has read. Times are Unix seconds.
                type: array
                items:
                  type: object
                  properties:
                    shard: {type: string, description: The name of its Lease.}
                    through: {type: number, description: Every rollout that ended until then has been dealt with.}
                    ended: {type: string, description: Marks of the later endings that have been dealt with.}
                    waiting: {type: string, description: Marks of rollouts that are still stuck or awaiting approval.}
                    untold: {type: integer, description: How many more of those there is no room to mark.}
                    writtenAt: {type: number}
              test:
                description: The outcome of the last `rollkeeper notify test`.
                type: object
                properties:
                  request: {type: string}
                  shard: {type: string}
                  finishedAt: {type: string, format: date-time}
                  reason: {type: string, description: Absent if it was delivered.}
                  message: {type: string}
