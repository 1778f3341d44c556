# This role owns the two APIServices: deleting it removes both groups.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rollkeeper-gateway-projects
rules:
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [rolebindings]
  verbs: [list, watch, create]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles]
  resourceNames: [admin]
  verbs: [bind]
- apiGroups: [apiregistration.k8s.io]
  resources: [apiservices]
  resourceNames: [v1.project.openshift.io, v1.authorization.openshift.io]
  verbs: [get, create, patch, delete]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles]
  resourceNames: [rollkeeper-gateway-projects]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rollkeeper-gateway-projects
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rollkeeper-gateway-projects}
subjects:
- {kind: ServiceAccount, name: rollkeeper-gateway, namespace: rollkeeper-system}
---
# RBAC sees no namespace in a project's address. So this only lets requests reach the gateway, which judges them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rollkeeper-project-user
rules:
- apiGroups: [project.openshift.io]
  resources: [projects]
  verbs: [get, list, watch, update, patch, delete]
- apiGroups: [project.openshift.io]
  resources: [projectrequests]
  verbs: [list]
- apiGroups: [authorization.openshift.io]
  resources: [subjectaccessreviews]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rollkeeper-project-users
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rollkeeper-project-user}
subjects:
- {kind: Group, apiGroup: rbac.authorization.k8s.io, name: "system:authenticated"}
---
# No such resource is served. The gateway asks for this right in the project's namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rollkeeper-project-admin
  labels:
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
- apiGroups: [rollkeeper.io]
  resources: [projects]
  verbs: [patch, delete]
---
# Bound to nobody.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: self-provisioner
rules:
- apiGroups: [project.openshift.io]
  resources: [projectrequests]
  verbs: [create]
---
# For scripts that bind it. Everyone who is logged in has this already.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: basic-user
rules:
- apiGroups: [project.openshift.io]
  resources: [projects]
  verbs: [list, watch]
- apiGroups: [project.openshift.io]
  resources: [projectrequests]
  verbs: [list]
