{{- /* With --reuse-values, a release from an earlier chart has none of these keys. */}}
{{- $files := list }}
{{- if (.Values.templates).enabled }}
{{- $files = append $files "templates" }}
{{- if ne (toString .Values.templates.sharedNamespace) "false" }}{{ $files = append $files "shared-namespace" }}{{ end }}
{{- end }}
{{- if (.Values.projects).enabled }}{{ $files = append $files "projects" }}{{ end }}
{{- if and $files (not (include "rollkeeper.hasGateway" .)) }}
{{- fail "templates.enabled and projects.enabled need the gateway; set gateway.enabled=true, or turn them off" }}
{{- end }}

{{- range $files }}
{{- range include "rollkeeper.read" (dict "root" $ "pattern" (printf "files/platform/%s.yaml" .)) | fromJsonArray }}
{{- range .subjects }}
{{- if eq (.namespace | default "") "rollkeeper-system" }}{{ $_ := set . "namespace" $.Release.Namespace }}{{ end }}
{{- end }}
{{- /* Deleting the namespace would delete everyone's Templates and streams. */}}
{{- if eq .kind "Namespace" }}{{ $_ := set .metadata "annotations" (include "rollkeeper.keep" . | fromYaml) }}{{ end }}
{{- if or (hasPrefix "rollkeeper-" .metadata.name) (not (include "rollkeeper.isAnothers" (dict "root" $ "object" .))) }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
{{- end }}
