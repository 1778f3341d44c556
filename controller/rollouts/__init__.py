"""The DeploymentConfig reconciler: read the caches, decide, write."""
