# The image to import. Without one, the release follows pushes to <cluster registry>/<namespace>/<release>:latest.
image: ""
replicas: 2
env: {}
# Keep this below Helm's --timeout, so that a bad release fails with its cause.
timeoutSeconds: 120

waitJob:
  # Rollkeeper's own image. Set it for Helm 3, which waits for no custom resource.
  image: ""
  # Also wait out the revision's probation, 60 s by default.
  throughProbation: false
