# For the `deployer` service account of a namespace whose DCs have customParams.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:deployer
rules:
- apiGroups: [""]
  resources: [replicationcontrollers]
  verbs: [get, list, watch, update, patch]
- apiGroups: [""]
  resources: [replicationcontrollers/scale]
  verbs: [get, update]
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch, create]
- apiGroups: [""]
  resources: [pods/log]
  verbs: [get]
- apiGroups: [""]
  resources: [events]
  verbs: [list, create]
- apiGroups: [image.openshift.io]
  resources: [imagestreamtags]
  verbs: [create, update]
