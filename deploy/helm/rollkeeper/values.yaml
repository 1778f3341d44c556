image:
  # No image is published: build one with `make image IMAGE=...` and name it here.
  repository: rollkeeper
  # Default: the chart's appVersion. A digest wins over the tag.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# The CRDs and the ClusterRoles that people bind exist once in a cluster. Turn both off in any further release.
crds:
  enabled: true
userRoles:
  enabled: true

# More of OpenShift's APIs, which other charts may take for a sign of OpenShift. See docs/platform.md.
templates:
  enabled: false
  # Make the namespace `openshift`, and let everyone read its Templates and ImageStreams.
  sharedNamespace: true
projects:
  # This also lets each namespace's `admin` delete it, as on OpenShift.
  enabled: false
routes:
  # Needs Kubernetes 1.30. See docs/routes.md.
  enabled: false
  # A Route with no host gets NAME-NAMESPACE.DOMAIN. Point *.DOMAIN at your ingress controller.
  domain: ""
  # NAMESPACE/NAME of the Gateway that Routes attach to. Without it, they become Ingresses.
  gateway: ""
  ingress:
    className: ""
    # Your ingress controller's annotations that keep plain HTTP from an Ingress, and that redirect it.
    # With neither, a TLS Route is served only if it allows plain HTTP.
    httpsOnlyAnnotations: {}
    redirectAnnotations: {}

# Serve only these namespaces, with a Role in each and no cluster-wide right. They must exist.
namespaces: []
# With `namespaces`: other namespaces whose ImageStreams the served ones follow.
imageNamespaces: []
# One controller Deployment, Lease and webhook Service for each. Selectors must not overlap.
#   - {name: eu, selector: region=eu}
#   - {name: rest, selector: region!=eu}
shards: []

# Lets RolloutPolicies set trackConfig. The controller may then read, create and delete ConfigMaps and Secrets.
trackConfig:
  enabled: false

controller:
  # Flags of `rollkeeper run` in camel case, such as:
  #   registry: registry.example.com/apps   # HOST[/PREFIX]; see docs/registries.md
  #   allowedRegistries: [registry.example.com, "*.example.org"]
  #   allowedNotifierHosts: [hooks.slack.com]   # see docs/notifications.md
  #   pollSeconds: 30
  flags: {}
  # A Secret of type kubernetes.io/dockerconfigjson with the credential for the cluster registry.
  registryAuthSecret: ""
  # A ConfigMap whose key ca.crt holds more authorities to trust for registries.
  registryCaConfigMap: ""
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 192Mi}
  extraArgs: []
  extraEnv: []
  extraVolumes: []
  extraVolumeMounts: []
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  # Default: replicas prefer different nodes.
  affinity: {}
  topologySpreadConstraints: []
  priorityClassName: ""

webhook:
  enabled: true
  # A Secret whose key `token` holds the webhook secrets, one a line. Without it the chart makes
  # rollkeeper-webhook with a random token and keeps that across upgrades. Tools that only
  # render the chart, such as Argo CD, would get a new token each time and must set this.
  existingSecret: ""
  service:
    type: ClusterIP
    port: 80
    clusterIP: ""
    annotations: {}

gateway:
  # `auto` is on unless `namespaces` is set, since the gateway needs cluster-wide rights.
  enabled: auto
  # Flags of `rollkeeper gateway` in camel case. Those for registries and shared images follow the controller's.
  flags: {}
  replicas: 2
  resources:
    requests: {cpu: 50m, memory: 128Mi}
  extraArgs: []
  extraEnv: []
  extraVolumes: []
  extraVolumeMounts: []
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  topologySpreadConstraints: []
  priorityClassName: ""

# A read-only web console of every app that this release serves. It has no sign-in of its own: see docs/console.md.
console:
  enabled: false
  # The names that browsers use. Without any there is no Service, and only `kubectl port-forward` reaches it.
  hosts: []
  # With `hosts`, set one of these two: the NetworkPolicy peers that may connect, which should be your
  # sign-in proxy; or a Secret whose key `token` each request must carry.
  from: []
  tokenSecret: ""
  # Show hooks' output. The console's account may then read the log of every pod.
  hookOutput: false
  resources:
    requests: {cpu: 50m, memory: 128Mi}
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []

podSecurityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}

podDisruptionBudget:
  enabled: true

# These two need the Prometheus operator's CRDs.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}

# The Grafana dashboard as a ConfigMap, for a sidecar that looks for these labels.
dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}

networkPolicy:
  enabled: false
  # NetworkPolicy peers that may reach each port. An empty list allows any source.
  metricsFrom: []
  webhookFrom: []
  gatewayFrom: []
  # NetworkPolicy egress rules. An empty list leaves egress open; otherwise allow DNS, the API server, registries
  # and the receivers of Notifiers.
  egress: []
