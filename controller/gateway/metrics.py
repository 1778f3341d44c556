"""The gateway's metrics. Every label takes its values from the code, never from a request."""

from prometheus_client import Counter, Gauge, Histogram

from controller.kube.metrics import FAST_BUCKETS

REQUESTS = Counter("rollkeeper_gateway_requests", "Requests answered.", ["verb", "resource", "code"])
REQUEST_SECONDS = Histogram(
    "rollkeeper_gateway_request_duration_seconds",
    "Time per request, without watches and logs.",
    ["verb"],
    buckets=FAST_BUCKETS,
)
OPEN_STREAMS = Gauge("rollkeeper_gateway_open_streams", "Watches and logs being sent.")
REGISTERED = Gauge(
    "rollkeeper_gateway_apiservice_available", "1 while the APIService reaches the gateway.", ["group"]
)
CERTIFICATE_EXPIRY = Gauge(
    "rollkeeper_gateway_certificate_expiry_timestamp_seconds", "When the serving certificate expires."
)
REFRESH_FAILURES = Counter(
    "rollkeeper_gateway_refresh_failures", "Checks of certificates and APIServices that failed."
)
