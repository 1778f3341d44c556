# Teaches kustomize about DeploymentConfigs, ImageStreams and RolloutPolicies. See docs/kustomize.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
openapi:
  path: schema.json
configurations:
- fields.yaml
