"""Why an attempt to send has failed. Pure.

No text here quotes the URL, its host or an answer's body. The URL is a credential, and people who may not
read its Secret may read the Notifier's status.
"""

from apis.notices import DeliveryReason

HOSTS_FLAG = "--allowed-notifier-hosts"
# The receiver has understood the request, and will not take this content.
_REJECTIONS = (400, 413, 415, 422)


class DeliveryFailure(Exception):
    """`message` gives the cause and the fix."""

    def __init__(self, reason: DeliveryReason, message: str, retry_after_seconds: float = 0) -> None:
        super().__init__(message)
        self.reason = reason
        self.message = message
        self.retry_after_seconds = retry_after_seconds


def of_answer(status: int, retry_after_seconds: float = 0) -> DeliveryFailure | None:
    if 200 <= status < 300:
        return None
    if status == 429:
        reason, fix = DeliveryReason.RATE_LIMITED, "it asks for fewer messages, so they wait their turn"
    elif status in _REJECTIONS:
        reason, fix = DeliveryReason.REJECTED, "check that spec.format is what it expects"
    elif 300 <= status < 400:
        reason, fix = DeliveryReason.RECEIVER_ERROR, "redirects are not followed, so use the final URL"
    elif 400 <= status < 500 and status != 408:
        reason, fix = DeliveryReason.RECEIVER_ERROR, "check that the Secret's url and signingKey are current"
    else:
        reason, fix = DeliveryReason.RECEIVER_ERROR, "check the receiver"
    return DeliveryFailure(reason, f"the receiver answered {status}; {fix}", retry_after_seconds)
