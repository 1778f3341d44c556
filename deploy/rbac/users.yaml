# These join the cluster's own view, edit and admin roles. Only the controller writes a status.
# The group "" serves none of these kinds, but old Roles name it, and an admin may grant only what they hold.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rollkeeper-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
- apiGroups: [apps.openshift.io, ""]
  resources: [deploymentconfigs, deploymentconfigs/log, deploymentconfigs/scale, deploymentconfigs/status]
  verbs: [get, list, watch]
- apiGroups: [image.openshift.io, ""]
  resources: [imagestreams, imagestreams/status, imagestreamtags, imagestreamimages]
  verbs: [get, list, watch]
- apiGroups: [rollkeeper.io]
  resources: [rolloutpolicies, rolloutpolicies/status, releaserules, releaserules/status, notifiers, notifiers/status]
  verbs: [get, list, watch]
# Nothing serves these. `oc status` warns of a list that is forbidden, and passes over one that is absent.
- apiGroups: [build.openshift.io]
  resources: [buildconfigs, builds]
  verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rollkeeper-edit
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
- apiGroups: [apps.openshift.io, ""]
  resources: [deploymentconfigs]
  verbs: [create, update, patch, delete, deletecollection]
- apiGroups: [apps.openshift.io, ""]
  resources: [deploymentconfigs/scale]
  verbs: [update, patch]
# `oc rollout latest` and `oc rollout undo`.
- apiGroups: [apps.openshift.io, ""]
  resources: [deploymentconfigs/instantiate, deploymentconfigs/rollback]
  verbs: [create]
- apiGroups: [image.openshift.io, ""]
  resources: [imagestreams, imagestreamtags]
  verbs: [create, update, patch, delete, deletecollection]
- apiGroups: [image.openshift.io, ""]
  resources: [imagestreamimports]
  verbs: [create]
# RBAC lets people grant only what they hold, and an admin must be able to bind system:image-puller.
- apiGroups: [image.openshift.io, ""]
  resources: [imagestreams/layers]
  verbs: [get]
- apiGroups: [rollkeeper.io]
  resources: [rolloutpolicies, notifiers]
  verbs: [create, update, patch, delete, deletecollection]
---
# A rule binds those who may edit, so only an admin writes one.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rollkeeper-admin
  labels:
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
- apiGroups: [rollkeeper.io]
  resources: [releaserules]
  verbs: [create, update, patch, delete, deletecollection]
