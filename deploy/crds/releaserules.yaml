apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: releaserules.rollkeeper.io
spec:
  group: rollkeeper.io
  scope: Namespaced
  names:
    kind: ReleaseRule
    listKind: ReleaseRuleList
    plural: releaserules
    singular: releaserule
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - {name: Valid, type: string, jsonPath: '.status.conditions[?(@.type=="Valid")].status'}
    - {name: Open, type: string, jsonPath: '.status.conditions[?(@.type=="Open")].status'}
    - {name: Message, type: string, jsonPath: '.status.conditions[?(@.type=="Open")].message'}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      # Unknown fields are kept so that the controller can report them: a pruned typo would be a lost guard.
      openAPIV3Schema:
        description: Says when the workloads that it selects may roll out, and with which images. Every rule applies.
        type: object
        properties:
          spec:
            description: What is selected, and what it must wait for. No rule holds a rollback.
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              description:
                description: The reason, for those whom a window holds. Up to 200 characters.
                type: string
              selector:
                description: Of DeploymentConfigs and annotated workloads, by their own labels. Absent means all.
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
                description: Only in the controller's namespace. The rule applies in the namespaces that match; {} means all.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties: *selector
              windows:
                description: A rollout starts only while no deny window is active and, if there are allow windows, one of them is.
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    kind: {type: string, description: allow or deny.}
                    schedule: {type: string, description: "When a recurring window starts, as five cron fields."}
                    duration: {type: string, description: "How long it lasts, such as 1h30m or 2d."}
                    timeZone: {type: string, description: "An IANA name, such as Europe/Berlin. Default UTC."}
                    from: {type: string, description: When a one-off window starts. Absent means at once.}
                    until: {type: string, description: When it ends. Absent means never.}
                    allowManual: {type: boolean, description: It does not hold a rollout that someone asks for.}
              minImageAgeSeconds:
                description: How long an image must have been at its tag.
                type: integer
                format: int32
              publicKeys:
                description: PEM keys. An image needs a cosign signature by one of them.
                type: array
                items: {type: string}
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
              conditions:
                description: Valid, and Open for the rule's own windows. A rule that is not valid holds all that it selects.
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
