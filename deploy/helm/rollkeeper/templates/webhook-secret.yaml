{{- if and .Values.webhook.enabled (not .Values.webhook.existingSecret) }}
{{- $existing := lookup "v1" "Secret" .Release.Namespace "rollkeeper-webhook" }}
apiVersion: v1
kind: Secret
metadata: {{- include "rollkeeper.metadata" (dict "root" $ "name" "rollkeeper-webhook") | nindent 2 }}
data:
  token: {{ dig "data" "token" "" $existing | default (randAlphaNum 40 | b64enc) | quote }}
{{- end }}
