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


def with_status(objects: Objects, kind: str, *short_names: str) -> dict[str, Endpoint]:
    """A stored kind in the category `all`, and its `/status`."""
    one: dict[str, Handler] = {"get": objects.read, "update": objects.change, "patch": objects.change}
    aliases = {"shortNames": [*short_names], "categories": ["all"]}
    return {
        f"{kind.lower()}s": Endpoint(kind, every_verb(objects), discovery=aliases),
        f"{kind.lower()}s/status": Endpoint(kind, one),
    }
