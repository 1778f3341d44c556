"""Metrics of the API machinery. Labels take their values from the code or a flag, never from an object."""

from prometheus_client import Counter, Gauge, Histogram

FAST_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)

API_REQUESTS = Counter("rollkeeper_api_requests", "API calls.", ["method", "resource", "code"])
API_SECONDS = Histogram(
    "rollkeeper_api_request_duration_seconds", "Time per API call.", ["method"], buckets=FAST_BUCKETS
)
CONFLICTS = Counter("rollkeeper_conflicts", "Writes that lost a race and were decided again.", ["resource"])
WATCH_RESTARTS = Counter(
    "rollkeeper_watch_restarts", "Watches that broke: expired, silent or error.", ["resource", "reason"]
)
WATCH_CONTACT = Gauge(
    "rollkeeper_watch_last_contact_timestamp_seconds",
    "When the most silent watch of a resource last heard from the server.",
    ["resource"],
)
CACHED_OBJECTS = Gauge("rollkeeper_cached_objects", "Objects in the cache.", ["resource"])
QUEUE_DEPTH = Gauge("rollkeeper_queue_depth", "Keys that wait for a worker.", ["queue"])
QUEUE_WAIT_SECONDS = Histogram(
    "rollkeeper_queue_wait_seconds", "Time that a key waited for a worker.", ["queue"], buckets=FAST_BUCKETS
)
RECONCILES = Counter("rollkeeper_reconciles", "Reconciles: ok, retry or error.", ["queue", "result"])
RECONCILE_SECONDS = Histogram(
    "rollkeeper_reconcile_duration_seconds", "Time per reconcile.", ["queue"], buckets=FAST_BUCKETS
)
EVENTS_DROPPED = Counter("rollkeeper_events_dropped", "Kubernetes events that could not be recorded.")
LEADER = Gauge("rollkeeper_leader", "1 while this process may write.", ["lease", "lease_namespace"])
