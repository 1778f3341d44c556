# Blue-green for the DeploymentConfig and the Service in web.yaml.
apiVersion: v1
kind: Service
metadata:
  name: web-preview
spec:
  selector:
    app: web
  ports:
  - port: 80
    targetPort: 8080
---
apiVersion: rollkeeper.io/v1
kind: RolloutPolicy
metadata:
  name: web
spec:
  cutover:
    services: [web]
    previewServices: [web-preview]
    approval: true
    keepOldSeconds: 60
  failFast: true
