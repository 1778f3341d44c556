"""The group `template.openshift.io`."""
