"""Keeps Ingresses or Gateway API objects in step with Routes. `convert` shares the pure `translation`."""
