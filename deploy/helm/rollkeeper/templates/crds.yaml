{{- /* Templates, because Helm never upgrades what is in a chart's crds/ folder. */}}
{{- if .Values.crds.enabled }}
{{- $patterns := list "crds/*" }}
{{- range list "templates" "routes" }}
{{- if (get $.Values . | default dict).enabled }}{{ $patterns = append $patterns (printf "platform/%s-crd.yaml" .) }}{{ end }}
{{- end }}
{{- $pattern := printf "files/{%s}" (join "," $patterns) }}
{{- range include "rollkeeper.read" (dict "root" $ "pattern" $pattern) | fromJsonArray }}
{{- /* Deleting a CRD deletes every object of its kind, and so users' pods. */}}
{{- $keep := include "rollkeeper.keep" . | fromYaml }}
{{- $_ := set .metadata "annotations" (merge $keep (.metadata.annotations | default dict)) }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
