# An edit of the ConfigMap rolls out, and a rollback restores it.
#   kubectl apply -f examples/tracked-config.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  GREETING: hello
---
apiVersion: rollkeeper.io/v1
kind: RolloutPolicy
metadata:
  name: web
spec:
  trackConfig: true
---
apiVersion: apps.openshift.io/v1
kind: DeploymentConfig
metadata:
  name: web
spec:
  replicas: 1
  selector: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - name: web
        image: registry.example.com/shop/web:1
        envFrom:
        - configMapRef: {name: settings}
