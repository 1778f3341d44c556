# No rollout starts in production from Friday afternoon to Monday morning, or over the holidays.
#   kubectl apply -f examples/windows.yaml
apiVersion: rollkeeper.io/v1
kind: ReleaseRule
metadata:
  name: weekend
spec:
  description: nobody is on call
  selector:
    matchLabels: {tier: prod}
  windows:
  - {kind: deny, schedule: "0 16 * * 5", duration: 64h, timeZone: Europe/Berlin, allowManual: true}
  - {kind: deny, from: "2027-12-24T00:00:00Z", until: "2028-01-02T00:00:00Z"}
