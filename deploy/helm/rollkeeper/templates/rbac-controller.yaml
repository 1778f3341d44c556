apiVersion: v1
kind: ServiceAccount
metadata: {{- include "rollkeeper.metadata" (dict "root" $ "name" "rollkeeper-controller") | nindent 2 }}

{{- $role := include "rollkeeper.read" (dict "root" $ "pattern" "files/rbac/controller.yaml") | fromJsonArray | first }}
{{- $leaseRules := list }}
{{- $rules := list }}
{{- range $role.rules }}
{{- if has "leases" .resources }}{{ $leaseRules = append $leaseRules . }}{{ else }}{{ $rules = append $rules . }}{{ end }}
{{- end }}
{{- /* ReleaseRules and Notifiers in our own namespace reach the others, and such a Notifier has its Secret here. */}}
{{- range $role.rules }}
{{- if and $.Values.namespaces (or (has "releaserules" .resources) (has "releaserules/status" .resources) (has "secrets" .resources)) }}{{ $leaseRules = append $leaseRules . }}{{ end }}
{{- end }}
{{- if (.Values.trackConfig).enabled }}
{{- $rules = concat $rules (include "rollkeeper.read" (dict "root" $ "pattern" "files/platform/track-config.yaml") | fromJsonArray | first).rules }}
{{- end }}

{{- /* Cluster-wide, this right would reach the Leases of the nodes and the control plane. */}}
{{- include "rollkeeper.controllerRole" (dict "root" $ "name" "rollkeeper-leases" "rules" $leaseRules) }}

{{- if .Values.namespaces }}
{{- $name := printf "rollkeeper-controller-%s" .Release.Namespace }}
{{- range uniq .Values.namespaces }}
{{- include "rollkeeper.controllerRole" (dict "root" $ "name" $name "namespace" . "rules" $rules) }}
{{- end }}
{{- $reading := list
  (dict "apiGroups" (list "image.openshift.io") "resources" (list "imagestreams") "verbs" (list "get"))
  (dict "apiGroups" (list "authorization.k8s.io") "resources" (list "localsubjectaccessreviews") "verbs" (list "create")) }}
{{- range uniq .Values.imageNamespaces }}
{{- if not (has . $.Values.namespaces) }}
{{- include "rollkeeper.controllerRole" (dict "root" $ "name" $name "namespace" . "rules" $reading) }}
{{- end }}
{{- end }}
{{- else }}
---
{{ set $role "rules" $rules | toYaml }}
{{- include "rollkeeper.clusterBinding" (dict "root" $ "name" "rollkeeper-controller") }}
{{- end }}
