# This role owns the APIService: deleting it hands v1 back to the plain CRD.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rollkeeper-gateway-routes
rules:
- apiGroups: [route.openshift.io]
  resources: [routes]
  verbs: [get, list]
- apiGroups: [apiregistration.k8s.io]
  resources: [apiservices]
  resourceNames: [v1.route.openshift.io]
  verbs: [get, patch, delete]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles]
  resourceNames: [rollkeeper-gateway-routes]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rollkeeper-gateway-routes
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rollkeeper-gateway-routes}
subjects:
- {kind: ServiceAccount, name: rollkeeper-gateway, namespace: rollkeeper-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rollkeeper-controller-routes
rules:
- apiGroups: [route.openshift.io]
  resources: [routes]
  verbs: [get, list, watch]
- apiGroups: [route.openshift.io]
  resources: [routes/status]
  verbs: [patch]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [list, watch]
- apiGroups: [gateway.networking.k8s.io]
  resources: [gateways, gatewayclasses]
  verbs: [get, list, watch]
# What Routes are translated to. Only objects with our label are watched, changed or deleted.
- apiGroups: [networking.k8s.io]
  resources: [ingresses]
  verbs: &keep [get, list, watch, create, patch, delete]
- apiGroups: [gateway.networking.k8s.io]
  resources: [httproutes, tlsroutes, backendtlspolicies, referencegrants, listenersets]
  verbs: *keep
- apiGroups: [""]
  resources: [secrets, configmaps, services]
  verbs: *keep
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rollkeeper-controller-routes
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rollkeeper-controller-routes}
subjects:
- {kind: ServiceAccount, name: rollkeeper-controller, namespace: rollkeeper-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rollkeeper-routes-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
- apiGroups: [route.openshift.io]
  resources: [routes, routes/status]
  verbs: [get, list, watch]
---
# No routes/status: it records who holds a host.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rollkeeper-routes-edit
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
- apiGroups: [route.openshift.io]
  resources: [routes]
  verbs: [create, update, patch, delete, deletecollection]
- apiGroups: [route.openshift.io]
  resources: [routes/custom-host]
  verbs: [create]
---
# The right routes/custom-host. The API server checks it, so a write that goes past the gateway needs it too.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: rollkeeper-routes
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [route.openshift.io], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [routes]}
  variables:
  # The chart puts routes.domain here.
  - {name: domain, expression: "'apps.sandbox.test'"}
  - name: right
    expression: >-
      authorizer.group('route.openshift.io').resource('routes').subresource('custom-host')
      .namespace(request.namespace).name(object.metadata.name)
  - {name: host, expression: "object.spec.?host.orValue('')"}
  - name: tls
    expression: >-
      [object.spec.?tls.?certificate.orValue(''), object.spec.?tls.?key.orValue(''),
      object.spec.?tls.?caCertificate.orValue(''), object.spec.?tls.?destinationCACertificate.orValue(''),
      object.spec.?tls.?externalCertificate.?name.orValue('')]
  - name: oldTls
    expression: >-
      oldObject == null ? ['', '', '', '', ''] :
      [oldObject.spec.?tls.?certificate.orValue(''), oldObject.spec.?tls.?key.orValue(''),
      oldObject.spec.?tls.?caCertificate.orValue(''), oldObject.spec.?tls.?destinationCACertificate.orValue(''),
      oldObject.spec.?tls.?externalCertificate.?name.orValue('')]
  validations:
  - expression: >-
      oldObject != null
      || (variables.host == '' && object.spec.?subdomain.orValue('') == '')
      || variables.host == object.metadata.name.replace('.', '-') + '-' + request.namespace + '.' + variables.domain
      || variables.right.check('create').allowed()
    message: "spec.host: choosing a host needs the right to create routes/custom-host; leave it out, or ask for that right"
  - expression: >-
      oldObject == null
      || (variables.host == oldObject.spec.?host.orValue('')
      && object.spec.?subdomain.orValue('') == oldObject.spec.?subdomain.orValue(''))
      || variables.right.check('update').allowed()
    message: "spec.host: changing a host needs the right to update routes/custom-host; delete the Route and create it again"
  - expression: >-
      [0, 1, 2, 3, 4].all(i, variables.tls[i] == '' || variables.tls[i] == variables.oldTls[i])
      || variables.right.check('create').allowed()
      || (oldObject != null && variables.right.check('update').allowed())
    message: "spec.tls: setting a certificate needs the right to create routes/custom-host; leave it out, or ask for that right"
  - expression: >-
      variables.tls[4] == '' || variables.tls[4] == variables.oldTls[4]
      || authorizer.group('').resource('secrets').namespace(request.namespace).name(variables.tls[4])
      .check('get').allowed()
    message: "spec.tls.externalCertificate: using a Secret needs the right to get it; name another, or ask for that right"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: rollkeeper-routes
spec:
  policyName: rollkeeper-routes
  validationActions: [Deny]
