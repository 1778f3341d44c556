{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
{{- range include "rollkeeper.workloads" . | fromYamlArray }}
{{- $sources := dict "metrics" $policy.metricsFrom }}
{{- if eq .component "gateway" }}
{{- $_ := set $sources "https" $policy.gatewayFrom }}
{{- else if $.Values.webhook.enabled }}
{{- $_ := set $sources "webhook" $policy.webhookFrom }}
{{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "rollkeeper.metadata" (dict "root" $ "name" .name "workload" .) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "rollkeeper.selector" . | nindent 6 }}
  policyTypes: [Ingress{{ if $policy.egress }}, Egress{{ end }}]
  ingress:
    {{- range $port, $peers := $sources }}
    - ports: [{port: {{ $port }}}]
      {{- with $peers }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- end }}
  {{- with $policy.egress }}
  egress: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- end }}
