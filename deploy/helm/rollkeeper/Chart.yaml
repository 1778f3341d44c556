apiVersion: v2
name: rollkeeper
description: OpenShift's DeploymentConfigs and image triggers for any Kubernetes
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
