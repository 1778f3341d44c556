# OpenShift's names, with the rights that mean something here. Your registry decides who may push and pull.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:image-pusher
rules:
- apiGroups: [image.openshift.io]
  resources: [imagestreams/layers]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:image-builder
rules:
- apiGroups: [image.openshift.io]
  resources: [imagestreams/layers]
  verbs: [get]
- apiGroups: [image.openshift.io]
  resources: [imagestreams]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: registry-viewer
rules:
- apiGroups: [image.openshift.io]
  resources: [imagestreams, imagestreamtags, imagestreamimages]
  verbs: [get, list, watch]
- apiGroups: [image.openshift.io]
  resources: [imagestreams/layers]
  verbs: [get]
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: registry-editor
rules:
- apiGroups: [image.openshift.io]
  resources: [imagestreams, imagestreamtags, imagestreamimages]
  verbs: [get, list, watch]
- apiGroups: [image.openshift.io]
  resources: [imagestreams/layers]
  verbs: [get]
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get]
- apiGroups: [image.openshift.io]
  resources: [imagestreams, imagestreamtags]
  verbs: [create, update, patch, delete, deletecollection]
- apiGroups: [image.openshift.io]
  resources: [imagestreamimports]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: registry-admin
rules:
- apiGroups: [image.openshift.io]
  resources: [imagestreams, imagestreamtags, imagestreamimages]
  verbs: [get, list, watch]
- apiGroups: [image.openshift.io]
  resources: [imagestreams/layers]
  verbs: [get]
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get]
- apiGroups: [image.openshift.io]
  resources: [imagestreams, imagestreamtags]
  verbs: [create, update, patch, delete, deletecollection]
- apiGroups: [image.openshift.io]
  resources: [imagestreamimports]
  verbs: [create]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [rolebindings]
  verbs: [get, list, watch, create, update, patch, delete]
