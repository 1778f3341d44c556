"""The ways in which a look-up fails."""

from apis.imageref import ImageRef


class RegistryError(Exception):
    """`reason` and `message` go into a condition, so the message is the same each time, and it quotes
    neither a credential nor a response body."""

    def __init__(
        self, reason: str, message: str, *, retry_at: float = 0, hidden_from: tuple[str, ...] = ()
    ) -> None:
        super().__init__(message)
        self.reason = reason
        self.message = message
        self.retry_at = retry_at
        """The monotonic time before which the registry does not want to hear from us."""
        self.hidden_from = hidden_from
        """The accounts for which the refusal may only mean that nothing has been pushed yet."""


class Paused(RegistryError):
    """No request was sent, because of an earlier 429. It says nothing of what another namespace would get."""


class ListingTooLong(RegistryError):
    """A repository has more tags, or more pages of them, than are read."""


class Redirected(RegistryError):
    """The answer lies in another repository, which takes rights and credentials of its own."""

    def __init__(self, reason: str, message: str, target: ImageRef | None) -> None:
        super().__init__(reason, message)
        self.target = target
        """That repository, if asking it the same question would follow the redirect."""
