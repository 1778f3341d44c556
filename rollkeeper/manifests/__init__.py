"""Reads OpenShift manifests of any age, converts them, and moves them into and out of a cluster."""
