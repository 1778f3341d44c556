{{- if include "rollkeeper.hasGateway" . }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "rollkeeper.metadata" (dict "root" $ "name" "rollkeeper-gateway") | nindent 2 }}
{{- range include "rollkeeper.read" (dict "root" $ "pattern" "files/rbac/gateway.yaml") | fromJsonArray }}
{{- range append (.subjects | default list) .metadata }}
{{- if eq (.namespace | default "") "rollkeeper-system" }}{{ $_ := set . "namespace" $.Release.Namespace }}{{ end }}
{{- end }}
---
{{ toYaml . }}
{{- end }}
{{- include "rollkeeper.clusterBinding" (dict "root" $ "name" "rollkeeper-gateway") }}
{{- end }}
