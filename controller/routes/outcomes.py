"""What becomes of one Route."""

import hashlib
from dataclasses import dataclass, field

from apis.loose import Json
from apis.route import Route, RouteReason

ENTRANCES = ("Ingress", "HTTPRoute", "TLSRoute")
"""The kinds that let requests in. The others only support them."""
_MAX_NAME_LENGTH = 253


class Refused(Exception):
    """The message gives the cause, then the fix."""

    def __init__(self, reason: RouteReason, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class Displaced(Refused):
    """By a Route of its own namespace. It holds the host all the same, and can take that one's place."""

    def __init__(self, message: str) -> None:
        super().__init__(RouteReason.HOST_CLAIMED, message)


@dataclass
class RouteOutcome:
    route: Route
    host: str
    objects: list[Json] = field(default_factory=list, repr=False)
    """They have no namespace. If it is refused, they lead to no pod."""
    listener: Json | None = None
    """One to add to the Gateway."""
    warnings: list[str] = field(default_factory=list)
    unreachable: list[str] = field(default_factory=list)
    """Why each backend that gets no request has no port to send it to."""
    refusal: Refused | None = None

    @property
    def entrance(self) -> Json | None:
        """The object that takes its requests."""
        return next(
            (o for o in self.objects if o["kind"] in ENTRANCES and o["metadata"]["name"] == self.name()), None
        )

    def add(self, api_version: str, kind: str, purpose: str = "", **content: object) -> Json:
        obj = {"apiVersion": api_version, "kind": kind, "metadata": {"name": self.name(purpose)}, **content}
        self.objects.append(obj)
        return obj

    def name(self, purpose: str = "") -> str:
        """`web`, or `web-route-tls`: teams have Secrets called `web-tls` already."""
        name = self.route.metadata.name + (purpose and f"-route-{purpose}")
        if len(name) <= _MAX_NAME_LENGTH:
            return name
        return f"{name[:200].rstrip('-.')}-{hashlib.sha256(name.encode()).hexdigest()[:10]}"
