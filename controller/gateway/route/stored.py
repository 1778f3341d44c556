"""Stored Routes: OpenShift's defaults, generated host and validation.

The right `routes/custom-host` is an admission policy in `deploy/platform/routes.yaml`.
"""

import random

import msgspec

from apis import routerules
from apis.loose import Json, mapping, text
from apis.route import Route, RouteReason
from apis.shapes import FieldError
from controller.gateway import admission, refusals, tables, work
from controller.gateway.calls import Call
from controller.gateway.objects import Objects
from controller.gateway.refusals import Refusal
from controller.gateway.route import columns
from controller.routes import faults

# As Kubernetes completes a `generateName`.
_NAME_LETTERS = "bcdfghjklmnpqrstvwxz2456789"
_MAX_PREFIX_LENGTH = 58


class StoredRoutes(Objects):
    def _layout(self) -> tables.Layout:
        return columns.LAYOUT

    async def _admit(self, call: Call, wanted: Json, stored: Json | None) -> Json:
        self._check_identity(call, wanted)
        result = await work.run(admission.as_direct, self._resource, wanted, stored)
        if call.target.subresource:
            return result
        metadata = mapping(result.get("metadata"))
        if not metadata.get("name") and (prefix := text(metadata.get("generateName"))):
            # The host is made from the name, so it cannot wait for the API server's.
            metadata["name"] = prefix[:_MAX_PREFIX_LENGTH] + "".join(random.choices(_NAME_LETTERS, k=5))
        result = await work.run(self._completed, call, result, stored)
        await self._validate(call, result, stored)
        return result

    def _claim(self, call: Call, manifest: Json, stored: Json | None) -> Json:
        result = {**manifest, "apiVersion": self._resource.api_version}
        return result if call.target.subresource else self._completed(call, result, stored)

    def _completed(self, call: Call, wanted: Json, stored: Json | None) -> Json:
        if not (domain := self._upstream.settings.route_domain):
            raise Refusal(
                503, "this replica of the gateway has no --route-domain; try again after the upgrade"
            )
        result = routerules.normalised(wanted)
        routerules.fill_host(result, call.target.namespace, domain, stored)
        result.pop("status", None)
        return result

    async def _validate(self, call: Call, result: Json, stored: Json | None) -> None:
        errors = await work.run(routerules.errors, result, stored)
        # Faults that came in through `direct` do not count, or nobody could remove a finalizer.
        known = await work.run(routerules.errors, stored) if errors and stored else []
        name = text(mapping(result.get("metadata")).get("name"))
        if new := [error for error in errors if error not in known]:
            raise refusals.invalid(self._resource, name, new)
        if errors:
            return
        route = await work.run(routerules.read, result)
        if fault := await work.run(faults.of, route):
            if fault.reason is RouteReason.INVALID and stored and await work.run(_is_in_service, stored):
                # OpenShift takes it, and then drops the Route.
                message = f"{fault} (the Route is in service, and stays as it was)"
                raise refusals.invalid(self._resource, name, [FieldError("spec.tls", message)])
            call.warn(f"it will not be served: {fault}")
        if route.spec.host and route.spec.subdomain:
            call.warn("spec.subdomain is ignored, because spec.host is set; remove one")


def _is_in_service(stored: Json) -> bool:
    route = msgspec.convert(stored, Route)
    return route.verdict.admitted.status == "True" and faults.of(route) is None
