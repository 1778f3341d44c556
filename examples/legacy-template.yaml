# A Template as OpenShift 3 wrote them: no API groups, a generated password, a hook and a Route.
#   rollkeeper convert -f examples/legacy-template.yaml -p NAME=shop
apiVersion: v1
kind: Template
metadata:
  name: shop
labels:
  template: shop
parameters:
  - name: NAME
    required: true
  - name: REPLICAS
    value: "2"
  - name: PASSWORD
    generate: expression
    from: "[a-zA-Z0-9]{24}"
objects:
  - apiVersion: v1
    kind: Secret
    metadata:
      name: ${NAME}
    stringData:
      password: ${PASSWORD}
  - apiVersion: v1
    kind: ImageStream
    metadata:
      name: ${NAME}
  - apiVersion: v1
    kind: DeploymentConfig
    metadata:
      name: ${NAME}
    spec:
      replicas: ${{REPLICAS}}
      strategy:
        type: Recreate
        recreateParams:
          mid:
            failurePolicy: Abort
            execNewPod:
              command: [./migrate-database]
      triggers:
        - type: ConfigChange
        - type: ImageChange
          imageChangeParams:
            automatic: true
            containerNames: [app]
            from:
              kind: ImageStreamTag
              name: ${NAME}:latest
      template:
        metadata:
          labels:
            app: ${NAME}
        spec:
          containers:
            - name: app
              image: " "
              env:
                - name: DATABASE_PASSWORD
                  valueFrom:
                    secretKeyRef:
                      name: ${NAME}
                      key: password
  - apiVersion: v1
    kind: Service
    metadata:
      name: ${NAME}
    spec:
      selector:
        app: ${NAME}
      ports:
        - port: 8080
  - apiVersion: v1
    kind: Route
    metadata:
      name: ${NAME}
    spec:
      to:
        kind: Service
        name: ${NAME}
