{{- if .Values.userRoles.enabled }}
{{- range $path, $_ := .Files.Glob "files/rbac/*" }}
{{- if not (has (base $path) (list "controller.yaml" "gateway.yaml")) }}
{{- range include "rollkeeper.read" (dict "root" $ "pattern" $path) | fromJsonArray }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
