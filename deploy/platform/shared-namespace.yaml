# `oc new-app` and `oc process openshift//NAME` look here for everyone's Templates and streams.
apiVersion: v1
kind: Namespace
metadata:
  name: openshift
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rollkeeper-shared-viewer
  namespace: openshift
rules:
- apiGroups: [template.openshift.io]
  resources: [templates]
  verbs: [get, list, watch]
# For `oc process NAME -n openshift`. It stores nothing.
- apiGroups: [template.openshift.io]
  resources: [processedtemplates]
  verbs: [create]
- apiGroups: [image.openshift.io]
  resources: [imagestreams, imagestreamtags, imagestreamimages]
  verbs: [get, list, watch]
- apiGroups: [image.openshift.io]
  resources: [imagestreams/layers]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: rollkeeper-shared-viewers
  namespace: openshift
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rollkeeper-shared-viewer}
subjects:
- {kind: Group, apiGroup: rbac.authorization.k8s.io, name: "system:authenticated"}
