{{- /* Templates, because Helm never upgrades what is in a chart's crds/ folder. */}}
{{- if .Values.crds.enabled }}
{{- $pattern := ternary "files/{crds/*,platform/templates-crd.yaml}" "files/crds/*" ((.Values.templates).enabled | default false) }}
{{- range include "rollkeeper.read" (dict "root" $ "pattern" $pattern) | fromJsonArray }}
{{- /* Deleting a CRD deletes every object of its kind, and so users' pods. */}}
{{- $keep := include "rollkeeper.keep" . | fromYaml }}
{{- $_ := set .metadata "annotations" (merge $keep (.metadata.annotations | default dict)) }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
