"""The one way in which a look-up fails."""


class RegistryError(Exception):
    """`reason` and `message` go into a condition, so the message is the same each time, and it quotes
    neither a credential nor a response body."""

    def __init__(self, reason: str, message: str, *, retry_at: float = 0) -> None:
        super().__init__(message)
        self.reason = reason
        self.message = message
        self.retry_at = retry_at
        """The monotonic time before which the registry does not want to hear from us."""
