# This role also owns the APIServices: deleting it hands v1 back to the plain CRDs.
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
# Image metadata is fetched with the pull secrets of the stream's namespace, and by the controller's rules.
- apiGroups: [""]
  resources: [secrets]
  verbs: [list]
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get]
# It creates RCs only in dry runs, which check pod templates.
- apiGroups: [""]
  resources: [replicationcontrollers]
  verbs: [get, create]
- apiGroups: [""]
  resources: [pods/log]
  verbs: [get]
# For OpenAPI: it reads the stored kinds' schemas, and publishes the others' as empty CRDs.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames: [deploymentconfigs.apps.openshift.io, imagestreams.image.openshift.io]
  verbs: [get]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames:
  - imagestreamtags.image.openshift.io
  - imagestreamimages.image.openshift.io
  - imagestreamimports.image.openshift.io
  verbs: [create, patch, delete]
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list]
- apiGroups: [apiregistration.k8s.io]
  resources: [apiservices]
  resourceNames: [v1.apps.openshift.io, v1.image.openshift.io]
  verbs: [get, patch, delete]
- apiGroups: [apiregistration.k8s.io]
  resources: [apiservices]
  resourceNames: [v1.api.rollkeeper.io]
  verbs: [create, patch, delete]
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
