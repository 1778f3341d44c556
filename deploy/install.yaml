# Generated from helm/rollkeeper by `make manifest`. Do not edit. See docs/operating.md.
apiVersion: v1
kind: Namespace
metadata:
  name: rollkeeper-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Source: rollkeeper/templates/deployments.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: rollkeeper-controller
  namespace: "rollkeeper-system"
  labels:
    app.kubernetes.io/component: controller
    app.kubernetes.io/name: rollkeeper
    app.kubernetes.io/part-of: rollkeeper
    app.kubernetes.io/version: 0.1.0
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/component: controller
      app.kubernetes.io/name: rollkeeper
---
# Source: rollkeeper/templates/deployments.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: rollkeeper-gateway
  namespace: "rollkeeper-system"
  labels:
    app.kubernetes.io/component: gateway
    app.kubernetes.io/name: rollkeeper
    app.kubernetes.io/part-of: rollkeeper
    app.kubernetes.io/version: 0.1.0
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/component: gateway
      app.kubernetes.io/name: rollkeeper

---
# Source: rollkeeper/templates/rbac-controller.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: rollkeeper-controller
  namespace: "rollkeeper-system"
  labels:
    app.kubernetes.io/name: rollkeeper
    app.kubernetes.io/part-of: rollkeeper
    app.kubernetes.io/version: 0.1.0
---
# Source: rollkeeper/templates/rbac-gateway.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: rollkeeper-gateway
  namespace: "rollkeeper-system"
  labels:
    app.kubernetes.io/name: rollkeeper
    app.kubernetes.io/part-of: rollkeeper
    app.kubernetes.io/version: 0.1.0
---
# Source: rollkeeper/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/name: rollkeeper
    app.kubernetes.io/part-of: rollkeeper
    app.kubernetes.io/version: 0.1.0
  name: deploymentconfigs.apps.openshift.io
spec:
  conversion:
    strategy: None
  group: apps.openshift.io
  names:
    categories:
    - all
    kind: DeploymentConfig
    listKind: DeploymentConfigList
    plural: deploymentconfigs
    shortNames:
    - dc
    singular: deploymentconfig
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.latestVersion
      name: Revision
      type: integer
    - jsonPath: .spec.replicas
      name: Desired
      type: integer
    - jsonPath: .status.updatedReplicas
      name: Current
      type: integer
    - jsonPath: .status.triggeredBy
      name: Triggered By
      type: string
    - jsonPath: .status.availableReplicas
      name: Available
      priority: 1
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Progressing")].reason
      name: Progress
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      priority: 1
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: A pod template, the triggers that roll it out and the strategy
          for doing so. Each rollout is a ReplicationController named after the DeploymentConfig
          and the revision number.
        properties:
          apiVersion:
            description: The API group and version.
            type: string
          kind:
            description: Always DeploymentConfig.
            type: string
          metadata:
            type: object
          spec:
            description: What to run, and when and how to roll it out.
            properties:
              minReadySeconds:
                description: How long a pod must have been ready before it counts
                  as available.
                format: int32
                type: integer
              paused:
                description: Holds new revisions back. Scaling goes on.
                type: boolean
              replicas:
                description: How many pods to run. A new DeploymentConfig without
                  it gets 0, not 1. An update that drops it keeps the size.
                format: int32
                type: integer
              revisionHistoryLimit:
                default: 10
                description: How many old revisions to keep for rollbacks.
                format: int32
                type: integer
              rolloutRequest:
                description: Asks for one manual rollout. Written by rollkeeper and
                  the gateway.
                properties:
                  latest:
                    description: Resolve every image trigger first, automatic or not.
                    type: boolean
                  rollback:
                    description: Makes the request a rollback, which runs even while
                      paused.
                    properties:
                      to:
                        description: The revision whose template is restored.
                        format: int64
                        type: integer
                      version:
                        description: The request's version, or this does not count.
                        format: int64
                        type: integer
                    type: object
                  uid:
                    description: The UID of this DeploymentConfig. A copy of it ignores
                      the request.
                    type: string
                  version:
                    description: The revision to create. Counts only while it is status.latestVersion
                      + 1.
                    format: int64
                    type: integer
                type: object
              selector:
                additionalProperties:
                  type: string
                description: Labels that the pods carry. Defaults to the template's
                  labels.
                type: object
              strategy:
                description: How a new revision replaces the old one.
                properties:
                  activeDeadlineSeconds:
                    description: The limit for a whole rollout, hooks included. Defaults
                      to 21600.
                    format: int64
                    type: integer
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations for hook and deployer pods.
                    type: object
                  customParams:
                    description: Hands the rollout to a deployer pod, which does all
                      scaling and hooks.
                    properties:
                      command:
                        description: The command to run, with its arguments.
                        items:
                          type: string
                        type: array
                      environment:
                        description: Environment variables. A name may repeat.
                        items:
                          properties:
                            name:
                              description: The variable's name.
                              type: string
                            value:
                              description: Its value.
                              nullable: true
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      image:
                        description: Its image. Defaults to the controller's --deployer-image.
                        type: string
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels for hook and deployer pods.
                    type: object
                  recreateParams:
                    description: Settings for stopping every old pod before the first
                      new one starts.
                    properties:
                      mid:
                        description: A hook that runs once the old pods are gone,
                          before any new one starts.
                        properties:
                          execNewPod:
                            description: Runs a command in a pod of its own.
                            properties:
                              command:
                                description: The command to run, with its arguments.
                                items:
                                  type: string
                                type: array
                              containerName:
                                description: The container to copy. Defaults to the
                                  only one.
                                type: string
                              env:
                                description: Environment variables. A name may repeat.
                                items:
                                  properties:
                                    name:
                                      description: The variable's name.
                                      type: string
                                    value:
                                      description: Its value.
                                      nullable: true
                                      type: string
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                              volumes:
                                description: The names of the template's volumes to
                                  mount.
                                items:
                                  type: string
                                type: array
                            type: object
                          failurePolicy:
                            description: Abort, Retry or Ignore.
                            type: string
                          tagImages:
                            description: Points ImageStreamTags at the images being
                              rolled out.
                            items:
                              properties:
                                containerName:
                                  description: The container whose image is tagged.
                                    Defaults to the only one.
                                  type: string
                                to:
                                  description: The ImageStreamTag to write.
                                  properties:
                                    apiVersion:
                                      description: Unused.
                                      type: string
                                    fieldPath:
                                      description: Unused.
                                      type: string
                                    kind:
                                      description: The kind of the object.
                                      type: string
                                    name:
                                      description: Its name; stream:tag for an ImageStreamTag.
                                      type: string
                                    namespace:
                                      description: Its namespace. Defaults to this
                                        one.
                                      type: string
                                    resourceVersion:
                                      description: Unused.
                                      type: string
                                    uid:
                                      description: Unused.
                                      type: string
                                  type: object
                              type: object
                            type: array
                        type: object
                      post:
                        description: A hook that runs once the new revision is fully
                          up.
                        properties:
                          execNewPod:
                            description: Runs a command in a pod of its own.
                            properties:
                              command:
                                description: The command to run, with its arguments.
                                items:
                                  type: string
                                type: array
                              containerName:
                                description: The container to copy. Defaults to the
                                  only one.
                                type: string
                              env:
                                description: Environment variables. A name may repeat.
                                items:
                                  properties:
                                    name:
                                      description: The variable's name.
                                      type: string
                                    value:
                                      description: Its value.
                                      nullable: true
                                      type: string
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                              volumes:
                                description: The names of the template's volumes to
                                  mount.
                                items:
                                  type: string
                                type: array
                            type: object
                          failurePolicy:
                            description: Abort, Retry or Ignore.
                            type: string
                          tagImages:
                            description: Points ImageStreamTags at the images being
                              rolled out.
                            items:
                              properties:
                                containerName:
                                  description: The container whose image is tagged.
                                    Defaults to the only one.
                                  type: string
                                to:
                                  description: The ImageStreamTag to write.
                                  properties:
                                    apiVersion:
                                      description: Unused.
                                      type: string
                                    fieldPath:
                                      description: Unused.
                                      type: string
                                    kind:
                                      description: The kind of the object.
                                      type: string
                                    name:
                                      description: Its name; stream:tag for an ImageStreamTag.
                                      type: string
                                    namespace:
                                      description: Its namespace. Defaults to this
                                        one.
                                      type: string
                                    resourceVersion:
                                      description: Unused.
                                      type: string
                                    uid:
                                      description: Unused.
                                      type: string
                                  type: object
                              type: object
                            type: array
                        type: object
                      pre:
                        description: A hook that runs before anything is scaled.
                        properties:
                          execNewPod:
                            description: Runs a command in a pod of its own.
                            properties:
                              command:
                                description: The command to run, with its arguments.
                                items:
                                  type: string
                                type: array
                              containerName:
                                description: The container to copy. Defaults to the
                                  only one.
                                type: string
                              env:
                                description: Environment variables. A name may repeat.
                                items:
                                  properties:
                                    name:
                                      description: The variable's name.
                                      type: string
                                    value:
                                      description: Its value.
                                      nullable: true
                                      type: string
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                              volumes:
                                description: The names of the template's volumes to
                                  mount.
                                items:
                                  type: string
                                type: array
                            type: object
                          failurePolicy:
                            description: Abort, Retry or Ignore.
                            type: string
                          tagImages:
                            description: Points ImageStreamTags at the images being
                              rolled out.
                            items:
                              properties:
                                containerName:
                                  description: The container whose image is tagged.
                                    Defaults to the only one.
                                  type: string
                                to:
                                  description: The ImageStreamTag to write.
                                  properties:
                                    apiVersion:
                                      description: Unused.
                                      type: string
                                    fieldPath:
                                      description: Unused.
                                      type: string
                                    kind:
                                      description: The kind of the object.
                                      type: string
                                    name:
                                      description: Its name; stream:tag for an ImageStreamTag.
                                      type: string
                                    namespace:
                                      description: Its namespace. Defaults to this
                                        one.
                                      type: string
                                    resourceVersion:
                                      description: Unused.
                                      type: string
                                    uid:
                                      description: Unused.
                                      type: string
                                  type: object
                              type: object
                            type: array
                        type: object
                      timeoutSeconds:
                        description: How long the rollout may go without progress.
                          Defaults to 600.
                        format: int64
                        type: integer
                    type: object
                  resources:
                    description: Requests and limits for hook and deployer pods.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  rollingParams:
                    description: Settings for replacing pods a few at a time.
                    properties:
                      intervalSeconds:
                        description: Accepted and unused, since the controller does
                          not poll.
                        format: int64
                        type: integer
                      maxSurge:
                        description: How many pods, or what percentage rounded up,
                          may run above the replicas. Defaults to 25%, or to 0 if
                          only a non-zero maxUnavailable is given.
                        x-kubernetes-int-or-string: true
                      maxUnavailable:
                        description: How many pods, or what percentage rounded down,
                          may be unavailable. Defaults to 25%, or to 0 if only a non-zero
                          maxSurge is given.
                        x-kubernetes-int-or-string: true
                      post:
                        description: A hook that runs once the new revision is fully
                          up.
                        properties:
                          execNewPod:
                            description: Runs a command in a pod of its own.
                            properties:
                              command:
                                description: The command to run, with its arguments.
                                items:
                                  type: string
                                type: array
                              containerName:
                                description: The container to copy. Defaults to the
                                  only one.
                                type: string
                              env:
                                description: Environment variables. A name may repeat.
                                items:
                                  properties:
                                    name:
                                      description: The variable's name.
                                      type: string
                                    value:
                                      description: Its value.
                                      nullable: true
                                      type: string
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                              volumes:
                                description: The names of the template's volumes to
                                  mount.
                                items:
                                  type: string
                                type: array
                            type: object
                          failurePolicy:
                            description: Abort, Retry or Ignore.
                            type: string
                          tagImages:
                            description: Points ImageStreamTags at the images being
                              rolled out.
                            items:
                              properties:
                                containerName:
                                  description: The container whose image is tagged.
                                    Defaults to the only one.
                                  type: string
                                to:
                                  description: The ImageStreamTag to write.
                                  properties:
                                    apiVersion:
                                      description: Unused.
                                      type: string
                                    fieldPath:
                                      description: Unused.
                                      type: string
                                    kind:
                                      description: The kind of the object.
                                      type: string
                                    name:
                                      description: Its name; stream:tag for an ImageStreamTag.
                                      type: string
                                    namespace:
                                      description: Its namespace. Defaults to this
                                        one.
                                      type: string
                                    resourceVersion:
                                      description: Unused.
                                      type: string
                                    uid:
                                      description: Unused.
                                      type: string
                                  type: object
                              type: object
                            type: array
                        type: object
                      pre:
                        description: A hook that runs before anything is scaled.
                        properties:
                          execNewPod:
                            description: Runs a command in a pod of its own.
                            properties:
                              command:
                                description: The command to run, with its arguments.
                                items:
                                  type: string
                                type: array
                              containerName:
                                description: The container to copy. Defaults to the
                                  only one.
                                type: string
                              env:
                                description: Environment variables. A name may repeat.
                                items:
                                  properties:
                                    name:
                                      description: The variable's name.
                                      type: string
                                    value:
                                      description: Its value.
                                      nullable: true
                                      type: string
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                              volumes:
                                description: The names of the template's volumes to
                                  mount.
                                items:
                                  type: string
                                type: array
                            type: object
                          failurePolicy:
                            description: Abort, Retry or Ignore.
                            type: string
                          tagImages:
                            description: Points ImageStreamTags at the images being
                              rolled out.
                            items:
                              properties:
                                containerName:
                                  description: The container whose image is tagged.
                                    Defaults to the only one.
                                  type: string
                                to:
                                  description: The ImageStreamTag to write.
                                  properties:
                                    apiVersion:
                                      description: Unused.
                                      type: string
                                    fieldPath:
                                      description: Unused.
                                      type: string
                                    kind:
                                      description: The kind of the object.
                                      type: string
                                    name:
                                      description: Its name; stream:tag for an ImageStreamTag.
                                      type: string
                                    namespace:
                                      description: Its namespace. Defaults to this
                                        one.
                                      type: string
                                    resourceVersion:
                                      description: Unused.
                                      type: string
                                    uid:
                                      description: Unused.
                                      type: string
                                  type: object
                              type: object
                            type: array
                        type: object
                      timeoutSeconds:
                        description: How long the rollout may go without progress.
                          Defaults to 600.
                        format: int64
                        type: integer
                      updatePeriodSeconds:
                        description: The least time between two scale-downs. Defaults
                          to 1, and may be 0.
                        format: int64
                        type: integer
                    type: object
                  type:
                    description: Rolling (the default), Recreate or Custom.
                    type: string
                type: object
              template:
                description: The pods to run. Every field of a pod template is kept,
                  listed here or not.
                properties:
                  metadata:
                    description: The pods' metadata.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: The pods' annotations.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: The pods' labels. They must match the selector.
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  spec:
                    description: A pod spec; see "kubectl explain pod.spec".
                    properties:
                      containers:
                        description: The pod's containers.
                        items:
                          properties:
                            env:
                              description: Environment variables. A name may repeat.
                              items:
                                properties:
                                  name:
                                    description: The variable's name.
                                    type: string
                                  value:
                                    description: Its value.
                                    nullable: true
                                    type: string
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              type: array
                            image:
                              description: The image. May be absent or blank if an
                                image trigger names the container.
                              nullable: true
                              type: string
                            name:
                              description: The container's name, unique in the pod.
                              type: string
                          required:
                          - name
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      initContainers:
                        description: Containers that run to completion first. Image
                          triggers may name them.
                        items:
                          properties:
                            env:
                              description: Environment variables. A name may repeat.
                              items:
                                properties:
                                  name:
                                    description: The variable's name.
                                    type: string
                                  value:
                                    description: Its value.
                                    nullable: true
                                    type: string
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              type: array
                            image:
                              description: The image. May be absent or blank if an
                                image trigger names the container.
                              nullable: true
                              type: string
                            name:
                              description: The container's name, unique in the pod.
                              type: string
                          required:
                          - name
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              test:
                description: Scales each revision to zero once its rollout has ended.
                type: boolean
              triggers:
                default:
                - type: ConfigChange
                description: What starts a rollout. Absent or null means one ConfigChange
                  trigger; an empty list means manual rollouts only.
                items:
                  properties:
                    imageChangeParams:
                      description: The tag that an ImageChange trigger follows.
                      properties:
                        automatic:
                          description: Roll out when the tag moves. If false, only
                            a manual rollout reads it.
                          type: boolean
                        containerNames:
                          description: The containers and init containers that get
                            the image.
                          items:
                            type: string
                          type: array
                        from:
                          description: The ImageStreamTag to follow.
                          properties:
                            apiVersion:
                              description: Unused.
                              type: string
                            fieldPath:
                              description: Unused.
                              type: string
                            kind:
                              description: The kind of the object.
                              type: string
                            name:
                              description: Its name; stream:tag for an ImageStreamTag.
                              type: string
                            namespace:
                              description: Its namespace. Defaults to this one.
                              type: string
                            resourceVersion:
                              description: Unused.
                              type: string
                            uid:
                              description: Unused.
                              type: string
                          type: object
                        lastTriggeredImage:
                          description: The image last injected. The record is status.lastTriggeredImages.
                          type: string
                      type: object
                    type:
                      description: ConfigChange or ImageChange.
                      type: string
                  type: object
                nullable: true
                type: array
                x-kubernetes-list-type: atomic
            type: object
          status:
            default:
              observedGeneration: 0
            description: What the controller last saw. Only the controller writes
              it.
            properties:
              availableReplicas:
                description: Pods that have been ready for minReadySeconds.
                format: int32
                type: integer
              conditions:
                description: Whether the pods are available, and how the rollout is
                  going.
                items:
                  properties:
                    lastTransitionTime:
                      description: When its status last changed.
                      format: date-time
                      type: string
                    lastUpdateTime:
                      description: When the condition last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      type: string
                    reason:
                      description: The cause, as one word for programs.
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    type:
                      description: Available, Progressing, PolicyValid, Releasable,
                        ConfigCurrent, Reconciling or Stalled.
                      type: string
                  type: object
                type: array
              desiredReplicas:
                description: spec.replicas as last seen, to put back if an update
                  drops it.
                format: int32
                type: integer
              details:
                description: Why the newest revision was made.
                properties:
                  causes:
                    description: The triggers that fired.
                    items:
                      properties:
                        imageTrigger:
                          description: The image behind an ImageChange.
                          properties:
                            from:
                              description: The image or the tag.
                              properties:
                                apiVersion:
                                  description: Unused.
                                  type: string
                                fieldPath:
                                  description: Unused.
                                  type: string
                                kind:
                                  description: The kind of the object.
                                  type: string
                                name:
                                  description: Its name; stream:tag for an ImageStreamTag.
                                  type: string
                                namespace:
                                  description: Its namespace. Defaults to this one.
                                  type: string
                                resourceVersion:
                                  description: Unused.
                                  type: string
                                uid:
                                  description: Unused.
                                  type: string
                              type: object
                          type: object
                        type:
                          description: ConfigChange, ImageChange or Manual.
                          type: string
                      type: object
                    type: array
                  message:
                    description: config change, image change or manual change.
                    type: string
                type: object
              lastTriggeredImages:
                description: The image last injected for each tag that a trigger follows.
                items:
                  properties:
                    image:
                      description: The injected image.
                      type: string
                    name:
                      description: The tag, as stream:tag.
                      type: string
                    namespace:
                      description: The stream's namespace.
                      type: string
                  type: object
                type: array
              latestVersion:
                description: The newest revision's number.
                format: int64
                type: integer
              observedGeneration:
                description: The generation that the conditions describe.
                format: int64
                type: integer
              readyReplicas:
                description: Ready pods of all revisions.
                format: int32
                type: integer
              releaseHolds:
                description: What ReleaseRules hold back. An entry with no tag holds
                  every rollout but a rollback.
                items:
                  properties:
                    allowManual:
                      description: It does not hold a rollout that someone asks for.
                      type: boolean
                    automatic:
                      description: A trigger will take the image as soon as it may.
                      type: boolean
                    image:
                      description: That tag's newest image.
                      type: string
                    instead:
                      description: An earlier image of the tag that may go in.
                      type: string
                    message:
                      description: What waits and why, for people.
                      type: string
                    nextInLine:
                      description: The images to go in next, which the tag's history
                        may have dropped.
                      items:
                        properties:
                          image:
                            description: The image.
                            type: string
                          since:
                            description: When the tag first had it.
                            format: date-time
                            type: string
                        type: object
                      type: array
                    reason:
                      description: WindowClosed, Frozen, InvalidRule, ImageTooNew,
                        NotSigned or CheckingSignature.
                      type: string
                    rule:
                      description: The ReleaseRule.
                      type: string
                    tag:
                      description: The tag, as namespace/stream:tag.
                      type: string
                    until:
                      description: When it ends, if that is known.
                      format: date-time
                      type: string
                  type: object
                type: array
              replicas:
                description: Pods of all revisions.
                format: int32
                type: integer
              rollout:
                description: The Progressing condition as facts. Absent while the
                  latest rollout is complete.
                properties:
                  cause:
                    description: The kind of fault, such as crash_loop or no_image.
                    type: string
                  hold:
                    description: 'What a policy''s gate waits for: approval or time.'
                    type: string
                  message:
                    description: What is waited for, or what went wrong.
                    type: string
                  revision:
                    description: The revision that this is about.
                    format: int64
                    type: integer
                  stuck:
                    description: The rollout has not ended and has a fault.
                    type: boolean
                type: object
              selector:
                description: The pods' label selector, for autoscalers.
                type: string
              triggeredBy:
                description: A summary of the triggers.
                type: string
              unavailableReplicas:
                description: Requested pods that are not available.
                format: int32
                type: integer
              updatedReplicas:
                description: Pods of the newest revision.
                format: int32
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .status.latestVersion
      name: Revision
      type: integer
    - jsonPath: .spec.replicas
      name: Desired
      type: integer
    - jsonPath: .status.updatedReplicas
      name: Current
      type: integer
    - jsonPath: .status.triggeredBy
      name: Triggered By
      type: string
    - jsonPath: .status.availableReplicas
      name: Available
      priority: 1
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Progressing")].reason
      name: Progress
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      priority: 1
      type: date
    name: direct
    schema:
      openAPIV3Schema:
        description: A pod template, the triggers that roll it out and the strategy
          for doing so. Each rollout is a ReplicationController named after the DeploymentConfig
          and the revision number.
        properties:
          apiVersion:
            description: The API group and version.
            type: string
          kind:
            description: Always DeploymentConfig.
            type: string
          metadata:
            type: object
          spec:
            description: What to run, and when and how to roll it out.
            properties:
              minReadySeconds:
                description: How long a pod must have been ready before it counts
                  as available.
                format: int32
                type: integer
              paused:
                description: Holds new revisions back. Scaling goes on.
                type: boolean
              replicas:
                description: How many pods to run. A new DeploymentConfig without
                  it gets 0, not 1. An update that drops it keeps the size.
                format: int32
                type: integer
              revisionHistoryLimit:
                default: 10
                description: How many old revisions to keep for rollbacks.
                format: int32
                type: integer
              rolloutRequest:
                description: Asks for one manual rollout. Written by rollkeeper and
                  the gateway.
                properties:
                  latest:
                    description: Resolve every image trigger first, automatic or not.
                    type: boolean
                  rollback:
                    description: Makes the request a rollback, which runs even while
                      paused.
                    properties:
                      to:
                        description: The revision whose template is restored.
                        format: int64
                        type: integer
                      version:
                        description: The request's version, or this does not count.
                        format: int64
                        type: integer
                    type: object
                  uid:
                    description: The UID of this DeploymentConfig. A copy of it ignores
                      the request.
                    type: string
                  version:
                    description: The revision to create. Counts only while it is status.latestVersion
                      + 1.
                    format: int64
                    type: integer
                type: object
              selector:
                additionalProperties:
                  type: string
                description: Labels that the pods carry. Defaults to the template's
                  labels.
                type: object
              strategy:
                description: How a new revision replaces the old one.
                properties:
                  activeDeadlineSeconds:
                    description: The limit for a whole rollout, hooks included. Defaults
                      to 21600.
                    format: int64
                    type: integer
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations for hook and deployer pods.
                    type: object
                  customParams:
                    description: Hands the rollout to a deployer pod, which does all
                      scaling and hooks.
                    properties:
                      command:
                        description: The command to run, with its arguments.
                        items:
                          type: string
                        type: array
                      environment:
                        description: Environment variables. A name may repeat.
                        items:
                          properties:
                            name:
                              description: The variable's name.
                              type: string
                            value:
                              description: Its value.
                              nullable: true
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      image:
                        description: Its image. Defaults to the controller's --deployer-image.
                        type: string
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels for hook and deployer pods.
                    type: object
                  recreateParams:
                    description: Settings for stopping every old pod before the first
                      new one starts.
                    properties:
                      mid:
                        description: A hook that runs once the old pods are gone,
                          before any new one starts.
                        properties:
                          execNewPod:
                            description: Runs a command in a pod of its own.
                            properties:
                              command:
                                description: The command to run, with its arguments.
                                items:
                                  type: string
                                type: array
                              containerName:
                                description: The container to copy. Defaults to the
                                  only one.
                                type: string
                              env:
                                description: Environment variables. A name may repeat.
                                items:
                                  properties:
                                    name:
                                      description: The variable's name.
                                      type: string
                                    value:
                                      description: Its value.
                                      nullable: true
                                      type: string
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                              volumes:
                                description: The names of the template's volumes to
                                  mount.
                                items:
                                  type: string
                                type: array
                            type: object
                          failurePolicy:
                            description: Abort, Retry or Ignore.
                            type: string
                          tagImages:
                            description: Points ImageStreamTags at the images being
                              rolled out.
                            items:
                              properties:
                                containerName:
                                  description: The container whose image is tagged.
                                    Defaults to the only one.
                                  type: string
                                to:
                                  description: The ImageStreamTag to write.
                                  properties:
                                    apiVersion:
                                      description: Unused.
                                      type: string
                                    fieldPath:
                                      description: Unused.
                                      type: string
                                    kind:
                                      description: The kind of the object.
                                      type: string
                                    name:
                                      description: Its name; stream:tag for an ImageStreamTag.
                                      type: string
                                    namespace:
                                      description: Its namespace. Defaults to this
                                        one.
                                      type: string
                                    resourceVersion:
                                      description: Unused.
                                      type: string
                                    uid:
                                      description: Unused.
                                      type: string
                                  type: object
                              type: object
                            type: array
                        type: object
                      post:
                        description: A hook that runs once the new revision is fully
                          up.
                        properties:
                          execNewPod:
                            description: Runs a command in a pod of its own.
                            properties:
                              command:
                                description: The command to run, with its arguments.
                                items:
                                  type: string
                                type: array
                              containerName:
                                description: The container to copy. Defaults to the
                                  only one.
                                type: string
                              env:
                                description: Environment variables. A name may repeat.
                                items:
                                  properties:
                                    name:
                                      description: The variable's name.
                                      type: string
                                    value:
                                      description: Its value.
                                      nullable: true
                                      type: string
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                              volumes:
                                description: The names of the template's volumes to
                                  mount.
                                items:
                                  type: string
                                type: array
                            type: object
                          failurePolicy:
                            description: Abort, Retry or Ignore.
                            type: string
                          tagImages:
                            description: Points ImageStreamTags at the images being
                              rolled out.
                            items:
                              properties:
                                containerName:
                                  description: The container whose image is tagged.
                                    Defaults to the only one.
                                  type: string
                                to:
                                  description: The ImageStreamTag to write.
                                  properties:
                                    apiVersion:
                                      description: Unused.
                                      type: string
                                    fieldPath:
                                      description: Unused.
                                      type: string
                                    kind:
                                      description: The kind of the object.
                                      type: string
                                    name:
                                      description: Its name; stream:tag for an ImageStreamTag.
                                      type: string
                                    namespace:
                                      description: Its namespace. Defaults to this
                                        one.
                                      type: string
                                    resourceVersion:
                                      description: Unused.
                                      type: string
                                    uid:
                                      description: Unused.
                                      type: string
                                  type: object
                              type: object
                            type: array
                        type: object
                      pre:
                        description: A hook that runs before anything is scaled.
                        properties:
                          execNewPod:
                            description: Runs a command in a pod of its own.
                            properties:
                              command:
                                description: The command to run, with its arguments.
                                items:
                                  type: string
                                type: array
                              containerName:
                                description: The container to copy. Defaults to the
                                  only one.
                                type: string
                              env:
                                description: Environment variables. A name may repeat.
                                items:
                                  properties:
                                    name:
                                      description: The variable's name.
                                      type: string
                                    value:
                                      description: Its value.
                                      nullable: true
                                      type: string
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                              volumes:
                                description: The names of the template's volumes to
                                  mount.
                                items:
                                  type: string
                                type: array
                            type: object
                          failurePolicy:
                            description: Abort, Retry or Ignore.
                            type: string
                          tagImages:
                            description: Points ImageStreamTags at the images being
                              rolled out.
                            items:
                              properties:
                                containerName:
                                  description: The container whose image is tagged.
                                    Defaults to the only one.
                                  type: string
                                to:
                                  description: The ImageStreamTag to write.
                                  properties:
                                    apiVersion:
                                      description: Unused.
                                      type: string
                                    fieldPath:
                                      description: Unused.
                                      type: string
                                    kind:
                                      description: The kind of the object.
                                      type: string
                                    name:
                                      description: Its name; stream:tag for an ImageStreamTag.
                                      type: string
                                    namespace:
                                      description: Its namespace. Defaults to this
                                        one.
                                      type: string
                                    resourceVersion:
                                      description: Unused.
                                      type: string
                                    uid:
                                      description: Unused.
                                      type: string
                                  type: object
                              type: object
                            type: array
                        type: object
                      timeoutSeconds:
                        description: How long the rollout may go without progress.
                          Defaults to 600.
                        format: int64
                        type: integer
                    type: object
                  resources:
                    description: Requests and limits for hook and deployer pods.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  rollingParams:
                    description: Settings for replacing pods a few at a time.
                    properties:
                      intervalSeconds:
                        description: Accepted and unused, since the controller does
                          not poll.
                        format: int64
                        type: integer
                      maxSurge:
                        description: How many pods, or what percentage rounded up,
                          may run above the replicas. Defaults to 25%, or to 0 if
                          only a non-zero maxUnavailable is given.
                        x-kubernetes-int-or-string: true
                      maxUnavailable:
                        description: How many pods, or what percentage rounded down,
                          may be unavailable. Defaults to 25%, or to 0 if only a non-zero
                          maxSurge is given.
                        x-kubernetes-int-or-string: true
                      post:
                        description: A hook that runs once the new revision is fully
                          up.
                        properties:
                          execNewPod:
                            description: Runs a command in a pod of its own.
                            properties:
                              command:
                                description: The command to run, with its arguments.
                                items:
                                  type: string
                                type: array
                              containerName:
                                description: The container to copy. Defaults to the
                                  only one.
                                type: string
                              env:
                                description: Environment variables. A name may repeat.
                                items:
                                  properties:
                                    name:
                                      description: The variable's name.
                                      type: string
                                    value:
                                      description: Its value.
                                      nullable: true
                                      type: string
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                              volumes:
                                description: The names of the template's volumes to
                                  mount.
                                items:
                                  type: string
                                type: array
                            type: object
                          failurePolicy:
                            description: Abort, Retry or Ignore.
                            type: string
                          tagImages:
                            description: Points ImageStreamTags at the images being
                              rolled out.
                            items:
                              properties:
                                containerName:
                                  description: The container whose image is tagged.
                                    Defaults to the only one.
                                  type: string
                                to:
                                  description: The ImageStreamTag to write.
                                  properties:
                                    apiVersion:
                                      description: Unused.
                                      type: string
                                    fieldPath:
                                      description: Unused.
                                      type: string
                                    kind:
                                      description: The kind of the object.
                                      type: string
                                    name:
                                      description: Its name; stream:tag for an ImageStreamTag.
                                      type: string
                                    namespace:
                                      description: Its namespace. Defaults to this
                                        one.
                                      type: string
                                    resourceVersion:
                                      description: Unused.
                                      type: string
                                    uid:
                                      description: Unused.
                                      type: string
                                  type: object
                              type: object
                            type: array
                        type: object
                      pre:
                        description: A hook that runs before anything is scaled.
                        properties:
                          execNewPod:
                            description: Runs a command in a pod of its own.
                            properties:
                              command:
                                description: The command to run, with its arguments.
                                items:
                                  type: string
                                type: array
                              containerName:
                                description: The container to copy. Defaults to the
                                  only one.
                                type: string
                              env:
                                description: Environment variables. A name may repeat.
                                items:
                                  properties:
                                    name:
                                      description: The variable's name.
                                      type: string
                                    value:
                                      description: Its value.
                                      nullable: true
                                      type: string
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                              volumes:
                                description: The names of the template's volumes to
                                  mount.
                                items:
                                  type: string
                                type: array
                            type: object
                          failurePolicy:
                            description: Abort, Retry or Ignore.
                            type: string
                          tagImages:
                            description: Points ImageStreamTags at the images being
                              rolled out.
                            items:
                              properties:
                                containerName:
                                  description: The container whose image is tagged.
                                    Defaults to the only one.
                                  type: string
                                to:
                                  description: The ImageStreamTag to write.
                                  properties:
                                    apiVersion:
                                      description: Unused.
                                      type: string
                                    fieldPath:
                                      description: Unused.
                                      type: string
                                    kind:
                                      description: The kind of the object.
                                      type: string
                                    name:
                                      description: Its name; stream:tag for an ImageStreamTag.
                                      type: string
                                    namespace:
                                      description: Its namespace. Defaults to this
                                        one.
                                      type: string
                                    resourceVersion:
                                      description: Unused.
                                      type: string
                                    uid:
                                      description: Unused.
                                      type: string
                                  type: object
                              type: object
                            type: array
                        type: object
                      timeoutSeconds:
                        description: How long the rollout may go without progress.
                          Defaults to 600.
                        format: int64
                        type: integer
                      updatePeriodSeconds:
                        description: The least time between two scale-downs. Defaults
                          to 1, and may be 0.
                        format: int64
                        type: integer
                    type: object
                  type:
                    description: Rolling (the default), Recreate or Custom.
                    type: string
                type: object
              template:
                description: The pods to run. Every field of a pod template is kept,
                  listed here or not.
                properties:
                  metadata:
                    description: The pods' metadata.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: The pods' annotations.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: The pods' labels. They must match the selector.
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  spec:
                    description: A pod spec; see "kubectl explain pod.spec".
                    properties:
                      containers:
                        description: The pod's containers.
                        items:
                          properties:
                            env:
                              description: Environment variables. A name may repeat.
                              items:
                                properties:
                                  name:
                                    description: The variable's name.
                                    type: string
                                  value:
                                    description: Its value.
                                    nullable: true
                                    type: string
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              type: array
                            image:
                              description: The image. May be absent or blank if an
                                image trigger names the container.
                              nullable: true
                              type: string
                            name:
                              description: The container's name, unique in the pod.
                              type: string
                          required:
                          - name
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      initContainers:
                        description: Containers that run to completion first. Image
                          triggers may name them.
                        items:
                          properties:
                            env:
                              description: Environment variables. A name may repeat.
                              items:
                                properties:
                                  name:
                                    description: The variable's name.
                                    type: string
                                  value:
                                    description: Its value.
                                    nullable: true
                                    type: string
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              type: array
                            image:
                              description: The image. May be absent or blank if an
                                image trigger names the container.
                              nullable: true
                              type: string
                            name:
                              description: The container's name, unique in the pod.
                              type: string
                          required:
                          - name
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              test:
                description: Scales each revision to zero once its rollout has ended.
                type: boolean
              triggers:
                default:
                - type: ConfigChange
                description: What starts a rollout. Absent or null means one ConfigChange
                  trigger; an empty list means manual rollouts only.
                items:
                  properties:
                    imageChangeParams:
                      description: The tag that an ImageChange trigger follows.
                      properties:
                        automatic:
                          description: Roll out when the tag moves. If false, only
                            a manual rollout reads it.
                          type: boolean
                        containerNames:
                          description: The containers and init containers that get
                            the image.
                          items:
                            type: string
                          type: array
                        from:
                          description: The ImageStreamTag to follow.
                          properties:
                            apiVersion:
                              description: Unused.
                              type: string
                            fieldPath:
                              description: Unused.
                              type: string
                            kind:
                              description: The kind of the object.
                              type: string
                            name:
                              description: Its name; stream:tag for an ImageStreamTag.
                              type: string
                            namespace:
                              description: Its namespace. Defaults to this one.
                              type: string
                            resourceVersion:
                              description: Unused.
                              type: string
                            uid:
                              description: Unused.
                              type: string
                          type: object
                        lastTriggeredImage:
                          description: The image last injected. The record is status.lastTriggeredImages.
                          type: string
                      type: object
                    type:
                      description: ConfigChange or ImageChange.
                      type: string
                  type: object
                nullable: true
                type: array
                x-kubernetes-list-type: atomic
            type: object
          status:
            default:
              observedGeneration: 0
            description: What the controller last saw. Only the controller writes
              it.
            properties:
              availableReplicas:
                description: Pods that have been ready for minReadySeconds.
                format: int32
                type: integer
              conditions:
                description: Whether the pods are available, and how the rollout is
                  going.
                items:
                  properties:
                    lastTransitionTime:
                      description: When its status last changed.
                      format: date-time
                      type: string
                    lastUpdateTime:
                      description: When the condition last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      type: string
                    reason:
                      description: The cause, as one word for programs.
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    type:
                      description: Available, Progressing, PolicyValid, Releasable,
                        ConfigCurrent, Reconciling or Stalled.
                      type: string
                  type: object
                type: array
              desiredReplicas:
                description: spec.replicas as last seen, to put back if an update
                  drops it.
                format: int32
                type: integer
              details:
                description: Why the newest revision was made.
                properties:
                  causes:
                    description: The triggers that fired.
                    items:
                      properties:
                        imageTrigger:
                          description: The image behind an ImageChange.
                          properties:
                            from:
                              description: The image or the tag.
                              properties:
                                apiVersion:
                                  description: Unused.
                                  type: string
                                fieldPath:
                                  description: Unused.
                                  type: string
                                kind:
                                  description: The kind of the object.
                                  type: string
                                name:
                                  description: Its name; stream:tag for an ImageStreamTag.
                                  type: string
                                namespace:
                                  description: Its namespace. Defaults to this one.
                                  type: string
                                resourceVersion:
                                  description: Unused.
                                  type: string
                                uid:
                                  description: Unused.
                                  type: string
                              type: object
                          type: object
                        type:
                          description: ConfigChange, ImageChange or Manual.
                          type: string
                      type: object
                    type: array
                  message:
                    description: config change, image change or manual change.
                    type: string
                type: object
              lastTriggeredImages:
                description: The image last injected for each tag that a trigger follows.
                items:
                  properties:
                    image:
                      description: The injected image.
                      type: string
                    name:
                      description: The tag, as stream:tag.
                      type: string
                    namespace:
                      description: The stream's namespace.
                      type: string
                  type: object
                type: array
              latestVersion:
                description: The newest revision's number.
                format: int64
                type: integer
              observedGeneration:
                description: The generation that the conditions describe.
                format: int64
                type: integer
              readyReplicas:
                description: Ready pods of all revisions.
                format: int32
                type: integer
              releaseHolds:
                description: What ReleaseRules hold back. An entry with no tag holds
                  every rollout but a rollback.
                items:
                  properties:
                    allowManual:
                      description: It does not hold a rollout that someone asks for.
                      type: boolean
                    automatic:
                      description: A trigger will take the image as soon as it may.
                      type: boolean
                    image:
                      description: That tag's newest image.
                      type: string
                    instead:
                      description: An earlier image of the tag that may go in.
                      type: string
                    message:
                      description: What waits and why, for people.
                      type: string
                    nextInLine:
                      description: The images to go in next, which the tag's history
                        may have dropped.
                      items:
                        properties:
                          image:
                            description: The image.
                            type: string
                          since:
                            description: When the tag first had it.
                            format: date-time
                            type: string
                        type: object
                      type: array
                    reason:
                      description: WindowClosed, Frozen, InvalidRule, ImageTooNew,
                        NotSigned or CheckingSignature.
                      type: string
                    rule:
                      description: The ReleaseRule.
                      type: string
                    tag:
                      description: The tag, as namespace/stream:tag.
                      type: string
                    until:
                      description: When it ends, if that is known.
                      format: date-time
                      type: string
                  type: object
                type: array
              replicas:
                description: Pods of all revisions.
                format: int32
                type: integer
              rollout:
                description: The Progressing condition as facts. Absent while the
                  latest rollout is complete.
                properties:
                  cause:
                    description: The kind of fault, such as crash_loop or no_image.
                    type: string
                  hold:
                    description: 'What a policy''s gate waits for: approval or time.'
                    type: string
                  message:
                    description: What is waited for, or what went wrong.
                    type: string
                  revision:
                    description: The revision that this is about.
                    format: int64
                    type: integer
                  stuck:
                    description: The rollout has not ended and has a fault.
                    type: boolean
                type: object
              selector:
                description: The pods' label selector, for autoscalers.
                type: string
              triggeredBy:
                description: A summary of the triggers.
                type: string
              unavailableReplicas:
                description: Requested pods that are not available.
                format: int32
                type: integer
              updatedReplicas:
                description: Pods of the newest revision.
                format: int32
                type: integer
            type: object
        type: object
    served: true
    storage: false
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
---
# Source: rollkeeper/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/name: rollkeeper
    app.kubernetes.io/part-of: rollkeeper
    app.kubernetes.io/version: 0.1.0
  name: imagestreams.image.openshift.io
spec:
  conversion:
    strategy: None
  group: image.openshift.io
  names:
    categories:
    - all
    kind: ImageStream
    listKind: ImageStreamList
    plural: imagestreams
    shortNames:
    - is
    singular: imagestream
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.dockerImageRepository
      name: Image Repository
      type: string
    - jsonPath: .status.tagNames
      name: Tags
      type: string
    - jsonPath: .status.updated
      name: Updated
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: Named tags that point at images by digest. Triggers follow them.
        properties:
          apiVersion:
            description: The API group and version.
            type: string
          kind:
            description: Always ImageStream.
            type: string
          metadata:
            type: object
          spec:
            description: Where the tags come from. Tags pushed to the cluster registry
              need no entry.
            properties:
              dockerImageRepository:
                description: A repository, with no tag or digest, whose tags are imported.
                type: string
              lookupPolicy:
                description: What short image names mean. Triggers ignore it.
                properties:
                  local:
                    description: In DeploymentConfigs, and in what rollkeeper apply
                      writes, they mean this stream's tags.
                    type: boolean
                type: object
              tags:
                description: Tags and their sources.
                items:
                  properties:
                    annotations:
                      additionalProperties:
                        type: string
                      description: Shown as the ImageStreamTag's annotations. With
                        rollkeeper.io/semver, or rollkeeper.io/tag-pattern and rollkeeper.io/tag-order,
                        the tag follows the best tag of the repository in from.
                      type: object
                    from:
                      description: The tag's source.
                      properties:
                        apiVersion:
                          description: Unused.
                          type: string
                        fieldPath:
                          description: Unused.
                          type: string
                        kind:
                          description: DockerImage, ImageStreamTag or ImageStreamImage.
                          type: string
                        name:
                          description: An image reference, [stream:]tag or [stream@]digest.
                          type: string
                        namespace:
                          description: The source stream's namespace. Defaults to
                            this one.
                          type: string
                        resourceVersion:
                          description: Unused.
                          type: string
                        uid:
                          description: Unused.
                          type: string
                      type: object
                    generation:
                      description: The stream's generation when the source last changed.
                        0 asks for a new import.
                      format: int64
                      type: integer
                    importPolicy:
                      description: How a DockerImage source is imported.
                      properties:
                        importMode:
                          description: Legacy or PreserveOriginal. Both pin a multi-platform
                            index.
                          type: string
                        insecure:
                          description: Allow plain HTTP and unverified certificates.
                          type: boolean
                        scheduled:
                          description: Poll the registry for a new digest.
                          type: boolean
                      type: object
                    name:
                      description: The tag's name.
                      type: string
                    reference:
                      description: Record the source as written, without asking its
                        registry.
                      type: boolean
                    referencePolicy:
                      description: Which registry the injected reference names.
                      properties:
                        type:
                          description: Source or Local. Both name the source's registry.
                          type: string
                      type: object
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            type: object
          status:
            default:
              observedGeneration: 0
            description: The image behind each tag.
            properties:
              conditions:
                description: Why spec.dockerImageRepository or the import interval
                  cannot be used.
                items:
                  properties:
                    generation:
                      description: The spec generation that this answers.
                      format: int64
                      type: integer
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      type: string
                    reason:
                      description: The cause, as one word for programs.
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    type:
                      description: ImportSuccess.
                      type: string
                  type: object
                type: array
              dockerImageRepository:
                description: This stream's repository in the cluster registry.
                type: string
              observedGeneration:
                description: The newest generation whose every spec tag has an image
                  or a condition.
                format: int64
                type: integer
              observedRepository:
                description: The last listing of spec.dockerImageRepository.
                properties:
                  name:
                    description: The repository.
                    type: string
                  tags:
                    description: The tags chosen for import.
                    items:
                      type: string
                    type: array
                type: object
              observedTags:
                description: What the importer last saw for each tag. A tag moves
                  only when this changes.
                items:
                  properties:
                    baseline:
                      description: Which writing of the spec tag pushed is up to date
                        for.
                      type: string
                    chosenTag:
                      description: The registry's tag below which the tag's rule does
                        not go.
                      type: string
                    generation:
                      description: The generation at that time.
                      format: int64
                      type: integer
                    imported:
                      description: The reference last taken from that source.
                      type: string
                    pushed:
                      description: The digest last seen in the cluster registry.
                      type: string
                    source:
                      description: The spec tag's source when it was last acted on.
                      type: string
                    tag:
                      description: The tag's name.
                      type: string
                  type: object
                type: array
              publicDockerImageRepository:
                description: The same under the registry's public name.
                type: string
              tagNames:
                description: The tags that moved last, for kubectl's table.
                type: string
              tags:
                description: Each tag's history, sorted by tag.
                items:
                  properties:
                    conditions:
                      description: Why the last import failed, if it did.
                      items:
                        properties:
                          generation:
                            description: The spec generation that this answers.
                            format: int64
                            type: integer
                          lastTransitionTime:
                            description: When the status last changed.
                            format: date-time
                            type: string
                          message:
                            description: The cause, for people.
                            type: string
                          reason:
                            description: The cause, as one word for programs.
                            type: string
                          status:
                            description: True, False or Unknown.
                            type: string
                          type:
                            description: ImportSuccess.
                            type: string
                        type: object
                      type: array
                    items:
                      description: The images that the tag has pointed at, newest
                        first.
                      items:
                        properties:
                          chosenTag:
                            description: The registry's tag that a tag rule picked.
                            type: string
                          created:
                            description: When the tag moved here.
                            format: date-time
                            type: string
                          dockerImageReference:
                            description: The reference to pull.
                            type: string
                          generation:
                            description: The spec generation that this answers.
                            format: int64
                            type: integer
                          image:
                            description: The digest.
                            type: string
                        type: object
                      type: array
                    tag:
                      description: The tag's name.
                      type: string
                  type: object
                type: array
              updated:
                description: When any tag last moved.
                format: date-time
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .status.dockerImageRepository
      name: Image Repository
      type: string
    - jsonPath: .status.tagNames
      name: Tags
      type: string
    - jsonPath: .status.updated
      name: Updated
      type: date
    name: direct
    schema:
      openAPIV3Schema:
        description: Named tags that point at images by digest. Triggers follow them.
        properties:
          apiVersion:
            description: The API group and version.
            type: string
          kind:
            description: Always ImageStream.
            type: string
          metadata:
            type: object
          spec:
            description: Where the tags come from. Tags pushed to the cluster registry
              need no entry.
            properties:
              dockerImageRepository:
                description: A repository, with no tag or digest, whose tags are imported.
                type: string
              lookupPolicy:
                description: What short image names mean. Triggers ignore it.
                properties:
                  local:
                    description: In DeploymentConfigs, and in what rollkeeper apply
                      writes, they mean this stream's tags.
                    type: boolean
                type: object
              tags:
                description: Tags and their sources.
                items:
                  properties:
                    annotations:
                      additionalProperties:
                        type: string
                      description: Shown as the ImageStreamTag's annotations. With
                        rollkeeper.io/semver, or rollkeeper.io/tag-pattern and rollkeeper.io/tag-order,
                        the tag follows the best tag of the repository in from.
                      type: object
                    from:
                      description: The tag's source.
                      properties:
                        apiVersion:
                          description: Unused.
                          type: string
                        fieldPath:
                          description: Unused.
                          type: string
                        kind:
                          description: DockerImage, ImageStreamTag or ImageStreamImage.
                          type: string
                        name:
                          description: An image reference, [stream:]tag or [stream@]digest.
                          type: string
                        namespace:
                          description: The source stream's namespace. Defaults to
                            this one.
                          type: string
                        resourceVersion:
                          description: Unused.
                          type: string
                        uid:
                          description: Unused.
                          type: string
                      type: object
                    generation:
                      description: The stream's generation when the source last changed.
                        0 asks for a new import.
                      format: int64
                      type: integer
                    importPolicy:
                      description: How a DockerImage source is imported.
                      properties:
                        importMode:
                          description: Legacy or PreserveOriginal. Both pin a multi-platform
                            index.
                          type: string
                        insecure:
                          description: Allow plain HTTP and unverified certificates.
                          type: boolean
                        scheduled:
                          description: Poll the registry for a new digest.
                          type: boolean
                      type: object
                    name:
                      description: The tag's name.
                      type: string
                    reference:
                      description: Record the source as written, without asking its
                        registry.
                      type: boolean
                    referencePolicy:
                      description: Which registry the injected reference names.
                      properties:
                        type:
                          description: Source or Local. Both name the source's registry.
                          type: string
                      type: object
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            type: object
          status:
            default:
              observedGeneration: 0
            description: The image behind each tag.
            properties:
              conditions:
                description: Why spec.dockerImageRepository or the import interval
                  cannot be used.
                items:
                  properties:
                    generation:
                      description: The spec generation that this answers.
                      format: int64
                      type: integer
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      type: string
                    reason:
                      description: The cause, as one word for programs.
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    type:
                      description: ImportSuccess.
                      type: string
                  type: object
                type: array
              dockerImageRepository:
                description: This stream's repository in the cluster registry.
                type: string
              observedGeneration:
                description: The newest generation whose every spec tag has an image
                  or a condition.
                format: int64
                type: integer
              observedRepository:
                description: The last listing of spec.dockerImageRepository.
                properties:
                  name:
                    description: The repository.
                    type: string
                  tags:
                    description: The tags chosen for import.
                    items:
                      type: string
                    type: array
                type: object
              observedTags:
                description: What the importer last saw for each tag. A tag moves
                  only when this changes.
                items:
                  properties:
                    baseline:
                      description: Which writing of the spec tag pushed is up to date
                        for.
                      type: string
                    chosenTag:
                      description: The registry's tag below which the tag's rule does
                        not go.
                      type: string
                    generation:
                      description: The generation at that time.
                      format: int64
                      type: integer
                    imported:
                      description: The reference last taken from that source.
                      type: string
                    pushed:
                      description: The digest last seen in the cluster registry.
                      type: string
                    source:
                      description: The spec tag's source when it was last acted on.
                      type: string
                    tag:
                      description: The tag's name.
                      type: string
                  type: object
                type: array
              publicDockerImageRepository:
                description: The same under the registry's public name.
                type: string
              tagNames:
                description: The tags that moved last, for kubectl's table.
                type: string
              tags:
                description: Each tag's history, sorted by tag.
                items:
                  properties:
                    conditions:
                      description: Why the last import failed, if it did.
                      items:
                        properties:
                          generation:
                            description: The spec generation that this answers.
                            format: int64
                            type: integer
                          lastTransitionTime:
                            description: When the status last changed.
                            format: date-time
                            type: string
                          message:
                            description: The cause, for people.
                            type: string
                          reason:
                            description: The cause, as one word for programs.
                            type: string
                          status:
                            description: True, False or Unknown.
                            type: string
                          type:
                            description: ImportSuccess.
                            type: string
                        type: object
                      type: array
                    items:
                      description: The images that the tag has pointed at, newest
                        first.
                      items:
                        properties:
                          chosenTag:
                            description: The registry's tag that a tag rule picked.
                            type: string
                          created:
                            description: When the tag moved here.
                            format: date-time
                            type: string
                          dockerImageReference:
                            description: The reference to pull.
                            type: string
                          generation:
                            description: The spec generation that this answers.
                            format: int64
                            type: integer
                          image:
                            description: The digest.
                            type: string
                        type: object
                      type: array
                    tag:
                      description: The tag's name.
                      type: string
                  type: object
                type: array
              updated:
                description: When any tag last moved.
                format: date-time
                type: string
            type: object
        type: object
    served: true
    storage: false
    subresources:
      status: {}
---
# Source: rollkeeper/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/name: rollkeeper
    app.kubernetes.io/part-of: rollkeeper
    app.kubernetes.io/version: 0.1.0
  name: notifiers.rollkeeper.io
spec:
  group: rollkeeper.io
  names:
    kind: Notifier
    listKind: NotifierList
    plural: notifiers
    singular: notifier
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.format
      name: Format
      type: string
    - jsonPath: .status.conditions[?(@.type=="Delivering")].status
      name: Delivering
      type: string
    - jsonPath: .status.delivered
      name: Delivered
      type: integer
    - jsonPath: .status.pending
      name: Pending
      type: integer
    - jsonPath: .status.dropped
      name: Dropped
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Delivering")].message
      name: Message
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: Sends a message when a rollout of a DeploymentConfig that it
          selects ends or needs a person.
        properties:
          spec:
            description: Where messages go, and which ones.
            properties:
              events:
                description: What to tell of. Absent means all but completed.
                items:
                  enum:
                  - failed
                  - stuck
                  - approval
                  - completed
                  - rolledBack
                  type: string
                minItems: 1
                type: array
              format:
                description: What the receiver expects. json is signed as Standard
                  Webhooks if the Secret has a signingKey.
                enum:
                - slack
                - teams
                - json
                type: string
              namespaceSelector:
                description: Only in the controller's namespace. It tells of the namespaces
                  that match; {} means all.
                properties:
                  matchExpressions:
                    description: Requirements that must all hold.
                    items:
                      properties:
                        key:
                          description: The label.
                          type: string
                        operator:
                          description: In, NotIn, Exists or DoesNotExist.
                          type: string
                        values:
                          description: For In and NotIn.
                          items:
                            type: string
                          type: array
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: Labels that must all have these values.
                    type: object
                type: object
                x-kubernetes-preserve-unknown-fields: true
              secret:
                description: The name of a Secret in this namespace, with the key
                  url and optionally signingKey.
                type: string
              selector:
                description: Of DeploymentConfigs, by their own labels. Absent means
                  all.
                properties:
                  matchExpressions:
                    description: Requirements that must all hold.
                    items:
                      properties:
                        key:
                          description: The label.
                          type: string
                        operator:
                          description: In, NotIn, Exists or DoesNotExist.
                          type: string
                        values:
                          description: For In and NotIn.
                          items:
                            type: string
                          type: array
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: Labels that must all have these values.
                    type: object
                type: object
                x-kubernetes-preserve-unknown-fields: true
            required:
            - secret
            - format
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            default:
              observedGeneration: 0
            description: Written by the controller.
            properties:
              conditions:
                description: Valid, and Delivering with the cause of the last failed
                  attempt.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    lastUpdateTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    reason:
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  type: object
                type: array
              cursors:
                description: How far each shard of the controller has read. Times
                  are Unix seconds.
                items:
                  properties:
                    ended:
                      description: Marks of the later endings that have been dealt
                        with.
                      type: string
                    shard:
                      description: The name of its Lease.
                      type: string
                    through:
                      description: Every rollout that ended until then has been dealt
                        with.
                      type: number
                    untold:
                      description: How many more of those there is no room to mark.
                      type: integer
                    waiting:
                      description: Marks of rollouts that are still stuck or awaiting
                        approval.
                      type: string
                    writtenAt:
                      type: number
                  type: object
                type: array
              delivered:
                default: 0
                description: Messages that the receiver has accepted.
                type: integer
              dropped:
                default: 0
                description: Messages that were given up.
                type: integer
              failedAttempts:
                description: Attempts that have failed in a row.
                type: integer
              lastDeliveredAt:
                description: When the receiver last accepted one.
                format: date-time
                type: string
              lastDropped:
                description: The last ten messages that were given up, and why.
                items:
                  properties:
                    droppedAt:
                      format: date-time
                      type: string
                    event:
                      type: string
                    id:
                      type: string
                    message:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    reason:
                      type: string
                    revision:
                      type: integer
                  type: object
                type: array
              observedGeneration:
                description: The generation that is in force.
                format: int64
                type: integer
              outbox:
                description: The messages that have yet to be delivered, oldest first.
                items:
                  properties:
                    at:
                      description: When it happened.
                      format: date-time
                      type: string
                    attempts:
                      description: How often sending it has failed.
                      type: integer
                    cause:
                      type: string
                    detail:
                      type: string
                    event:
                      type: string
                    id:
                      description: Its webhook-id.
                      type: string
                    images:
                      items:
                        properties:
                          container:
                            type: string
                          image:
                            type: string
                          stream:
                            description: The ImageStream that it came from.
                            type: string
                          tag:
                            description: The tag that a tag rule picked.
                            type: string
                        type: object
                      type: array
                    name:
                      description: The DeploymentConfig.
                      type: string
                    namespace:
                      type: string
                    queuedAt:
                      format: date-time
                      type: string
                    rejections:
                      description: How often the receiver has refused its content.
                      type: integer
                    revision:
                      type: integer
                    shard:
                      description: The cursor whose controller sends it.
                      type: string
                    trigger:
                      description: Why the revision was made.
                      type: string
                  type: object
                type: array
              pending:
                default: 0
                description: Messages in the outbox.
                type: integer
              retryAt:
                description: No message is sent before this time.
                format: date-time
                type: string
              test:
                description: The outcome of the last `rollkeeper notify test`.
                properties:
                  finishedAt:
                    format: date-time
                    type: string
                  message:
                    type: string
                  reason:
                    description: Absent if it was delivered.
                    type: string
                  request:
                    type: string
                  shard:
                    type: string
                type: object
              uid:
                description: The Notifier that this status belongs to. A restored
                  one starts afresh.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
# Source: rollkeeper/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/name: rollkeeper
    app.kubernetes.io/part-of: rollkeeper
    app.kubernetes.io/version: 0.1.0
  name: releaserules.rollkeeper.io
spec:
  group: rollkeeper.io
  names:
    kind: ReleaseRule
    listKind: ReleaseRuleList
    plural: releaserules
    singular: releaserule
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Valid")].status
      name: Valid
      type: string
    - jsonPath: .status.conditions[?(@.type=="Open")].status
      name: Open
      type: string
    - jsonPath: .status.conditions[?(@.type=="Open")].message
      name: Message
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: Says when the workloads that it selects may roll out, and with
          which images. Every rule applies.
        properties:
          spec:
            description: What is selected, and what it must wait for. No rule holds
              a rollback.
            properties:
              description:
                description: The reason, for those whom a window holds. Up to 200
                  characters.
                type: string
              minImageAgeSeconds:
                description: How long an image must have been at its tag.
                format: int32
                type: integer
              namespaceSelector:
                description: Only in the controller's namespace. The rule applies
                  in the namespaces that match; {} means all.
                properties:
                  matchExpressions:
                    description: Requirements that must all hold.
                    items:
                      properties:
                        key:
                          description: The label.
                          type: string
                        operator:
                          description: In, NotIn, Exists or DoesNotExist.
                          type: string
                        values:
                          description: For In and NotIn.
                          items:
                            type: string
                          type: array
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: Labels that must all have these values.
                    type: object
                type: object
                x-kubernetes-preserve-unknown-fields: true
              publicKeys:
                description: PEM keys. An image needs a cosign signature by one of
                  them.
                items:
                  type: string
                type: array
              selector:
                description: Of DeploymentConfigs and annotated workloads, by their
                  own labels. Absent means all.
                properties:
                  matchExpressions:
                    description: Requirements that must all hold.
                    items:
                      properties:
                        key:
                          description: The label.
                          type: string
                        operator:
                          description: In, NotIn, Exists or DoesNotExist.
                          type: string
                        values:
                          description: For In and NotIn.
                          items:
                            type: string
                          type: array
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: Labels that must all have these values.
                    type: object
                type: object
                x-kubernetes-preserve-unknown-fields: true
              windows:
                description: A rollout starts only while no deny window is active
                  and, if there are allow windows, one of them is.
                items:
                  properties:
                    allowManual:
                      description: It does not hold a rollout that someone asks for.
                      type: boolean
                    duration:
                      description: How long it lasts, such as 1h30m or 2d.
                      type: string
                    from:
                      description: When a one-off window starts. Absent means at once.
                      type: string
                    kind:
                      description: allow or deny.
                      type: string
                    schedule:
                      description: When a recurring window starts, as five cron fields.
                      type: string
                    timeZone:
                      description: An IANA name, such as Europe/Berlin. Default UTC.
                      type: string
                    until:
                      description: When it ends. Absent means never.
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            default:
              observedGeneration: 0
            description: Written by the controller.
            properties:
              conditions:
                description: Valid, and Open for the rule's own windows. A rule that
                  is not valid holds all that it selects.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    lastUpdateTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    reason:
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  type: object
                type: array
              observedGeneration:
                description: The generation that is in force.
                format: int64
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
# Source: rollkeeper/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/name: rollkeeper
    app.kubernetes.io/part-of: rollkeeper
    app.kubernetes.io/version: 0.1.0
  name: rolloutpolicies.rollkeeper.io
spec:
  group: rollkeeper.io
  names:
    kind: RolloutPolicy
    listKind: RolloutPolicyList
    plural: rolloutpolicies
    shortNames:
    - rp
    singular: rolloutpolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Valid")].status
      name: Valid
      type: string
    - jsonPath: .status.conditions[?(@.type=="Valid")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: Guards the rollouts of the DeploymentConfig with the same name.
        properties:
          spec:
            description: What a rollout must pass. It is fixed for each rollout when
              that starts.
            properties:
              checks:
                description: Prometheus queries that run during each hold.
                items:
                  properties:
                    failureLimit:
                      description: Failures tolerated in one rollout. One more rolls
                        it back. Default 0.
                      format: int32
                      type: integer
                    intervalSeconds:
                      description: Time between measurements. Default 30.
                      format: int32
                      type: integer
                    max:
                      description: The highest value that passes.
                      type: number
                    min:
                      description: The lowest value that passes.
                      type: number
                    name:
                      description: Names the check in messages.
                      type: string
                    query:
                      description: PromQL. $namespace, $name, $revision and $previous
                        are filled in.
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              cutover:
                description: Blue-green, in place of steps.
                properties:
                  approval:
                    description: Wait for `rollkeeper promote` before the switch.
                    type: boolean
                  keepOldSeconds:
                    description: How long the old pods stay after the switch. Default
                      30.
                    format: int32
                    type: integer
                  previewServices:
                    description: Services that select the new revision from its start.
                    items:
                      type: string
                    type: array
                  services:
                    description: Services that select the old revision until the new
                      one is fully available.
                    items:
                      type: string
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              failFast:
                description: Fail on a crash loop or an unusable image or config,
                  without waiting for the timeout.
                type: boolean
              probationSeconds:
                description: A revision that crashes this soon after it completes
                  fails, and the one before returns. 0 turns that off. The default
                  is the controller's --probation-seconds.
                format: int32
                type: integer
              rehearse:
                description: Before Recreate stops pods, try whether their successors
                  can start. The default is the controller's --rehearse.
                type: boolean
              steps:
                description: Canary steps, in order. First rollouts and rollbacks
                  skip them.
                items:
                  properties:
                    approval:
                      description: Also wait for `rollkeeper promote`.
                      type: boolean
                    holdSeconds:
                      description: How long to stay at this step once its pods are
                        available.
                      format: int32
                      type: integer
                    percent:
                      description: The new revision's share of the replicas, rounded
                        up. 1 to 100.
                      format: int32
                      type: integer
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              trackConfig:
                description: Each revision gets its own copies of the ConfigMaps and
                  Secrets that the template names, and an edit of one rolls out. It
                  needs the controller's --track-config.
                type: boolean
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            description: Written by the controller.
            properties:
              conditions:
                description: While `Valid` is False, the DeploymentConfig starts no
                  rollout.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    lastUpdateTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    reason:
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  type: object
                type: array
              observedGeneration:
                description: The generation that the conditions describe.
                format: int64
                type: integer
              pinnedServices:
                description: Services whose `deployment` selector the controller manages.
                items:
                  type: string
                type: array
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}

---
# Source: rollkeeper/templates/rbac-controller.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: rollkeeper
    app.kubernetes.io/part-of: rollkeeper
    app.kubernetes.io/version: 0.1.0
  name: rollkeeper-controller
rules:
- apiGroups:
  - apps.openshift.io
  resources:
  - deploymentconfigs
  verbs:
  - get
  - list
  - watch
  - patch
- apiGroups:
  - apps.openshift.io
  resources:
  - deploymentconfigs/status
  verbs:
  - patch
- apiGroups:
  - apps.openshift.io
  resources:
  - deploymentconfigs/finalizers
  verbs:
  - update
- apiGroups:
  - image.openshift.io
  resources:
  - imagestreams
  verbs:
  - get
  - list
  - watch
  - create
  - patch
- apiGroups:
  - image.openshift.io
  resources:
  - imagestreams/status
  verbs:
  - patch
- apiGroups:
  - ""
  resources:
  - replicationcontrollers
  - pods
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - rollkeeper.io
  resources:
  - rolloutpolicies
  verbs:
  - get
  - list
  - watch
  - patch
- apiGroups:
  - rollkeeper.io
  resources:
  - rolloutpolicies/status
  verbs:
  - patch
- apiGroups:
  - rollkeeper.io
  resources:
  - releaserules
  - notifiers
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - rollkeeper.io
  resources:
  - releaserules/status
  - notifiers/status
  verbs:
  - patch
- apiGroups:
  - ""
  resources:
  - services
  verbs:
  - get
  - list
  - watch
  - patch
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - list
- apiGroups:
  - ""
  resources:
  - serviceaccounts
  verbs:
  - get
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - list
- apiGroups:
  - apps
  resources:
  - deployments
  - statefulsets
  - daemonsets
  verbs:
  - get
  - list
  - watch
  - patch
- apiGroups:
  - batch
  resources:
  - cronjobs
  verbs:
  - get
  - list
  - watch
  - patch
- apiGroups:
  - authorization.k8s.io
  resources:
  - localsubjectaccessreviews
  verbs:
  - create
---
# Source: rollkeeper/templates/rbac-gateway.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: rollkeeper
    app.kubernetes.io/part-of: rollkeeper
    app.kubernetes.io/version: 0.1.0
  name: rollkeeper-gateway
rules:
- apiGroups:
  - ""
  resources:
  - users
  - groups
  - serviceaccounts
  verbs:
  - impersonate
- apiGroups:
  - authentication.k8s.io
  resources:
  - '*'
  verbs:
  - impersonate
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  - localsubjectaccessreviews
  verbs:
  - create
- apiGroups:
  - apps.openshift.io
  resources:
  - deploymentconfigs
  verbs:
  - get
  - list
  - patch
- apiGroups:
  - image.openshift.io
  resources:
  - imagestreams
  verbs:
  - get
  - list
  - create
  - patch
- apiGroups:
  - image.openshift.io
  resources:
  - imagestreams/status
  verbs:
  - patch
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - list
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - get
- apiGroups:
  - ""
  resources:
  - replicationcontrollers
  verbs:
  - get
  - create
- apiGroups:
  - ""
  resources:
  - pods/log
  verbs:
  - get
- apiGroups:
  - apiextensions.k8s.io
  resourceNames:
  - deploymentconfigs.apps.openshift.io
  - imagestreams.image.openshift.io
  resources:
  - customresourcedefinitions
  verbs:
  - get
- apiGroups:
  - apiextensions.k8s.io
  resourceNames:
  - imagestreamtags.image.openshift.io
  - imagestreamimages.image.openshift.io
  - imagestreamimports.image.openshift.io
  resources:
  - customresourcedefinitions
  verbs:
  - create
  - patch
  - delete
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - get
  - list
- apiGroups:
  - apiregistration.k8s.io
  resourceNames:
  - v1.apps.openshift.io
  - v1.image.openshift.io
  resources:
  - apiservices
  verbs:
  - get
  - patch
  - delete
- apiGroups:
  - apiregistration.k8s.io
  resourceNames:
  - v1.api.rollkeeper.io
  resources:
  - apiservices
  verbs:
  - create
  - patch
  - delete
- apiGroups:
  - rbac.authorization.k8s.io
  resourceNames:
  - rollkeeper-gateway
  resources:
  - clusterroles
  verbs:
  - get
---
# Source: rollkeeper/templates/rbac-users.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: rollkeeper
    app.kubernetes.io/part-of: rollkeeper
    app.kubernetes.io/version: 0.1.0
  name: system:deployer
rules:
- apiGroups:
  - ""
  resources:
  - replicationcontrollers
  verbs:
  - get
  - list
  - watch
  - update
  - patch
- apiGroups:
  - ""
  resources:
  - replicationcontrollers/scale
  verbs:
  - get
  - update
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - get
  - list
  - watch
  - create
- apiGroups:
  - ""
  resources:
  - pods/log
  verbs:
  - get
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - list
  - create
- apiGroups:
  - image.openshift.io
  resources:
  - imagestreamtags
  verbs:
  - create
  - update
---
# Source: rollkeeper/templates/rbac-users.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: rollkeeper
    app.kubernetes.io/part-of: rollkeeper
    app.kubernetes.io/version: 0.1.0
  name: system:image-puller
rules:
- apiGroups:
  - image.openshift.io
  resources:
  - imagestreams/layers
  verbs:
  - get
---
# Source: rollkeeper/templates/rbac-users.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: rollkeeper
    app.kubernetes.io/part-of: rollkeeper
    app.kubernetes.io/version: 0.1.0
  name: system:image-pusher
rules:
- apiGroups:
  - image.openshift.io
  resources:
  - imagestreams/layers
  verbs:
  - get
---
# Source: rollkeeper/templates/rbac-users.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: rollkeeper
    app.kubernetes.io/part-of: rollkeeper
    app.kubernetes.io/version: 0.1.0
  name: system:image-builder
rules:
- apiGroups:
  - image.openshift.io
  resources:
  - imagestreams/layers
  verbs:
  - get
- apiGroups:
  - image.openshift.io
  resources:
  - imagestreams
  verbs:
  - create
---
# Source: rollkeeper/templates/rbac-users.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: rollkeeper
    app.kubernetes.io/part-of: rollkeeper
    app.kubernetes.io/version: 0.1.0
  name: registry-viewer
rules:
- apiGroups:
  - image.openshift.io
  resources:
  - imagestreams
  - imagestreamtags
  - imagestreamimages
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - image.openshift.io
  resources:
  - imagestreams/layers
  verbs:
  - get
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - get
---
# Source: rollkeeper/templates/rbac-users.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: rollkeeper
    app.kubernetes.io/part-of: rollkeeper
    app.kubernetes.io/version: 0.1.0
  name: registry-editor
rules:
- apiGroups:
  - image.openshift.io
  resources:
  - imagestreams
  - imagestreamtags
  - imagestreamimages
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - image.openshift.io
  resources:
  - imagestreams/layers
  verbs:
  - get
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - get
- apiGroups:
  - image.openshift.io
  resources:
  - imagestreams
  - imagestreamtags
  verbs:
  - create
  - update
  - patch
  - delete
  - deletecollection
- apiGroups:
  - image.openshift.io
  resources:
  - imagestreamimports
  verbs:
  - create
---
# Source: rollkeeper/templates/rbac-users.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: rollkeeper
    app.kubernetes.io/part-of: rollkeeper
    app.kubernetes.io/version: 0.1.0
  name: registry-admin
rules:
- apiGroups:
  - image.openshift.io
  resources:
  - imagestreams
  - imagestreamtags
  - imagestreamimages
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - image.openshift.io
  resources:
  - imagestreams/layers
  verbs:
  - get
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - get
- apiGroups:
  - image.openshift.io
  resources:
  - imagestreams
  - imagestreamtags
  verbs:
  - create
  - update
  - patch
  - delete
  - deletecollection
- apiGroups:
  - image.openshift.io
  resources:
  - imagestreamimports
  verbs:
  - create
- apiGroups:
  - rbac.authorization.k8s.io
  resources:
  - rolebindings
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
---
# Source: rollkeeper/templates/rbac-users.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: rollkeeper
    app.kubernetes.io/part-of: rollkeeper
    app.kubernetes.io/version: 0.1.0
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
  name: rollkeeper-view
rules:
- apiGroups:
  - apps.openshift.io
  - ""
  resources:
  - deploymentconfigs
  - deploymentconfigs/log
  - deploymentconfigs/scale
  - deploymentconfigs/status
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - image.openshift.io
  - ""
  resources:
  - imagestreams
  - imagestreams/status
  - imagestreamtags
  - imagestreamimages
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - rollkeeper.io
  resources:
  - rolloutpolicies
  - rolloutpolicies/status
  - releaserules
  - releaserules/status
  - notifiers
  - notifiers/status
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - build.openshift.io
  resources:
  - buildconfigs
  - builds
  verbs:
  - list
---
# Source: rollkeeper/templates/rbac-users.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: rollkeeper
    app.kubernetes.io/part-of: rollkeeper
    app.kubernetes.io/version: 0.1.0
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
  name: rollkeeper-edit
rules:
- apiGroups:
  - apps.openshift.io
  - ""
  resources:
  - deploymentconfigs
  verbs:
  - create
  - update
  - patch
  - delete
  - deletecollection
- apiGroups:
  - apps.openshift.io
  - ""
  resources:
  - deploymentconfigs/scale
  verbs:
  - update
  - patch
- apiGroups:
  - apps.openshift.io
  - ""
  resources:
  - deploymentconfigs/instantiate
  - deploymentconfigs/rollback
  verbs:
  - create
- apiGroups:
  - image.openshift.io
  - ""
  resources:
  - imagestreams
  - imagestreamtags
  verbs:
  - create
  - update
  - patch
  - delete
  - deletecollection
- apiGroups:
  - image.openshift.io
  - ""
  resources:
  - imagestreamimports
  verbs:
  - create
- apiGroups:
  - image.openshift.io
  - ""
  resources:
  - imagestreams/layers
  verbs:
  - get
- apiGroups:
  - rollkeeper.io
  resources:
  - rolloutpolicies
  - notifiers
  verbs:
  - create
  - update
  - patch
  - delete
  - deletecollection
---
# Source: rollkeeper/templates/rbac-users.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: rollkeeper
    app.kubernetes.io/part-of: rollkeeper
    app.kubernetes.io/version: 0.1.0
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
  name: rollkeeper-admin
rules:
- apiGroups:
  - rollkeeper.io
  resources:
  - releaserules
  verbs:
  - create
  - update
  - patch
  - delete
  - deletecollection

---
# Source: rollkeeper/templates/rbac-controller.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rollkeeper-controller
  labels:
    app.kubernetes.io/name: rollkeeper
    app.kubernetes.io/part-of: rollkeeper
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rollkeeper-controller}
subjects:
  - {kind: ServiceAccount, name: rollkeeper-controller, namespace: "rollkeeper-system"}

---
# Source: rollkeeper/templates/rbac-gateway.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rollkeeper-gateway
  labels:
    app.kubernetes.io/name: rollkeeper
    app.kubernetes.io/part-of: rollkeeper
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rollkeeper-gateway}
subjects:
  - {kind: ServiceAccount, name: rollkeeper-gateway, namespace: "rollkeeper-system"}

---
# Source: rollkeeper/templates/rbac-controller.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rollkeeper-leases
  namespace: "rollkeeper-system"
  labels:
    app.kubernetes.io/name: rollkeeper
    app.kubernetes.io/part-of: rollkeeper
    app.kubernetes.io/version: 0.1.0
rules:
  - apiGroups:
    - coordination.k8s.io
    resources:
    - leases
    verbs:
    - get
    - create
    - patch
---
# Source: rollkeeper/templates/rbac-gateway.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/name: rollkeeper
    app.kubernetes.io/part-of: rollkeeper
    app.kubernetes.io/version: 0.1.0
  name: rollkeeper-gateway
  namespace: rollkeeper-system
rules:
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - create
- apiGroups:
  - ""
  resourceNames:
  - rollkeeper-gateway-ca
  resources:
  - secrets
  verbs:
  - get
  - patch
---
# Source: rollkeeper/templates/rbac-controller.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: rollkeeper-leases
  namespace: "rollkeeper-system"
  labels:
    app.kubernetes.io/name: rollkeeper
    app.kubernetes.io/part-of: rollkeeper
    app.kubernetes.io/version: 0.1.0
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rollkeeper-leases}
subjects:
  - {kind: ServiceAccount, name: rollkeeper-controller, namespace: "rollkeeper-system"}
---
# Source: rollkeeper/templates/rbac-gateway.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/name: rollkeeper
    app.kubernetes.io/part-of: rollkeeper
    app.kubernetes.io/version: 0.1.0
  name: rollkeeper-gateway
  namespace: rollkeeper-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: rollkeeper-gateway
subjects:
- kind: ServiceAccount
  name: rollkeeper-gateway
  namespace: rollkeeper-system
---
# Source: rollkeeper/templates/rbac-gateway.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/name: rollkeeper
    app.kubernetes.io/part-of: rollkeeper
    app.kubernetes.io/version: 0.1.0
  name: rollkeeper-gateway
  namespace: kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: extension-apiserver-authentication-reader
subjects:
- kind: ServiceAccount
  name: rollkeeper-gateway
  namespace: rollkeeper-system
---
# Source: rollkeeper/templates/services.yaml
# Apart from the others, so that exposing webhooks never exposes metrics.
apiVersion: v1
kind: Service
metadata:
  name: rollkeeper-controller-metrics
  namespace: "rollkeeper-system"
  labels:
    app.kubernetes.io/component: controller
    app.kubernetes.io/name: rollkeeper
    app.kubernetes.io/part-of: rollkeeper
    app.kubernetes.io/version: 0.1.0
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: rollkeeper
    app.kubernetes.io/component: controller
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
---
# Source: rollkeeper/templates/services.yaml
# Apart from the others, so that exposing webhooks never exposes metrics.
apiVersion: v1
kind: Service
metadata:
  name: rollkeeper-gateway-metrics
  namespace: "rollkeeper-system"
  labels:
    app.kubernetes.io/component: gateway
    app.kubernetes.io/name: rollkeeper
    app.kubernetes.io/part-of: rollkeeper
    app.kubernetes.io/version: 0.1.0
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: rollkeeper
    app.kubernetes.io/component: gateway
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
---
# Source: rollkeeper/templates/services.yaml
apiVersion: v1
kind: Service
metadata:
  name: rollkeeper-gateway
  namespace: "rollkeeper-system"
  labels:
    app.kubernetes.io/component: gateway
    app.kubernetes.io/name: rollkeeper
    app.kubernetes.io/part-of: rollkeeper
    app.kubernetes.io/version: 0.1.0
spec:
  selector:
    app.kubernetes.io/name: rollkeeper
    app.kubernetes.io/component: gateway
  ports:
    - {name: https, port: 443, targetPort: https}

---
# Source: rollkeeper/templates/deployments.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rollkeeper-controller
  namespace: "rollkeeper-system"
  labels:
    app.kubernetes.io/component: controller
    app.kubernetes.io/name: rollkeeper
    app.kubernetes.io/part-of: rollkeeper
    app.kubernetes.io/version: 0.1.0
spec:
  replicas: 2
  revisionHistoryLimit: 3
  selector:
    matchLabels:
      app.kubernetes.io/component: controller
      app.kubernetes.io/name: rollkeeper
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata:
      labels:
        app.kubernetes.io/component: controller
        app.kubernetes.io/name: rollkeeper
        app.kubernetes.io/part-of: rollkeeper
        app.kubernetes.io/version: 0.1.0
    spec:
      serviceAccountName: rollkeeper-controller
      # Our Services' names would turn into ROLLKEEPER_* variables, which are read as flags.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: controller
          image: "rollkeeper:0.1.0"
          imagePullPolicy: IfNotPresent
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          args:
            - run
          ports:
            - {name: metrics, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 180
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 100m
              memory: 192Mi
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/component: controller
                    app.kubernetes.io/name: rollkeeper
---
# Source: rollkeeper/templates/deployments.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rollkeeper-gateway
  namespace: "rollkeeper-system"
  labels:
    app.kubernetes.io/component: gateway
    app.kubernetes.io/name: rollkeeper
    app.kubernetes.io/part-of: rollkeeper
    app.kubernetes.io/version: 0.1.0
spec:
  replicas: 2
  revisionHistoryLimit: 3
  selector:
    matchLabels:
      app.kubernetes.io/component: gateway
      app.kubernetes.io/name: rollkeeper
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata:
      labels:
        app.kubernetes.io/component: gateway
        app.kubernetes.io/name: rollkeeper
        app.kubernetes.io/part-of: rollkeeper
        app.kubernetes.io/version: 0.1.0
    spec:
      serviceAccountName: rollkeeper-gateway
      # Our Services' names would turn into ROLLKEEPER_* variables, which are read as flags.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: gateway
          image: "rollkeeper:0.1.0"
          imagePullPolicy: IfNotPresent
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          args:
            - gateway
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: https, containerPort: 8443}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 180
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 50m
              memory: 128Mi
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/component: gateway
                    app.kubernetes.io/name: rollkeeper
