# An image goes in only once its tag has had it for an hour.
#   kubectl apply -f examples/minimum-age.yaml
apiVersion: rollkeeper.io/v1
kind: ReleaseRule
metadata:
  name: one-hour
spec:
  minImageAgeSeconds: 3600
