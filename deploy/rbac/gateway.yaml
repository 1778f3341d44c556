# This role also owns the two APIServices: deleting it hands v1 back to the plain CRDs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rollkeeper-gateway
rules:
# Requests for stored objects are forwarded as the user who made them.
- apiGroups: [""]
  resources: [users, groups, serviceaccounts]
  verbs: [impersonate]
# uids, and userextras/KEY for whatever keys the cluster's authenticators add.
- apiGroups: [authentication.k8s.io]
  resources: ["*"]
  verbs: [impersonate]
# The virtual endpoints act under this account, after reviewing the user's rights.
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews, localsubjectaccessreviews]
  verbs: [create]
- apiGroups: [apps.openshift.io]
  resources: [deploymentconfigs]
  verbs: [get, list, patch]
- apiGroups: [image.openshift.io]
  resources: [imagestreams]
  verbs: [get, list, create, patch]
- apiGroups: [image.openshift.io]
  resources: [imagestreams/status]
  verbs: [patch]
- apiGroups: [""]
  resources: [replicationcontrollers, pods/log]
  verbs: [get]
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list]
- apiGroups: [apiregistration.k8s.io]
  resources: [apiservices]
  resourceNames: [v1.apps.openshift.io, v1.image.openshift.io]
  verbs: [get, patch, delete]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles]
  resourceNames: [rollkeeper-gateway]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rollkeeper-gateway
  namespace: rollkeeper-system
rules:
# RBAC cannot limit a create to one name.
- apiGroups: [""]
  resources: [secrets]
  verbs: [create]
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [rollkeeper-gateway-ca]
  verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: rollkeeper-gateway
  namespace: rollkeeper-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rollkeeper-gateway}
subjects:
- {kind: ServiceAccount, name: rollkeeper-gateway, namespace: rollkeeper-system}
---
# To read which certificates the API server's front proxy uses.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: rollkeeper-gateway
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects:
- {kind: ServiceAccount, name: rollkeeper-gateway, namespace: rollkeeper-system}
