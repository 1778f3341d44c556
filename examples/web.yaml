# Rolls out whenever an image is pushed to <cluster registry>/<namespace>/web:latest.
#   rollkeeper apply -f examples/web.yaml
apiVersion: image.openshift.io/v1
kind: ImageStream
metadata:
  name: web
---
apiVersion: apps.openshift.io/v1
kind: DeploymentConfig
metadata:
  name: web
spec:
  replicas: 3
  selector:
    app: web
  strategy:
    type: Rolling
    rollingParams:
      maxSurge: 1
      maxUnavailable: 0
      timeoutSeconds: 120
  triggers:
    - type: ConfigChange
    - type: ImageChange
      imageChangeParams:
        automatic: true
        containerNames: [web]
        from:
          kind: ImageStreamTag
          name: web:latest
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
        - name: web # No image: the trigger fills it in.
          ports:
            - containerPort: 8080
          readinessProbe:
            httpGet:
              path: /
              port: 8080
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector:
    app: web
  ports:
    - port: 80
      targetPort: 8080
