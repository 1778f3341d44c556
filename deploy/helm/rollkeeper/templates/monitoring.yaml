{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: rollkeeper
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (include "rollkeeper.labels" . | fromYaml) .Values.prometheusRule.labels | toYaml | nindent 4 }}
spec: {{- .Files.Get "files/monitoring/alerts.yaml" | trim | nindent 2 }}
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: rollkeeper-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (include "rollkeeper.labels" . | fromYaml) .Values.dashboard.labels | toYaml | nindent 4 }}
data:
  rollkeeper.json: {{ .Files.Get "files/monitoring/dashboard.json" | toJson }}
{{- end }}
