apiVersion: v2
name: rollkeeper
description: OpenShift's DeploymentConfigs and image triggers for any Kubernetes
type: application
version: 0.1.0
appVersion: 0.1.0
# Tested on 1.29 and 1.34. "-0" admits a provider's suffix, as in 1.29.4-eks-abc. An upper bound would make
# Helm refuse every upgrade of the release once a managed cluster had moved past it.
kubeVersion: ">=1.29.0-0"
