"""Metrics of Notifiers' deliveries. No label holds anything from a Secret."""

from prometheus_client import Counter

NOTIFICATIONS = Counter(
    "rollkeeper_notifications", "Messages delivered, attempts failed, and messages dropped.", ["result"]
)
for _result in ("delivered", "failed", "dropped"):
    NOTIFICATIONS.labels(_result)
