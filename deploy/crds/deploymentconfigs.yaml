# The schema checks types only. The gateway refuses other mistakes at write time, and the
# controller reports them in a condition.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: deploymentconfigs.apps.openshift.io
  labels:
    app.kubernetes.io/part-of: rollkeeper
spec:
  group: apps.openshift.io
  scope: Namespaced
  names:
    kind: DeploymentConfig
    listKind: DeploymentConfigList
    plural: deploymentconfigs
    singular: deploymentconfig
    shortNames: [dc]
    categories: [all]
  conversion:
    strategy: None
  versions:
    - name: v1
      served: true
      storage: true
      subresources: &subresources
        status: {}
        scale:
          specReplicasPath: .spec.replicas
          statusReplicasPath: .status.replicas
          labelSelectorPath: .status.selector
      additionalPrinterColumns: &columns
        - {name: Revision, type: integer, jsonPath: .status.latestVersion}
        - {name: Desired, type: integer, jsonPath: .spec.replicas}
        - {name: Current, type: integer, jsonPath: .status.updatedReplicas}
        - {name: Triggered By, type: string, jsonPath: .status.triggeredBy}
        - {name: Available, type: integer, priority: 1, jsonPath: .status.availableReplicas}
        - name: Progress
          type: string
          priority: 1
          jsonPath: .status.conditions[?(@.type=="Progressing")].reason
        - {name: Age, type: date, priority: 1, jsonPath: .metadata.creationTimestamp}
      schema: &schema
        openAPIV3Schema:
          type: object
          description: >-
            A pod template, the triggers that roll it out and the strategy for doing so. Each rollout
            is a ReplicationController named after the DeploymentConfig and the revision number.
          properties:
            apiVersion: {type: string, description: The API group and version.}
            kind: {type: string, description: Always DeploymentConfig.}
            metadata: {type: object}
            spec:
              type: object
              description: What to run, and when and how to roll it out.
              properties:
                replicas:
                  type: integer
                  format: int32
                  description: >-
                    How many pods to run. A new DeploymentConfig without it gets 0, not 1.
                    An update that drops it keeps the size.
                selector:
                  type: object
                  additionalProperties: {type: string}
                  description: Labels that the pods carry. Defaults to the template's labels.
                minReadySeconds:
                  type: integer
                  format: int32
                  description: How long a pod must have been ready before it counts as available.
                revisionHistoryLimit:
                  type: integer
                  format: int32
                  default: 10
                  description: How many old revisions to keep for rollbacks.
                paused:
                  type: boolean
                  description: Holds new revisions back. Scaling goes on.
                test:
                  type: boolean
                  description: Scales each revision to zero once its rollout has ended.
                rolloutRequest:
                  type: object
                  description: Asks for one manual rollout. Written by rollkeeper and the gateway.
                  properties:
                    uid:
                      type: string
                      description: The UID of this DeploymentConfig. A copy of it ignores the request.
                    version:
                      type: integer
                      format: int64
                      description: The revision to create. Counts only while it is status.latestVersion + 1.
                    latest:
                      type: boolean
                      description: Resolve every image trigger first, automatic or not.
                    rollback:
                      type: object
                      description: Makes the request a rollback, which runs even while paused.
                      properties:
                        to: {type: integer, format: int64, description: The revision whose template is restored.}
                        version: {type: integer, format: int64, description: "The request's version, or this does not count."}
                triggers:
                  type: array
                  nullable: true
                  x-kubernetes-list-type: atomic
                  default: [{type: ConfigChange}]
                  description: >-
                    What starts a rollout. Absent or null means one ConfigChange trigger; an empty
                    list means manual rollouts only.
                  items:
                    type: object
                    properties:
                      type: {type: string, description: ConfigChange or ImageChange.}
                      imageChangeParams:
                        type: object
                        description: The tag that an ImageChange trigger follows.
                        properties:
                          automatic:
                            type: boolean
                            description: Roll out when the tag moves. If false, only a manual rollout reads it.
                          containerNames:
                            type: array
                            items: {type: string}
                            description: The containers and init containers that get the image.
                          from:
                            type: object
                            description: The ImageStreamTag to follow.
                            properties: &reference
                              kind: {type: string, description: The kind of the object.}
                              name: {type: string, description: "Its name; stream:tag for an ImageStreamTag."}
                              namespace: {type: string, description: Its namespace. Defaults to this one.}
                              apiVersion: {type: string, description: Unused.}
                              fieldPath: {type: string, description: Unused.}
                              resourceVersion: {type: string, description: Unused.}
                              uid: {type: string, description: Unused.}
                          lastTriggeredImage:
                            type: string
                            description: The image last injected. The record is status.lastTriggeredImages.
                strategy:
                  type: object
                  description: How a new revision replaces the old one.
                  properties:
                    type: {type: string, description: "Rolling (the default), Recreate or Custom."}
                    activeDeadlineSeconds:
                      type: integer
                      format: int64
                      description: The limit for a whole rollout, hooks included. Defaults to 21600.
                    labels:
                      type: object
                      additionalProperties: {type: string}
                      description: Labels for hook and deployer pods.
                    annotations:
                      type: object
                      additionalProperties: {type: string}
                      description: Annotations for hook and deployer pods.
                    resources:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      description: Requests and limits for hook and deployer pods.
                    customParams:
                      type: object
                      description: Hands the rollout to a deployer pod, which does all scaling and hooks.
                      properties:
                        image: {type: string, description: "Its image. Defaults to the controller's --deployer-image."}
                        command: &command
                          type: array
                          items: {type: string}
                          description: The command to run, with its arguments.
                        environment: &env
                          type: array
                          description: Environment variables. A name may repeat.
                          items:
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                            properties:
                              name: {type: string, description: The variable's name.}
                              value: {type: string, nullable: true, description: Its value.}
                    recreateParams:
                      type: object
                      description: Settings for stopping every old pod before the first new one starts.
                      properties:
                        timeoutSeconds: &timeout
                          type: integer
                          format: int64
                          description: How long the rollout may go without progress. Defaults to 600.
                        pre:
                          type: object
                          description: A hook that runs before anything is scaled.
                          properties: &hook
                            failurePolicy: {type: string, description: "Abort, Retry or Ignore."}
                            execNewPod:
                              type: object
                              description: Runs a command in a pod of its own.
                              properties:
                                command: *command
                                containerName:
                                  type: string
                                  description: The container to copy. Defaults to the only one.
                                env: *env
                                volumes:
                                  type: array
                                  items: {type: string}
                                  description: The names of the template's volumes to mount.
                            tagImages:
                              type: array
                              description: Points ImageStreamTags at the images being rolled out.
                              items:
                                type: object
                                properties:
                                  containerName:
                                    type: string
                                    description: The container whose image is tagged. Defaults to the only one.
                                  to:
                                    type: object
                                    description: The ImageStreamTag to write.
                                    properties: *reference
                        mid:
                          type: object
                          description: A hook that runs once the old pods are gone, before any new one starts.
                          properties: *hook
                        post: &post
                          type: object
                          description: A hook that runs once the new revision is fully up.
                          properties: *hook
                    rollingParams:
                      type: object
                      description: Settings for replacing pods a few at a time.
                      properties:
                        timeoutSeconds: *timeout
                        intervalSeconds:
                          type: integer
                          format: int64
                          description: Accepted and unused, since the controller does not poll.
                        updatePeriodSeconds:
                          type: integer
                          format: int64
                          description: The least time between two scale-downs. Defaults to 1, and may be 0.
                        maxSurge:
                          x-kubernetes-int-or-string: true
                          description: >-
                            How many pods, or what percentage rounded up, may run above the replicas.
                            Defaults to 25%, or to 0 if only a non-zero maxUnavailable is given.
                        maxUnavailable:
                          x-kubernetes-int-or-string: true
                          description: >-
                            How many pods, or what percentage rounded down, may be unavailable.
                            Defaults to 25%, or to 0 if only a non-zero maxSurge is given.
                        pre:
                          type: object
                          description: A hook that runs before anything is scaled.
                          properties: *hook
                        post: *post
                template:
                  type: object
                  description: The pods to run. Every field of a pod template is kept, listed here or not.
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    metadata:
                      type: object
                      description: The pods' metadata.
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        labels:
                          type: object
                          additionalProperties: {type: string}
                          description: The pods' labels. They must match the selector.
                        annotations:
                          type: object
                          additionalProperties: {type: string}
                          description: The pods' annotations.
                    spec:
                      type: object
                      description: A pod spec; see "kubectl explain pod.spec".
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        # Keyed by name, so that an apply and an injected image own different fields.
                        containers:
                          type: array
                          description: The pod's containers.
                          x-kubernetes-list-type: map
                          x-kubernetes-list-map-keys: [name]
                          items: &container
                            type: object
                            required: [name]
                            x-kubernetes-preserve-unknown-fields: true
                            properties:
                              name: {type: string, description: "The container's name, unique in the pod."}
                              image:
                                type: string
                                nullable: true
                                description: The image. May be absent or blank if an image trigger names the container.
                              env: *env
                        initContainers:
                          type: array
                          description: Containers that run to completion first. Image triggers may name them.
                          x-kubernetes-list-type: map
                          x-kubernetes-list-map-keys: [name]
                          items: *container
            status:
              type: object
              description: What the controller last saw. Only the controller writes it.
              # Helm and Flux take an object with no observedGeneration to be ready.
              default: {observedGeneration: 0}
              properties:
                latestVersion: {type: integer, format: int64, description: The newest revision's number.}
                observedGeneration: {type: integer, format: int64, description: The generation that the conditions describe.}
                replicas: {type: integer, format: int32, description: Pods of all revisions.}
                updatedReplicas: {type: integer, format: int32, description: Pods of the newest revision.}
                readyReplicas: {type: integer, format: int32, description: Ready pods of all revisions.}
                availableReplicas: {type: integer, format: int32, description: Pods that have been ready for minReadySeconds.}
                unavailableReplicas: {type: integer, format: int32, description: Requested pods that are not available.}
                desiredReplicas: {type: integer, format: int32, description: "spec.replicas as last seen, to put back if an update drops it."}
                selector: {type: string, description: "The pods' label selector, for autoscalers."}
                triggeredBy: {type: string, description: A summary of the triggers.}
                lastTriggeredImages:
                  type: array
                  description: The image last injected for each tag that a trigger follows.
                  items:
                    type: object
                    properties:
                      namespace: {type: string, description: The stream's namespace.}
                      name: {type: string, description: "The tag, as stream:tag."}
                      image: {type: string, description: The injected image.}
                rollout:
                  type: object
                  description: The Progressing condition as facts. Absent while the latest rollout is complete.
                  properties:
                    revision: {type: integer, format: int64, description: The revision that this is about.}
                    message: {type: string, description: "What is waited for, or what went wrong."}
                    cause: {type: string, description: "The kind of fault, such as crash_loop or no_image."}
                    stuck: {type: boolean, description: The rollout has not ended and has a fault.}
                    hold: {type: string, description: "What a policy's gate waits for: approval or time."}
                releaseHolds:
                  type: array
                  description: What ReleaseRules hold back. An entry with no tag holds every rollout but a rollback.
                  items:
                    type: object
                    properties:
                      reason: {type: string, description: "WindowClosed, Frozen, InvalidRule, ImageTooNew, NotSigned or CheckingSignature."}
                      rule: {type: string, description: The ReleaseRule.}
                      message: {type: string, description: "What waits and why, for people."}
                      until: {type: string, format: date-time, description: "When it ends, if that is known."}
                      allowManual: {type: boolean, description: It does not hold a rollout that someone asks for.}
                      tag: {type: string, description: "The tag, as namespace/stream:tag."}
                      image: {type: string, description: That tag's newest image.}
                      automatic: {type: boolean, description: A trigger will take the image as soon as it may.}
                      instead: {type: string, description: An earlier image of the tag that may go in.}
                      nextInLine:
                        type: array
                        description: "The images to go in next, which the tag's history may have dropped."
                        items:
                          type: object
                          properties:
                            image: {type: string, description: The image.}
                            since: {type: string, format: date-time, description: When the tag first had it.}
                details:
                  type: object
                  description: Why the newest revision was made.
                  properties:
                    message: {type: string, description: "config change, image change or manual change."}
                    causes:
                      type: array
                      description: The triggers that fired.
                      items:
                        type: object
                        properties:
                          type: {type: string, description: "ConfigChange, ImageChange or Manual."}
                          imageTrigger:
                            type: object
                            description: The image behind an ImageChange.
                            properties:
                              from:
                                type: object
                                description: The image or the tag.
                                properties: *reference
                conditions:
                  type: array
                  description: Whether the pods are available, and how the rollout is going.
                  items:
                    type: object
                    properties:
                      type: {type: string, description: "Available, Progressing, PolicyValid, Releasable, ConfigCurrent, Reconciling or Stalled."}
                      status: {type: string, description: "True, False or Unknown."}
                      reason: {type: string, description: "The cause, as one word for programs."}
                      message: {type: string, description: "The cause, for people."}
                      lastUpdateTime: {type: string, format: date-time, description: When the condition last changed.}
                      lastTransitionTime: {type: string, format: date-time, description: When its status last changed.}
    # The gateway takes v1 over. The controller uses this version, so rollouts never depend on it.
    - name: direct
      served: true
      storage: false
      subresources: *subresources
      additionalPrinterColumns: *columns
      schema: *schema
