"""The group `project.openshift.io`, a view of namespaces, and the access review that `oc login` needs."""
