{{- range $workload := include "rollkeeper.workloads" . | fromYamlArray }}
{{- $selector := include "rollkeeper.selector" . }}
---
# Apart from the others, so that exposing webhooks never exposes metrics.
apiVersion: v1
kind: Service
metadata: {{- include "rollkeeper.metadata" (dict "root" $ "name" (printf "%s-metrics" .name) "workload" .) | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- nindent 4 $selector }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
{{- if eq .component "gateway" }}
---
apiVersion: v1
kind: Service
metadata: {{- include "rollkeeper.metadata" (dict "root" $ "name" .name "workload" .) | nindent 2 }}
spec:
  selector: {{- nindent 4 $selector }}
  ports:
    - {name: https, port: 443, targetPort: https}
{{- else if $.Values.webhook.enabled }}
{{- $service := $.Values.webhook.service }}
{{- if and $service.clusterIP (gt (len $.Values.shards) 1) }}
{{- fail "webhook.service.clusterIP is set, but each shard has a Service of its own; leave it empty" }}
{{- end }}
{{- $name := printf "rollkeeper-webhook%s" (trimPrefix "rollkeeper-controller" .name) }}
---
apiVersion: v1
kind: Service
metadata: {{- include "rollkeeper.metadata" (dict "root" $ "name" $name "workload" .) | nindent 2 }}
  {{- with $service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $service.type }}
  {{- with $service.clusterIP }}
  clusterIP: {{ quote . }}
  {{- end }}
  selector: {{- nindent 4 $selector }}
  ports:
    - {name: webhook, port: {{ $service.port }}, targetPort: webhook}
{{- end }}
{{- end }}
