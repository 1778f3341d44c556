"""A local cluster: a real control plane, a registry and a simulated node."""
