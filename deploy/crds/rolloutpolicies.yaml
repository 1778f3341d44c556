apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: rolloutpolicies.rollkeeper.io
spec:
  group: rollkeeper.io
  scope: Namespaced
  names:
    kind: RolloutPolicy
    listKind: RolloutPolicyList
    plural: rolloutpolicies
    singular: rolloutpolicy
    shortNames: [rp]
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - {name: Valid, type: string, jsonPath: '.status.conditions[?(@.type=="Valid")].status'}
    - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Valid")].reason'}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      # Unknown fields are kept so that the controller can report them: a pruned typo would be a lost guard.
      openAPIV3Schema:
        description: Guards the rollouts of the DeploymentConfig with the same name.
        type: object
        properties:
          spec:
            description: What a rollout must pass. It is fixed for each rollout when that starts.
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              probationSeconds:
                description: >-
                  A revision that crashes this soon after it completes fails, and the one before returns.
                  0 turns that off. The default is the controller's --probation-seconds.
                type: integer
                format: int32
              rehearse:
                description: >-
                  Before Recreate stops pods, try whether their successors can start.
                  The default is the controller's --rehearse.
                type: boolean
              trackConfig:
                description: >-
                  Each revision gets its own copies of the ConfigMaps and Secrets that the template names,
                  and an edit of one rolls out. It needs the controller's --track-config.
                type: boolean
              steps:
                description: Canary steps, in order. First rollouts and rollbacks skip them.
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    percent:
                      description: The new revision's share of the replicas, rounded up. 1 to 100.
                      type: integer
                      format: int32
                    holdSeconds:
                      description: How long to stay at this step once its pods are available.
                      type: integer
                      format: int32
                    approval:
                      description: Also wait for `rollkeeper promote`.
                      type: boolean
              checks:
                description: Prometheus queries that run during each hold.
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    name:
                      description: Names the check in messages.
                      type: string
                    query:
                      description: PromQL. $namespace, $name, $revision and $previous are filled in.
                      type: string
                    max:
                      description: The highest value that passes.
                      type: number
                    min:
                      description: The lowest value that passes.
                      type: number
                    intervalSeconds:
                      description: Time between measurements. Default 30.
                      type: integer
                      format: int32
                    failureLimit:
                      description: Failures tolerated in one rollout. One more rolls it back. Default 0.
                      type: integer
                      format: int32
              failFast:
                description: Fail on a crash loop or an unusable image or config, without waiting for the timeout.
                type: boolean
              cutover:
                description: Blue-green, in place of steps.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  services:
                    description: Services that select the old revision until the new one is fully available.
                    type: array
                    items: {type: string}
                  previewServices:
                    description: Services that select the new revision from its start.
                    type: array
                    items: {type: string}
                  approval:
                    description: Wait for `rollkeeper promote` before the switch.
                    type: boolean
                  keepOldSeconds:
                    description: How long the old pods stay after the switch. Default 30.
                    type: integer
                    format: int32
          status:
            description: Written by the controller.
            type: object
            properties:
              observedGeneration:
                description: The generation that the conditions describe.
                type: integer
                format: int64
              pinnedServices:
                description: Services whose `deployment` selector the controller manages.
                type: array
                items: {type: string}
              conditions:
                description: While `Valid` is False, the DeploymentConfig starts no rollout.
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
