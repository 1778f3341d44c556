# For RolloutPolicies with trackConfig. Only metadata is watched; content is read to compare it and to copy it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rollkeeper-track-config
rules:
- apiGroups: [""]
  resources: [configmaps, secrets]
  verbs: [get, list, watch, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rollkeeper-track-config
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rollkeeper-track-config}
subjects:
- {kind: ServiceAccount, name: rollkeeper-controller, namespace: rollkeeper-system}
