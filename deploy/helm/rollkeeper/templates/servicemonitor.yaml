{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: rollkeeper
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (include "rollkeeper.labels" . | fromYaml) .Values.serviceMonitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: rollkeeper
  endpoints:
    - port: metrics
      interval: {{ .Values.serviceMonitor.interval }}
      # A series' `namespace` is its DeploymentConfig's, not ours.
      honorLabels: true
      relabelings:
        - sourceLabels: [__meta_kubernetes_service_label_app_kubernetes_io_component]
          targetLabel: job
          replacement: rollkeeper-$1
        - sourceLabels: [__meta_kubernetes_service_label_rollkeeper_io_shard]
          targetLabel: shard
{{- end }}
