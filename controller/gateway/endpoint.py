"""One resource or subresource that the gateway serves."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field

from aiohttp import web

from apis.loose import Json
from controller.gateway.calls import Call
from controller.gateway.objects import Objects

Handler = Callable[[Call], Awaitable[web.StreamResponse]]


@dataclass(frozen=True)
class Endpoint:
    kind: str
    handlers: Mapping[str, Handler]
    virtual: bool = False
    """Served under the gateway's own account, so the user's right to it is reviewed first."""
    discovery: Json = field(default_factory=dict)
    namespaced: bool = True


def every_verb(objects: Objects) -> dict[str, Handler]:
    return {
        **dict.fromkeys(("get", "list"), objects.read),
        **dict.fromkeys(("update", "patch"), objects.change),
        **dict.fromkeys(("delete", "deletecollection"), objects.delete),
        "watch": objects.watch,
        "create": objects.create,
    }
