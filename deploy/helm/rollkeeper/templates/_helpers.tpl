{{- define "rollkeeper.labels" -}}
app.kubernetes.io/name: rollkeeper
app.kubernetes.io/part-of: rollkeeper
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/* The labels that pick one Deployment's pods. Takes a workload: see rollkeeper.workloads. */}}
{{- define "rollkeeper.selector" -}}
app.kubernetes.io/name: rollkeeper
app.kubernetes.io/component: {{ .component }}
{{- with .shard }}
rollkeeper.io/shard: {{ .name | quote }}
{{- end }}
{{- end }}

{{/* Takes root and name, and may take namespace and workload. */}}
{{- define "rollkeeper.metadata" -}}
{{- $labels := include "rollkeeper.labels" .root | fromYaml }}
{{- with .workload }}{{ $labels = merge $labels (include "rollkeeper.selector" . | fromYaml) }}{{ end -}}
name: {{ .name }}
namespace: {{ .namespace | default .root.Release.Namespace | quote }}
labels: {{- toYaml $labels | nindent 2 }}
{{- end }}

{{/* "true", or nothing. */}}
{{- define "rollkeeper.hasGateway" -}}
{{- $wanted := toString .Values.gateway.enabled }}
{{- if or (eq $wanted "true") (and (eq $wanted "auto") (not .Values.namespaces)) }}true{{ end }}
{{- end }}

{{/* One entry for each Deployment, as a YAML list. */}}
{{- define "rollkeeper.workloads" -}}
{{- if and .Values.shards .Values.namespaces }}
{{- fail "shards and namespaces are both set, but shards need cluster-wide rights; set only one" }}
{{- end }}
{{- $seen := list }}
{{- range .Values.shards }}
{{- if has .name $seen }}{{ fail (printf "two shards are named %s; rename one" .name) }}{{ end }}
{{- $seen = append $seen .name }}
- {name: rollkeeper-controller-{{ .name }}, component: controller, shard: {{ toJson . }}}
{{- else }}
- {name: rollkeeper-controller, component: controller}
{{- end }}
{{- if include "rollkeeper.hasGateway" . }}
- {name: rollkeeper-gateway, component: gateway}
{{- end }}
{{- end }}

{{/* What the spec of each of our pods has. */}}
{{- define "rollkeeper.podBasics" -}}
# Our Services' names would turn into ROLLKEEPER_* variables, which are read as flags.
enableServiceLinks: false
securityContext: {{- toYaml .Values.podSecurityContext | nindent 2 }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- end }}

{{/* What each of our containers has. */}}
{{- define "rollkeeper.containerBasics" -}}
{{- with .Values.image -}}
image: "{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}"
imagePullPolicy: {{ .pullPolicy }}
{{- end }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
terminationMessagePolicy: FallbackToLogsOnError
{{- end }}

{{/* Turns {pollSeconds: 5, createStreams: false} into list items for `args`. */}}
{{- define "rollkeeper.flags" -}}
{{- range $key, $value := . }}
{{- $flag := kebabcase $key }}
{{- if kindIs "bool" $value }}
- --{{ if not $value }}no-{{ end }}{{ $flag }}
{{- else if kindIs "slice" $value }}
- {{ printf "--%s=%s" $flag (join "," $value) | quote }}
{{- else if kindIs "string" $value }}
- {{ printf "--%s=%s" $flag $value | quote }}
{{- else }}
{{- /* As JSON, because a template prints 31536000 as 3.1536e+07. */}}
- --{{ $flag }}={{ toJson $value }}
{{- end }}
{{- end }}
{{- end }}

{{/* The controller's list items for `args`, from the value `routes`. An annotation may have commas. */}}
{{- define "rollkeeper.routeFlags" -}}
- {{ printf "--route-domain=%s" .domain | quote }}
{{- with .gateway }}
- {{ printf "--route-gateway=%s" . | quote }}
{{- end }}
{{- with (.ingress).className }}
- {{ printf "--route-ingress-class=%s" . | quote }}
{{- end }}
{{- range $flag, $annotations := dict "https-only" (.ingress).httpsOnlyAnnotations "redirect" (.ingress).redirectAnnotations }}
{{- range $key, $value := $annotations }}
- {{ printf "--route-%s-annotations=%s=%v" $flag $key $value | quote }}
{{- end }}
{{- end }}
{{- end }}

{{/* The objects in the files that match a pattern, with our labels, as a JSON list. Takes root and pattern. */}}
{{- define "rollkeeper.read" -}}
{{- $objects := list }}
{{- range $path, $_ := .root.Files.Glob .pattern }}
{{- range regexSplit "(?m)^---\\s*$" ($.root.Files.Get $path) -1 }}
{{- with fromYaml . }}
{{- if .Error }}{{ fail (printf "cannot read %s: %s" $path .Error) }}{{ end }}
{{- $_ := set .metadata "labels" (merge (include "rollkeeper.labels" $.root | fromYaml) (.metadata.labels | default dict)) }}
{{- $objects = append $objects . }}
{{- end }}
{{- end }}
{{- end }}
{{- if not $objects }}
{{- fail (printf "the chart has no %s; use it inside deploy/, or copy it with `helm package`" .pattern) }}
{{- end }}
{{- toJson $objects }}
{{- end }}

{{/* The annotations of an object that must outlive the release. */}}
{{- define "rollkeeper.keep" -}}
helm.sh/resource-policy: keep
argocd.argoproj.io/sync-options: Prune=false,Delete=false
{{- end }}

{{/* "true" if a cluster-wide object exists and is not this release's. Takes root and object. */}}
{{- define "rollkeeper.isAnothers" -}}
{{- with lookup .object.apiVersion .object.kind "" .object.metadata.name }}
{{- $owner := .metadata.annotations | default dict }}
{{- $release := printf "%s/%s" (get $owner "meta.helm.sh/release-namespace") (get $owner "meta.helm.sh/release-name") }}
{{- if ne $release (printf "%s/%s" $.root.Release.Namespace $.root.Release.Name) }}true{{ end }}
{{- end }}
{{- end }}

{{/* A Role and its binding to the controller. Takes root, name, namespace and rules. */}}
{{- define "rollkeeper.controllerRole" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "rollkeeper.metadata" . | nindent 2 }}
rules: {{- toYaml .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "rollkeeper.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .name }}}
subjects:
  - {kind: ServiceAccount, name: rollkeeper-controller, namespace: {{ .root.Release.Namespace | quote }}}
{{- end }}

{{/* Binds the ClusterRole `name` to the account of that name. Takes root and name. */}}
{{- define "rollkeeper.clusterBinding" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ .name }}
  labels: {{- include "rollkeeper.labels" .root | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ .name }}}
subjects:
  - {kind: ServiceAccount, name: {{ .name }}, namespace: {{ .root.Release.Namespace | quote }}}
{{- end }}
