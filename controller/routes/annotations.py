"""The annotations of OpenShift's router. Like that router, this ignores a value that has the wrong form."""

import re
from collections.abc import Iterator

from apis import route as api
from apis.route import Route

PREFIX = "haproxy.router.openshift.io/"
REWRITE, TIMEOUT, HSTS = (f"{PREFIX}{name}" for name in ("rewrite-target", "timeout", "hsts_header"))

_ALLOW_LISTS = (f"{PREFIX}ip_allowlist", f"{PREFIX}ip_whitelist")
_COOKIES = ("router.openshift.io/cookie_name", "router.openshift.io/cookie-same-site")
_DURATION = re.compile(r"([1-9][0-9]{0,17})(us|ms|s|m|h|d)?")
_MICROSECONDS = {"us": 1, "ms": 1000, "s": 10**6, "m": 60 * 10**6, "h": 3600 * 10**6, "d": 86400 * 10**6}
_MAX_HOURS = 99999
_HSTS = re.compile(r'[-\w ;="]{0,200}max-age="?\d[-\w ;="]{0,200}', re.IGNORECASE | re.ASCII)
_DEFAULTS = {"rate-limit-connections": "false", "set-forwarded-headers": "append"}


def allow_list(route: Route) -> str:
    """The annotation that keeps some clients out, or "". A list that cannot be read counts."""
    for key in _ALLOW_LISTS:
        entries = route.metadata.annotations.get(key, "").split()
        if entries and "0.0.0.0/0" not in entries:
            return key
    return ""


def rewrite(route: Route) -> str:
    """What replaces the matched prefix, or "" if the path stays as it is."""
    target = route.metadata.annotations.get(REWRITE, "")
    changes = target.startswith("/") and target.rstrip("/") != route.spec.path.rstrip("/")
    return target if changes and route.spec.termination != api.PASSTHROUGH else ""


def hsts(route: Route) -> str:
    value = route.metadata.annotations.get(HSTS, "").strip()
    return value if route.spec.termination in (api.EDGE, api.REENCRYPT) and _HSTS.fullmatch(value) else ""


def timeout(route: Route) -> str:
    """As Gateway API spells it: `90s` is `1m30s`. A bare number is milliseconds."""
    if not (match := _DURATION.fullmatch(route.metadata.annotations.get(TIMEOUT, "").strip())):
        return ""
    left = max(int(match[1]) * _MICROSECONDS[match[2] or "ms"], _MICROSECONDS["ms"])
    left, spelt = min(left, _MAX_HOURS * _MICROSECONDS["h"]), ""
    for unit in ("h", "m", "s", "ms"):
        count, left = divmod(left, _MICROSECONDS[unit])
        spelt += f"{count}{unit}" if count else ""
    return spelt


def lost_tuning(route: Route) -> Iterator[str]:
    """Warnings for what neither target can express."""
    given = route.metadata.annotations
    sticky = [key for key in _COOKIES if key in given]
    sticky += [f"{PREFIX}balance"] if given.get(f"{PREFIX}balance") == "source" else []
    if sticky:
        yield (
            f"a client no longer sticks to one pod ({', '.join(sticky)}); "
            "turn stickiness on in your ingress controller if the app needs it"
        )
    known = {*_ALLOW_LISTS, REWRITE, TIMEOUT, HSTS, *sticky}
    others = sorted(
        key
        for key, value in given.items()
        if key.startswith(PREFIX) and key not in known and _is_wish(key.removeprefix(PREFIX), value)
    )
    if others:
        yield f"{', '.join(others[:10])}: no effect here; tune your ingress controller instead"


def _is_wish(name: str, value: str) -> bool:
    return name != "disable_cookies" and _DEFAULTS.get(name) != value
