{{- range $index, $workload := include "rollkeeper.workloads" . | fromYamlArray }}
{{- $values := get $.Values .component }}
{{- $isController := eq .component "controller" }}
{{- $hasWebhook := and $isController $.Values.webhook.enabled }}
{{- $selector := include "rollkeeper.selector" . | fromYaml }}

{{- $flags := deepCopy $values.flags }}
{{- $volumes := list }}
{{- if $isController }}
  {{- with $.Values.namespaces }}{{ $_ := set $flags "namespaces" . }}{{ end }}
  {{- with .shard }}{{ $_ := set $flags "shardSelector" .selector }}{{ end }}
  {{- /* Named, so that old and new pods still exclude each other while an upgrade changes their scope. */}}
  {{- if or .shard $.Values.namespaces }}{{ $_ := set $flags "leaseName" (printf "rollkeeper%s" (trimPrefix "rollkeeper-controller" .name)) }}{{ end }}
  {{- if ($.Values.trackConfig).enabled }}{{ $_ := set $flags "trackConfig" true }}{{ end }}
  {{- if $hasWebhook }}
    {{- $_ := set $flags "webhookTokenFile" "/etc/rollkeeper/webhook/token" }}
    {{- $secret := $.Values.webhook.existingSecret | default "rollkeeper-webhook" }}
    {{- $volumes = append $volumes (dict "name" "webhook" "secret" (dict "secretName" $secret)) }}
  {{- end }}
{{- else }}
  {{- /* The gateway reads images' metadata by the controller's rules. */}}
  {{- range $key, $value := $.Values.controller.flags }}
    {{- if regexMatch "^(registry.*|.*Registries|sharedImageNamespaces)$" $key }}{{ $_ := set $flags $key $value }}{{ end }}
  {{- end }}
  {{- if ($.Values.routes).enabled }}{{ $_ := set $flags "routeDomain" $.Values.routes.domain }}{{ end }}
  {{- range list "templates" "projects" }}
    {{- if (get $.Values . | default dict).enabled }}{{ $_ := set $flags . true }}{{ end }}
  {{- end }}
{{- end }}
{{- if or $isController (ne (toString $flags.imageMetadata) "false") }}
  {{- with $.Values.controller.registryAuthSecret }}
    {{- $_ := set $flags "registryAuthFile" "/etc/rollkeeper/registry-auth/.dockerconfigjson" }}
    {{- $volumes = append $volumes (dict "name" "registry-auth" "secret" (dict "secretName" .)) }}
  {{- end }}
  {{- with $.Values.controller.registryCaConfigMap }}
    {{- $_ := set $flags "registryCaFile" "/etc/rollkeeper/registry-ca/ca.crt" }}
    {{- $volumes = append $volumes (dict "name" "registry-ca" "configMap" (dict "name" .)) }}
  {{- end }}
{{- end }}
{{- $mounts := list }}
{{- range $volumes }}
  {{- $mounts = append $mounts (dict "name" .name "mountPath" (printf "/etc/rollkeeper/%s" .name) "readOnly" true) }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "rollkeeper.metadata" (dict "root" $ "name" .name "workload" .) | nindent 2 }}
spec:
  replicas: {{ $values.replicas }}
  revisionHistoryLimit: 3
  selector:
    matchLabels: {{- toYaml $selector | nindent 6 }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata:
      labels: {{- merge (include "rollkeeper.labels" $ | fromYaml) $selector $values.podLabels | toYaml | nindent 8 }}
      {{- with $values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: rollkeeper-{{ .component }}
      {{- include "rollkeeper.podBasics" $ | nindent 6 }}
      containers:
        - name: {{ .component }}
          {{- include "rollkeeper.containerBasics" $ | nindent 10 }}
          args:
            - {{ ternary "run" "gateway" $isController }}
            {{- with include "rollkeeper.flags" $flags | trim }}{{ nindent 12 . }}{{ end }}
            {{- /* Hosts are claimed across namespaces, so the first shard serves every Route. */}}
            {{- if and ($.Values.routes).enabled (eq $index 0) }}{{ include "rollkeeper.routeFlags" $.Values.routes | nindent 12 }}{{ end }}
            {{- with $values.extraArgs }}{{ toYaml . | nindent 12 }}{{ end }}
          {{- with $values.extraEnv }}
          env: {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: metrics, containerPort: 8080}
            {{- if $hasWebhook }}
            - {name: webhook, containerPort: 8081}
            {{- else if not $isController }}
            - {name: https, containerPort: 8443}
            {{- end }}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 180
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 5
          resources: {{- toYaml $values.resources | nindent 12 }}
          {{- with concat $mounts $values.extraVolumeMounts }}
          volumeMounts: {{- toYaml . | nindent 12 }}
          {{- end }}
      {{- with concat $volumes $values.extraVolumes }}
      volumes: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- range $key := list "affinity" "nodeSelector" "tolerations" "topologySpreadConstraints" "priorityClassName" }}
      {{- with get $values $key }}{{ dict $key . | toYaml | nindent 6 }}{{ end }}
      {{- end }}
      {{- if not $values.affinity }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {{- toYaml $selector | nindent 20 }}
      {{- end }}
{{- if $.Values.podDisruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "rollkeeper.metadata" (dict "root" $ "name" .name "workload" .) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- toYaml $selector | nindent 6 }}
{{- end }}
{{- end }}
