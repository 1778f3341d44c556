"""Failures of API calls, typed by what the caller should do next."""

from apis.meta import Json


class ApiError(Exception):
    """The server refused a request. Sending it again unchanged is unlikely to help."""

    def __init__(self, status: int, message: str, reason: str = "", details: Json | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.message = message
        self.reason = reason
        self.details = details or {}
        """Of the server's Status: the `kind` and `name` that it is about, and the fields' `causes`."""


class NotFound(ApiError):
    pass


class Conflict(ApiError):
    """A precondition failed or the name is taken: reread and decide again."""


class Unavailable(ApiError):
    """No answer (status 0), 401, 429 or 5xx: retry later. A write may or may not have landed."""

    retry_after_seconds = 0.0


class NotLeading(Unavailable):
    """The lease is not certainly ours, so the write was not sent."""

    def __init__(self) -> None:
        super().__init__(0, "the leader lease has not been renewed in time")


class BadSelector(Exception):
    """The server cannot parse a label selector, so retrying is pointless."""


class ConnectionSettingsError(Exception):
    """There is no usable kubeconfig or in-cluster configuration."""


class NoCredentials(Unavailable):
    """Ours could not be renewed, so the request was not sent. The message holds the fix."""

    def __init__(self, message: str) -> None:
        super().__init__(0, message)
