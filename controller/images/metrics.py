"""Registry and webhook health. No label takes its value from a tenant's object or from a payload."""

from prometheus_client import Counter, Histogram

from controller.kube.metrics import FAST_BUCKETS

REGISTRY_REQUESTS = Counter(
    "rollkeeper_registry_requests", "HTTP requests to registries.", ["registry", "method", "code"]
)
REGISTRY_SECONDS = Histogram(
    "rollkeeper_registry_request_duration_seconds", "Time per request.", ["registry"], buckets=FAST_BUCKETS
)
LOOKUPS = Counter(
    "rollkeeper_image_lookups", "Answers for streams: Success or a reason.", ["source", "result"]
)
TAG_MOVES = Counter("rollkeeper_image_tag_moves", "Times that a tag got a new head.")
WEBHOOKS = Counter("rollkeeper_webhook_requests", "Webhook deliveries.", ["sender", "result"])
WEBHOOK_SECONDS = Histogram("rollkeeper_webhook_duration_seconds", "Time per delivery.", buckets=FAST_BUCKETS)
WORKLOAD_UPDATES = Counter("rollkeeper_workload_image_updates", "Workloads given a new image.", ["kind"])
