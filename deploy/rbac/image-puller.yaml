# Bind this in a namespace to let another namespace's service accounts follow and copy its tags.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:image-puller
rules:
- apiGroups: [image.openshift.io]
  resources: [imagestreams/layers]
  verbs: [get]
