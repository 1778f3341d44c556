# Prometheus rules. Each alert has an entry under its own name in docs/monitoring.md.
groups:
- name: rollkeeper-rollouts
  rules:
  - alert: RollkeeperRolloutStuck
    expr: max by (namespace, name, cause) (rollkeeper_deploymentconfig_state{state="stuck"})
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: "The rollout of {{ $labels.namespace }}/{{ $labels.name }} is stuck: {{ $labels.cause }}."
      runbook: docs/monitoring.md#rollkeeperrolloutstuck
  - alert: RollkeeperRolloutFailed
    expr: max by (namespace, name, cause) (rollkeeper_deploymentconfig_state{state="failed"})
    for: 1m
    labels: {severity: warning}
    annotations:
      summary: "The latest rollout of {{ $labels.namespace }}/{{ $labels.name }} failed: {{ $labels.cause }}."
      runbook: docs/monitoring.md#rollkeeperrolloutfailed
  - alert: RollkeeperRolloutSlow
    expr: max by (namespace, name) (openshift_apps_deploymentconfigs_active_rollouts_duration_seconds) > 3600
    labels: {severity: info}
    annotations:
      summary: "{{ $labels.namespace }}/{{ $labels.name }} has been rolling out for {{ $value | humanizeDuration }}."
      runbook: docs/monitoring.md#rollkeeperrolloutslow
  - alert: RollkeeperRolloutDeferred
    expr: max by (namespace, name, cause) (rollkeeper_deploymentconfig_state{state="deferred"})
    for: 30m
    labels: {severity: info}
    annotations:
      summary: "{{ $labels.namespace }}/{{ $labels.name }} is waiting for an image: {{ $labels.cause }}."
      runbook: docs/monitoring.md#rollkeeperrolloutdeferred
  - alert: RollkeeperConfigInvalid
    expr: max by (namespace, name) (rollkeeper_deploymentconfig_state{state="invalid"})
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: "DeploymentConfig {{ $labels.namespace }}/{{ $labels.name }} is invalid."
      runbook: docs/monitoring.md#rollkeeperconfiginvalid

- name: rollkeeper-release-rules
  rules:
  - alert: RollkeeperReleaseRuleInvalid
    expr: max(rollkeeper_invalid_release_rules) > 0
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: A ReleaseRule is invalid, and holds every rollout of the workloads that it selects.
      runbook: docs/monitoring.md#rollkeeperreleaseruleinvalid
  - alert: RollkeeperImageUnsigned
    # Without the label `reason`, so that checking the next image does not restart the clock.
    expr: |
      count by (namespace, kind, name, rule) (
        rollkeeper_release_held_until_seconds{reason=~"NotSigned|CheckingSignature"}
      )
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} waits for a signature that ReleaseRule {{ $labels.rule }} accepts."
      runbook: docs/monitoring.md#rollkeeperimageunsigned

- name: rollkeeper-notifications
  rules:
  - alert: RollkeeperNotificationsUndelivered
    expr: max by (namespace, name) (rollkeeper_notifier_oldest_pending_seconds) > 900
    labels: {severity: warning}
    annotations:
      summary: "A message of Notifier {{ $labels.namespace }}/{{ $labels.name }} has waited for {{ $value | humanizeDuration }}."
      runbook: docs/monitoring.md#rollkeepernotificationsundelivered
  - alert: RollkeeperNotificationsDropped
    expr: sum(increase(rollkeeper_notifications_total{result="dropped"}[1h])) > 0
    labels: {severity: warning}
    annotations:
      summary: A Notifier has given up messages in the last hour.
      runbook: docs/monitoring.md#rollkeepernotificationsdropped
  - alert: RollkeeperNotifierUnusable
    expr: max by (namespace, name, reason) (rollkeeper_notifier_failing{reason=~"InvalidNotifier|BadSecret|HostNotAllowed|Overflow"})
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "Notifier {{ $labels.namespace }}/{{ $labels.name }} cannot send: {{ $labels.reason }}."
      runbook: docs/monitoring.md#rollkeepernotifierunusable

- name: rollkeeper-routes
  rules:
  - alert: RollkeeperRouteRefused
    expr: max by (namespace, name, reason) (rollkeeper_route_refused)
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "Route {{ $labels.namespace }}/{{ $labels.name }} is not admitted: {{ $labels.reason }}."
      runbook: docs/monitoring.md#rollkeeperrouterefused
  - alert: RollkeeperRoutesPending
    # A new Route is pending for a moment. Only a count that never returns to 0 fires this.
    expr: max(rollkeeper_routes{state="pending"}) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "Routes have been waiting for admission for 15 minutes; {{ $value }} wait now."
      runbook: docs/monitoring.md#rollkeeperroutespending

- name: rollkeeper-controller
  rules:
  - alert: RollkeeperAbsent
    expr: absent(rollkeeper_leader)
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: Prometheus reaches no Rollkeeper controller.
      runbook: docs/monitoring.md#rollkeeperabsent
  - alert: RollkeeperNoLeader
    # The second half notices a shard whose replicas have all gone while other shards run.
    expr: |
      max by (lease_namespace, lease) (rollkeeper_leader) == 0
      or (
        max by (lease_namespace, lease) (max_over_time(rollkeeper_leader[1h]))
        unless on (lease_namespace, lease) rollkeeper_leader
      ) and on () rollkeeper_leader
    for: 2m
    labels: {severity: critical}
    annotations:
      summary: "Nobody holds the Lease {{ $labels.lease_namespace }}/{{ $labels.lease }}, so its namespaces get no rollouts."
      runbook: docs/monitoring.md#rollkeepernoleader
  - alert: RollkeeperSeveralLeaders
    expr: sum by (lease_namespace, lease) (rollkeeper_leader) > 1
    for: 2m
    labels: {severity: critical}
    annotations:
      summary: "{{ $value }} controllers lead under the Lease {{ $labels.lease_namespace }}/{{ $labels.lease }}."
      runbook: docs/monitoring.md#rollkeeperseveralleaders
  - alert: RollkeeperQueueSlow
    expr: histogram_quantile(0.9, sum by (queue, le) (rate(rollkeeper_queue_wait_seconds_bucket[5m]))) > 10
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "Work waits {{ $value | humanizeDuration }} or more in the {{ $labels.queue }} queue."
      runbook: docs/monitoring.md#rollkeeperqueueslow
  - alert: RollkeeperReconcileErrors
    expr: sum by (queue) (rate(rollkeeper_reconciles_total{result="error"}[5m])) > 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: "Reconciles in the {{ $labels.queue }} queue keep ending in an unexpected error."
      runbook: docs/monitoring.md#rollkeeperreconcileerrors
  - alert: RollkeeperApiErrors
    # Calls for the Lease never stop, and would drown a quiet controller's failures.
    # The floor of one failure in 10 s passes over the retries of a single object.
    expr: |
      (sum by (job, instance) (
        rate(rollkeeper_api_requests_total{resource!="leases", code=~"error|401|403|429|5.."}[5m])
      ) > 0.1)
      / sum by (job, instance) (rate(rollkeeper_api_requests_total{resource!="leases"}[5m])) > 0.1
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: "{{ $value | humanizePercentage }} of the API calls of {{ $labels.job }} at {{ $labels.instance }} fail."
      runbook: docs/monitoring.md#rollkeeperapierrors
  - alert: RollkeeperWatchSilent
    expr: max by (instance, resource) (time() - rollkeeper_watch_last_contact_timestamp_seconds) > 300
    for: 2m
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.instance }} has not heard about {{ $labels.resource }} for {{ $value | humanizeDuration }}."
      runbook: docs/monitoring.md#rollkeeperwatchsilent

- name: rollkeeper-images
  rules:
  - alert: RollkeeperRegistryErrors
    expr: |
      sum by (registry) (rate(rollkeeper_registry_requests_total{code=~"error|429|5xx"}[15m]))
      / sum by (registry) (rate(rollkeeper_registry_requests_total[15m])) > 0.25
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "{{ $value | humanizePercentage }} of {{ $labels.registry }} registry requests fail."
      runbook: docs/monitoring.md#rollkeeperregistryerrors
  - alert: RollkeeperWebhooksRefused
    expr: |
      sum by (sender) (rate(rollkeeper_webhook_requests_total{result!~"accepted|ignored", sender!="unknown"}[15m]))
      / sum by (sender) (rate(rollkeeper_webhook_requests_total[15m])) > 0.5
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "Most {{ $labels.sender }} webhooks are refused, so pushes wait for the next poll."
      runbook: docs/monitoring.md#rollkeeperwebhooksrefused

- name: rollkeeper-gateway
  rules:
  - alert: RollkeeperGatewayUnavailable
    # The second half is the API server's own metric, which still speaks when no replica is left.
    expr: |
      max by (group) (rollkeeper_gateway_apiservice_available) == 0
      or max by (group) (label_replace(
        aggregator_unavailable_apiservice{name=~"v1.(apps|image).openshift.io"}, "group", "$1", "name", "v1.(.*)"
      )) > 0
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: "The API server does not reach the gateway for {{ $labels.group }}."
      runbook: docs/monitoring.md#rollkeepergatewayunavailable
  - alert: RollkeeperGatewayAbsent
    # The API server counts no request that tells `oc rollout latest` from any other update, so this
    # reports the state. A gateway that is registered but down has the alert above.
    expr: |
      absent(rollkeeper_gateway_apiservice_available) and on () rollkeeper_leader
      unless on () aggregator_unavailable_apiservice{name=~"v1.(apps|image).openshift.io"} > 0
    for: 15m
    labels: {severity: info}
    annotations:
      summary: No gateway is scraped. Without one, "oc rollout latest" reports success and starts nothing.
      runbook: docs/monitoring.md#rollkeepergatewayabsent
  - alert: RollkeeperGatewayErrors
    expr: |
      sum(rate(rollkeeper_gateway_requests_total{code=~"5.."}[5m]))
      / sum(rate(rollkeeper_gateway_requests_total[5m])) > 0.05
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: "{{ $value | humanizePercentage }} of the gateway's requests fail."
      runbook: docs/monitoring.md#rollkeepergatewayerrors
  - alert: RollkeeperGatewayCertificateExpiring
    expr: min(rollkeeper_gateway_certificate_expiry_timestamp_seconds > 0) - time() < 7 * 86400
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "The gateway's certificate expires in {{ $value | humanizeDuration }}."
      runbook: docs/monitoring.md#rollkeepergatewaycertificateexpiring
