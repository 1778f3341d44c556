# Rolls out the highest 1.x release from 1.2 on. Put your own repository in place of registry.example.com/shop/web.
#   rollkeeper apply -f examples/version-range.yaml
apiVersion: image.openshift.io/v1
kind: ImageStream
metadata:
  name: web
spec:
  tags:
  - name: stable
    from: {kind: DockerImage, name: registry.example.com/shop/web}
    annotations:
      rollkeeper.io/semver: "^1.2"
---
apiVersion: apps.openshift.io/v1
kind: DeploymentConfig
metadata:
  name: web
spec:
  replicas: 1
  selector: {app: web}
  triggers:
  - type: ConfigChange
  - type: ImageChange
    imageChangeParams:
      automatic: true
      containerNames: [web]
      from: {kind: ImageStreamTag, name: "web:stable"}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - name: web # No image: the trigger fills it in.
