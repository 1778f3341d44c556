# This role owns the APIService: deleting it hands v1 back to the plain CRD.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rollkeeper-gateway-templates
rules:
- apiGroups: [template.openshift.io]
  resources: [templates]
  verbs: [get, list]
- apiGroups: [apiregistration.k8s.io]
  resources: [apiservices]
  resourceNames: [v1.template.openshift.io]
  verbs: [get, patch, delete]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles]
  resourceNames: [rollkeeper-gateway-templates]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rollkeeper-gateway-templates
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rollkeeper-gateway-templates}
subjects:
- {kind: ServiceAccount, name: rollkeeper-gateway, namespace: rollkeeper-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rollkeeper-templates-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
- apiGroups: [template.openshift.io]
  resources: [templates]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rollkeeper-templates-edit
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
- apiGroups: [template.openshift.io]
  resources: [templates]
  verbs: [create, update, patch, delete, deletecollection]
- apiGroups: [template.openshift.io]
  resources: [processedtemplates]
  verbs: [create]
