{{- /* Templates, because Helm never upgrades what is in a chart's crds/ folder. */}}
{{- if .Values.crds.enabled }}
{{- range include "rollkeeper.read" (dict "root" $ "pattern" "files/crds/*") | fromJsonArray }}
{{- /* Deleting a CRD deletes every object of its kind, and so users' pods. */}}
{{- $keep := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false" }}
{{- $_ := set .metadata "annotations" (merge $keep (.metadata.annotations | default dict)) }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
