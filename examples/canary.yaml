# Guards the DeploymentConfig in web.yaml. The check needs a controller with --prometheus-url.
apiVersion: rollkeeper.io/v1
kind: RolloutPolicy
metadata:
  name: web
spec:
  steps:
  - {percent: 20, holdSeconds: 120}
  - {percent: 50, approval: true}
  checks:
  - name: error-ratio
    query: |
      (sum(rate(http_requests_total{namespace="$namespace", deployment="$revision", code=~"5.."}[1m])) or vector(0))
        / sum(rate(http_requests_total{namespace="$namespace", deployment="$revision"}[1m]))
    max: 0.01
    intervalSeconds: 20
    failureLimit: 1
  failFast: true
