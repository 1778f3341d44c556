"""OpenShift's defaults and validation for Routes. No message repeats a key or a header's value."""

import re
from collections.abc import Iterator

import msgspec

from apis import route
from apis.loose import Json, mapping, mappings, text, without_nulls
from apis.podrules import MAX_LABEL_LENGTH, is_dns_label
from apis.route import Backend, Header, Route, RouteSpec, RouteTls
from apis.shapes import FieldError

MAX_ALTERNATES = 3
MAX_WEIGHT = 256
MAX_HEADERS = 20
MAX_HOST_LENGTH = 253

_HEADER_NAME = re.compile(r"[-!#$%&'*+.0-9A-Z^_`a-z|~]{1,255}")
_BARRED_HEADERS = ("cookie", "set-cookie", "proxy", "strict-transport-security")
_TYPE_ERROR = re.compile(r"(.*) - at `\$\.(.*)`")


def normalised(obj: Json) -> Json:
    """A copy without the blanks that `oc` and Templates write. The CRD then fills in its defaults."""
    result: Json = without_nulls(obj)
    spec = mapping(result.get("spec"))
    for part in (spec, mapping(spec.get("to")), *mappings(spec.get("alternateBackends"))):
        for key in [key for key in ("kind", "wildcardPolicy") if part.get(key) == ""]:
            del part[key]
    tls = spec.get("tls")
    if isinstance(tls, dict):
        if text(tls.get("termination")):
            tls["termination"] = tls["termination"].lower()
        elif not (tls.get("termination") or tls.get("destinationCACertificate")):
            tls["termination"] = route.EDGE
    return result


def fill_host(obj: Json, namespace: str, domain: str, stored: Json | None) -> None:
    """Give a Route that states no host the one that it has, or a generated one if it is new."""
    spec, metadata = mapping(obj.get("spec")), mapping(obj.get("metadata"))
    if spec.get("host") or not isinstance(metadata.get("annotations", {}), dict):
        return
    spec.pop("host", None)
    if stored:
        host = mapping(stored.get("spec")).get("host")
        is_generated = route.HOST_GENERATED in mapping(stored["metadata"].get("annotations"))
    else:
        is_generated = bool(text(metadata.get("name"))) and not spec.get("subdomain")
        host = is_generated and route.generated_host(metadata["name"], namespace, domain)
    if host:
        spec["host"] = host
        if is_generated:
            metadata.setdefault("annotations", {})[route.HOST_GENERATED] = "true"


def read(obj: Json) -> Route:
    """For an object that has no `errors`."""
    return msgspec.convert(normalised(obj) | {"status": {}}, Route)


def errors(obj: Json, stored: Json | None = None) -> list[FieldError]:
    try:
        view = read(obj)
    except msgspec.ValidationError as error:
        cause, field = match.groups() if (match := _TYPE_ERROR.fullmatch(str(error))) else (str(error), "")
        fix = "remove the quotes" if "`int`, got `str`" in cause else "correct its type"
        return [FieldError(field, f"{cause[0].lower()}{cause[1:]}; {fix}", "quotes" in fix, wrong_type=True)]
    found = spec_errors(view)
    before = mapping(mapping(stored).get("spec")).get("wildcardPolicy") or route.NONE
    if stored and before != (view.spec.wildcard_policy or route.NONE):
        found.append(
            FieldError("spec.wildcardPolicy", "cannot be changed; delete the Route and create it again")
        )
    return found


def spec_errors(view: Route) -> list[FieldError]:
    spec = view.spec
    found = [*_address_errors(spec, route.HOST_GENERATED in view.metadata.annotations)]
    found += _backend_errors("spec.to", spec.to)
    for index, backend in enumerate(spec.alternate_backends[:MAX_ALTERNATES]):
        found += _backend_errors(f"spec.alternateBackends[{index}]", backend)
    if len(spec.alternate_backends) > MAX_ALTERNATES:
        found.append(FieldError("spec.alternateBackends", f"has more than {MAX_ALTERNATES}; remove some"))
    if spec.port and not spec.port.target_port:
        found.append(FieldError("spec.port.targetPort", "is empty; name a port, or remove spec.port"))
    if spec.tls:
        found += _tls_errors(spec, spec.tls)
    actions = spec.http_headers.actions
    for side, headers in (("request", actions.request), ("response", actions.response)):
        found += _header_errors(f"spec.httpHeaders.actions.{side}", headers)
    return found


def host_fault(host: str) -> str:
    """What keeps a text from being a DNS name, or ""."""
    if len(host) > MAX_HOST_LENGTH:
        return f"is longer than {MAX_HOST_LENGTH} characters"
    labels = host.split(".")
    if any(len(label) > MAX_LABEL_LENGTH for label in labels):
        return f"{host!r} has a part of more than {MAX_LABEL_LENGTH} characters"
    if not all(map(is_dns_label, labels)):
        return f"{host!r} is not a DNS name of lower-case letters, digits, '-' and '.'"
    return ""


def _address_errors(spec: RouteSpec, is_generated: bool) -> Iterator[FieldError]:
    if spec.host and (fault := host_fault(spec.host)):
        fix = "shorten the Route's name, or set a host" if is_generated else "write it like shop.example.com"
        yield FieldError("spec.host", f"{fault}; {fix}")
    if spec.subdomain and (fault := host_fault(spec.subdomain)):
        yield FieldError("spec.subdomain", f"{fault}; correct it")
    if spec.path and not spec.path.startswith("/"):
        yield FieldError("spec.path", "does not start with '/'; add one")
    if re.search(r"[#\s]", spec.path):
        yield FieldError("spec.path", "has a '#' or a space; percent-encode it")
    if spec.wildcard_policy not in ("", route.NONE, "Subdomain"):
        yield FieldError("spec.wildcardPolicy", "is unknown; use None or Subdomain")
    if spec.wildcard_policy == "Subdomain" and not spec.host:
        yield FieldError("spec.host", "is missing, and a wildcard needs one; set it")


def _backend_errors(path: str, backend: Backend) -> Iterator[FieldError]:
    if not backend.name:
        yield FieldError(f"{path}.name", "is missing; name a Service")
    if backend.kind not in ("", "Service"):
        yield FieldError(f"{path}.kind", "is not Service, the only kind that a Route can reach; use that")
    if not 0 <= backend.weight <= MAX_WEIGHT:
        yield FieldError(f"{path}.weight", f"is {backend.weight}; use 0 to {MAX_WEIGHT}")


def _tls_errors(spec: RouteSpec, tls: RouteTls) -> Iterator[FieldError]:
    termination = spec.termination
    if termination not in route.TERMINATIONS or (tls.destination_ca and not tls.termination):
        yield FieldError("spec.tls.termination", "is missing or unknown; use edge, passthrough or reencrypt")
    elif tls.destination_ca and termination != route.REENCRYPT:
        yield FieldError(
            "spec.tls.destinationCACertificate", "is only for reencrypt; use that, or remove this"
        )
    if spec.insecure not in route.INSECURE_POLICIES:
        yield FieldError("spec.tls.insecureEdgeTerminationPolicy", "is unknown; use None, Allow or Redirect")
    if tls.external.name and tls.certificate:
        yield FieldError("spec.tls.externalCertificate", "is set beside spec.tls.certificate; remove one")
    if termination == route.PASSTHROUGH:
        actions = spec.http_headers.actions
        unusable = {
            "path": spec.path,
            "httpHeaders": actions.request or actions.response,
            "tls.certificate": tls.certificate,
            "tls.key": tls.key,
            "tls.caCertificate": tls.ca,
            "tls.externalCertificate": tls.external.name,
            "tls.insecureEdgeTerminationPolicy": spec.insecure == route.ALLOW,
        }
        for field in (field for field, is_set in unusable.items() if is_set):
            yield FieldError(f"spec.{field}", "cannot be so with passthrough; remove it, or use reencrypt")


def _header_errors(path: str, headers: tuple[Header, ...]) -> Iterator[FieldError]:
    if len(headers) > MAX_HEADERS:
        yield FieldError(path, f"has more than {MAX_HEADERS} actions; remove some")
        return
    seen = [header.name.lower() for header in headers]
    for index, header in enumerate(headers):
        here, action = f"{path}[{index}]", header.action
        if not _HEADER_NAME.fullmatch(header.name):
            yield FieldError(f"{here}.name", "is not a header's name; correct it")
        elif seen[index] in _BARRED_HEADERS:
            yield FieldError(f"{here}.name", f"{header.name} may not be changed; remove this action")
        elif seen[index] in seen[:index]:
            yield FieldError(f"{here}.name", f"{header.name} appears twice; remove one")
        if (action.type, action.set is not None) not in (("Set", True), ("Delete", False)):
            yield FieldError(
                f"{here}.action", "is unknown; use type Set with set.value, or type Delete alone"
            )
        elif action.set and not (action.set.value and action.set.value.isprintable()):
            yield FieldError(f"{here}.action.set.value", "is empty or has a control character; correct it")
