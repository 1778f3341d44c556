{{- $console := .Values.console | default dict }}
{{- if $console.enabled }}
{{- $name := "rollkeeper-console" }}
{{- $workload := dict "component" "console" }}
{{- $metadata := dict "root" $ "name" $name "workload" $workload }}
{{- $selector := include "rollkeeper.selector" $workload | fromYaml }}
{{- /* Without a host, only `kubectl port-forward` reaches it, whatever the network allows. */}}
{{- $exposed := not (empty $console.hosts) }}
{{- if and $exposed (not $console.from) (not $console.tokenSecret) }}
{{- fail "console.hosts is set, so any pod could read every app; name your sign-in proxy in console.from, or set console.tokenSecret" }}
{{- end }}
{{- if and (not $exposed) $console.from }}
{{- fail "console.from is set, but the console has no Service without console.hosts; add the name that browsers will use" }}
{{- end }}
{{- if gt (len .Values.namespaces) 40 }}
{{- fail "the console can follow at most 40 namespaces one by one; list fewer in namespaces, or turn console.enabled off" }}
{{- end }}
{{- $rules := include "rollkeeper.consoleRules" $console | fromYamlArray }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "rollkeeper.metadata" $metadata | nindent 2 }}
{{- range $namespace := .Values.namespaces }}
{{- $there := dict "root" $ "name" $name "namespace" $namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "rollkeeper.metadata" $there | nindent 2 }}
rules: {{- toYaml $rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "rollkeeper.metadata" $there | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ $.Release.Namespace | quote }}}
{{- else }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "rollkeeper.labels" $ | nindent 4 }}
rules: {{- toYaml $rules | nindent 2 }}
{{- include "rollkeeper.clusterBinding" (dict "root" $ "name" $name) }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "rollkeeper.metadata" $metadata | nindent 2 }}
spec:
  replicas: 1
  revisionHistoryLimit: 3
  selector:
    matchLabels: {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "rollkeeper.labels" $ | fromYaml) $selector ($console.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with $console.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "rollkeeper.podBasics" $ | nindent 6 }}
      containers:
        - name: console
          {{- include "rollkeeper.containerBasics" $ | nindent 10 }}
          args:
            - console
            - --read-only
            - --no-browser
            - --port=8080
            {{- if $exposed }}
            - --address=*
            {{- end }}
            {{- if not $console.tokenSecret }}
            - --no-token
            {{- end }}
            {{- range $console.hosts }}
            - {{ printf "--allowed-host=%s" . | quote }}
            {{- end }}
            {{- range .Values.namespaces }}
            - {{ printf "--namespace=%s" . | quote }}
            {{- end }}
          {{- with $console.tokenSecret }}
          env:
            - name: ROLLKEEPER_CONSOLE_TOKEN
              valueFrom:
                secretKeyRef: {name: {{ quote . }}, key: token}
          {{- end }}
          ports:
            - {name: http, containerPort: 8080}
          {{- if $exposed }}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
          {{- end }}
          resources: {{- toYaml ($console.resources | default dict) | nindent 12 }}
      {{- range $key := list "nodeSelector" "tolerations" }}
      {{- with get $console $key }}{{ dict $key . | toYaml | nindent 6 }}{{ end }}
      {{- end }}
{{- if $exposed }}
---
apiVersion: v1
kind: Service
metadata: {{- include "rollkeeper.metadata" $metadata | nindent 2 }}
spec:
  selector: {{- toYaml $selector | nindent 4 }}
  ports:
    - {name: http, port: 80, targetPort: http}
{{- end }}
{{- with $console.from }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "rollkeeper.metadata" $metadata | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- toYaml $selector | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: http}]
      from: {{- toYaml . | nindent 8 }}
{{- end }}
{{- end }}

{{- /* Takes the value `console`. */}}
{{- define "rollkeeper.consoleRules" }}
- {apiGroups: [apps.openshift.io], resources: [deploymentconfigs], verbs: [get, list, watch]}
- {apiGroups: [image.openshift.io], resources: [imagestreams], verbs: [get, list, watch]}
- {apiGroups: [image.openshift.io], resources: [imagestreamimages], verbs: [get]}
- {apiGroups: [route.openshift.io], resources: [routes], verbs: [list, watch]}
- {apiGroups: [rollkeeper.io], resources: [releaserules], verbs: [list]}
- {apiGroups: [""], resources: [replicationcontrollers, services], verbs: [list, watch]}
- {apiGroups: [""], resources: [pods], verbs: [get, list]}
- {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [list]}
- {apiGroups: [batch], resources: [cronjobs], verbs: [list]}
{{- if .hookOutput }}
- {apiGroups: [""], resources: [pods/log], verbs: [get]}
{{- end }}
{{- end }}
