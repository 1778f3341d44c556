apiVersion: image.openshift.io/v1
kind: ImageStream
metadata:
  name: {{ .Release.Name }}
{{- with .Values.image }}
spec:
  tags:
    - name: latest
      from: {kind: DockerImage, name: {{ quote . }}}
{{- end }}
---
apiVersion: apps.openshift.io/v1
kind: DeploymentConfig
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingParams:
      timeoutSeconds: {{ .Values.timeoutSeconds }}
  triggers:
    - type: ConfigChange
    - type: ImageChange
      imageChangeParams:
        automatic: true
        containerNames: [web]
        from: {kind: ImageStreamTag, name: "{{ .Release.Name }}:latest"}
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}
    spec:
      containers:
        - name: web
          image: " " # The trigger fills it in. Without the gateway, leave this line out.
          {{- with .Values.env }}
          env:
            {{- range $name, $value := . }}
            - {name: {{ quote $name }}, value: {{ quote $value }}}
            {{- end }}
          {{- end }}
