{{- /* With --reuse-values, a release from an earlier chart has none of these keys. */}}
{{- $files := list }}
{{- if (.Values.templates).enabled }}
{{- $files = append $files "templates" }}
{{- if ne (toString .Values.templates.sharedNamespace) "false" }}{{ $files = append $files "shared-namespace" }}{{ end }}
{{- end }}
{{- if (.Values.projects).enabled }}{{ $files = append $files "projects" }}{{ end }}
{{- if (.Values.routes).enabled }}
{{- $files = append $files "routes" }}
{{- if not .Values.routes.domain }}{{ fail "routes.enabled needs a domain for generated hosts; set routes.domain, such as apps.example.com" }}{{ end }}
{{- if .Values.namespaces }}{{ fail "routes.enabled and namespaces are both set, but only a controller that sees every namespace can keep a host to one of them; use shards, or turn Routes off" }}{{ end }}
{{- if semverCompare "<1.30.0-0" .Capabilities.KubeVersion.Version }}{{ fail "routes.enabled needs Kubernetes 1.30, for admission policies; upgrade the cluster, or turn Routes off" }}{{ end }}
{{- end }}
{{- if and $files (not (include "rollkeeper.hasGateway" .)) }}
{{- fail "templates.enabled, projects.enabled and routes.enabled need the gateway; set gateway.enabled=true, or turn them off" }}
{{- end }}

{{- range $files }}
{{- range include "rollkeeper.read" (dict "root" $ "pattern" (printf "files/platform/%s.yaml" .)) | fromJsonArray }}
{{- range .subjects }}
{{- if eq (.namespace | default "") "rollkeeper-system" }}{{ $_ := set . "namespace" $.Release.Namespace }}{{ end }}
{{- end }}
{{- range (.spec).variables }}
{{- if eq .name "domain" }}{{ $_ := set . "expression" (squote $.Values.routes.domain) }}{{ end }}
{{- end }}
{{- /* Deleting the namespace would delete everyone's Templates and streams. */}}
{{- if eq .kind "Namespace" }}{{ $_ := set .metadata "annotations" (include "rollkeeper.keep" . | fromYaml) }}{{ end }}
{{- if or (hasPrefix "rollkeeper-" .metadata.name) (not (include "rollkeeper.isAnothers" (dict "root" $ "object" .))) }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
{{- end }}

{{- if and (.Values.routes).enabled (.Values.routes).gateway }}
{{- /* A host with its own certificate, or with passthrough, needs a listener on this one Gateway. */}}
{{- $gateway := splitList "/" .Values.routes.gateway }}
{{- $rule := dict "apiGroups" (list "gateway.networking.k8s.io") "resources" (list "gateways") "resourceNames" (rest $gateway) "verbs" (list "patch") }}
{{- include "rollkeeper.controllerRole" (dict "root" $ "name" "rollkeeper-route-listeners" "namespace" (first $gateway) "rules" (list $rule)) }}
{{- end }}
