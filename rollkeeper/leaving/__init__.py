"""The way out: from a DeploymentConfig to a Deployment, in files or with its pods running."""
