# Only images with a cosign signature go in. Put your own key in place of the last line.
#   kubectl apply -f examples/signed-images.yaml
apiVersion: rollkeeper.io/v1
kind: ReleaseRule
metadata:
  name: signed
spec:
  publicKeys:
  - |
    THE CONTENT OF cosign.pub
