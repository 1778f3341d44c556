apiVersion: v2
name: web
description: A DeploymentConfig that follows an ImageStream, with a hook that makes Helm 3 wait for it.
version: 1.0.0
