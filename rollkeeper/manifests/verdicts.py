"""What the controller makes of the Routes that `apply` has written."""

import asyncio
import time
from collections.abc import Callable, Sequence

from apis.route import Route, RouteState
from controller.kube.client import Client
from controller.summary import routes
from rollkeeper.errors import UserError
from rollkeeper.manifests.target import Address

WAIT_SECONDS = 3
_POLL_SECONDS = 0.1
_SERVED = (RouteState.ADMITTED, RouteState.WARNED)


async def report(
    client: Client, written: Sequence[Address], warn: Callable[[str], None], *, strict: bool
) -> None:
    """A refusal is awaited too: after a change of annotations, it may be the former verdict."""
    deadline, refused = time.monotonic() + WAIT_SECONDS, []
    for address in (address for address in written if address.name):
        while route := await client.get(address.resource, address.namespace, address.name, Route):
            if route.state in _SERVED or time.monotonic() > deadline:
                break
            await asyncio.sleep(_POLL_SECONDS)
        if route is None or route.state is RouteState.ADMITTED:
            continue
        found = routes.of_route(route)
        state = "" if route.state is RouteState.WARNED else f"is {route.state}: "
        warn(f"Route/{address.name}: {state}{found.message}")
        refused += [f"Route/{address.name}"] if route.state is RouteState.REFUSED else []
    if strict and refused:
        raise UserError(
            f"everything was applied, but {', '.join(refused)} is not served; see the warnings above"
        )
