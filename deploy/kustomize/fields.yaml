# Written by hack/generate_kustomize.py.
nameReference:
- version: v1
  kind: ConfigMap
  fieldSpecs:
  - group: apps.openshift.io
    kind: DeploymentConfig
    path: spec/template/spec/containers/env/valueFrom/configMapKeyRef/name
  - group: apps.openshift.io
    kind: DeploymentConfig
    path: spec/template/spec/initContainers/env/valueFrom/configMapKeyRef/name
  - group: apps.openshift.io
    kind: DeploymentConfig
    path: spec/strategy/rollingParams/pre/execNewPod/env/valueFrom/configMapKeyRef/name
  - group: apps.openshift.io
    kind: DeploymentConfig
    path: spec/strategy/rollingParams/post/execNewPod/env/valueFrom/configMapKeyRef/name
  - group: apps.openshift.io
    kind: DeploymentConfig
    path: spec/strategy/recreateParams/pre/execNewPod/env/valueFrom/configMapKeyRef/name
  - group: apps.openshift.io
    kind: DeploymentConfig
    path: spec/strategy/recreateParams/mid/execNewPod/env/valueFrom/configMapKeyRef/name
  - group: apps.openshift.io
    kind: DeploymentConfig
    path: spec/strategy/recreateParams/post/execNewPod/env/valueFrom/configMapKeyRef/name
  - group: apps.openshift.io
    kind: DeploymentConfig
    path: spec/strategy/customParams/environment/valueFrom/configMapKeyRef/name
  - group: apps.openshift.io
    kind: DeploymentConfig
    path: spec/template/spec/containers/envFrom/configMapRef/name
  - group: apps.openshift.io
    kind: DeploymentConfig
    path: spec/template/spec/initContainers/envFrom/configMapRef/name
  - group: apps.openshift.io
    kind: DeploymentConfig
    path: spec/template/spec/volumes/configMap/name
  - group: apps.openshift.io
    kind: DeploymentConfig
    path: spec/template/spec/volumes/projected/sources/configMap/name
- version: v1
  kind: Secret
  fieldSpecs:
  - group: apps.openshift.io
    kind: DeploymentConfig
    path: spec/template/spec/containers/env/valueFrom/secretKeyRef/name
  - group: apps.openshift.io
    kind: DeploymentConfig
    path: spec/template/spec/initContainers/env/valueFrom/secretKeyRef/name
  - group: apps.openshift.io
    kind: DeploymentConfig
    path: spec/strategy/rollingParams/pre/execNewPod/env/valueFrom/secretKeyRef/name
  - group: apps.openshift.io
    kind: DeploymentConfig
    path: spec/strategy/rollingParams/post/execNewPod/env/valueFrom/secretKeyRef/name
  - group: apps.openshift.io
    kind: DeploymentConfig
    path: spec/strategy/recreateParams/pre/execNewPod/env/valueFrom/secretKeyRef/name
  - group: apps.openshift.io
    kind: DeploymentConfig
    path: spec/strategy/recreateParams/mid/execNewPod/env/valueFrom/secretKeyRef/name
  - group: apps.openshift.io
    kind: DeploymentConfig
    path: spec/strategy/recreateParams/post/execNewPod/env/valueFrom/secretKeyRef/name
  - group: apps.openshift.io
    kind: DeploymentConfig
    path: spec/strategy/customParams/environment/valueFrom/secretKeyRef/name
  - group: apps.openshift.io
    kind: DeploymentConfig
    path: spec/template/spec/containers/envFrom/secretRef/name
  - group: apps.openshift.io
    kind: DeploymentConfig
    path: spec/template/spec/initContainers/envFrom/secretRef/name
  - group: apps.openshift.io
    kind: DeploymentConfig
    path: spec/template/spec/volumes/secret/secretName
  - group: apps.openshift.io
    kind: DeploymentConfig
    path: spec/template/spec/volumes/projected/sources/secret/name
  - group: apps.openshift.io
    kind: DeploymentConfig
    path: spec/template/spec/imagePullSecrets/name
  - group: route.openshift.io
    kind: Route
    path: spec/tls/externalCertificate/name
  - group: rollkeeper.io
    kind: Notifier
    path: spec/secret
- version: v1
  kind: ServiceAccount
  fieldSpecs:
  - group: apps.openshift.io
    kind: DeploymentConfig
    path: spec/template/spec/serviceAccountName
  - group: apps.openshift.io
    kind: DeploymentConfig
    path: spec/template/spec/serviceAccount
- version: v1
  kind: PersistentVolumeClaim
  fieldSpecs:
  - group: apps.openshift.io
    kind: DeploymentConfig
    path: spec/template/spec/volumes/persistentVolumeClaim/claimName
- version: v1
  kind: Service
  fieldSpecs:
  - group: rollkeeper.io
    kind: RolloutPolicy
    path: spec/cutover/services
  - group: rollkeeper.io
    kind: RolloutPolicy
    path: spec/cutover/previewServices
  - group: route.openshift.io
    kind: Route
    path: spec/to/name
  - group: route.openshift.io
    kind: Route
    path: spec/alternateBackends/name
- group: scheduling.k8s.io
  version: v1
  kind: PriorityClass
  fieldSpecs:
  - group: apps.openshift.io
    kind: DeploymentConfig
    path: spec/template/spec/priorityClassName
- group: apps.openshift.io
  kind: DeploymentConfig
  fieldSpecs:
  - kind: HorizontalPodAutoscaler
    path: spec/scaleTargetRef/name
commonLabels:
- group: apps.openshift.io
  kind: DeploymentConfig
  path: spec/template/metadata/labels
  create: true
- group: apps.openshift.io
  kind: DeploymentConfig
  path: spec/selector
- group: apps.openshift.io
  kind: DeploymentConfig
  path: spec/template/spec/affinity/podAffinity/preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm/labelSelector/matchLabels
- group: apps.openshift.io
  kind: DeploymentConfig
  path: spec/template/spec/affinity/podAffinity/requiredDuringSchedulingIgnoredDuringExecution/labelSelector/matchLabels
- group: apps.openshift.io
  kind: DeploymentConfig
  path: spec/template/spec/affinity/podAntiAffinity/preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm/labelSelector/matchLabels
- group: apps.openshift.io
  kind: DeploymentConfig
  path: spec/template/spec/affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution/labelSelector/matchLabels
- group: apps.openshift.io
  kind: DeploymentConfig
  path: spec/template/spec/topologySpreadConstraints/labelSelector/matchLabels
templateLabels:
- group: apps.openshift.io
  kind: DeploymentConfig
  path: spec/template/metadata/labels
  create: true
commonAnnotations:
- group: apps.openshift.io
  kind: DeploymentConfig
  path: spec/template/metadata/annotations
  create: true
replicas:
- group: apps.openshift.io
  kind: DeploymentConfig
  path: spec/replicas
  create: true
images:
- group: apps.openshift.io
  kind: DeploymentConfig
  path: spec/strategy/customParams/image
- group: image.openshift.io
  kind: ImageStream
  path: spec/tags/from/name
