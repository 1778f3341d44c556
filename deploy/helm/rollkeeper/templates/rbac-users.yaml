{{- if .Values.userRoles.enabled }}
{{- range $path, $_ := .Files.Glob "files/rbac/*" }}
{{- if not (has (base $path) (list "controller.yaml" "gateway.yaml")) }}
{{- range include "rollkeeper.read" (dict "root" $ "pattern" $path) | fromJsonArray }}
{{- /* Someone who has made a role of one of these names keeps it. */}}
{{- if not (and (eq (base $path) "registry-roles.yaml") (include "rollkeeper.isAnothers" (dict "root" $ "object" .))) }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
