"""Parses the response headers that tell a registry client what to do next."""

import re
from email.utils import parsedate_to_datetime

MAX_RETRY_AFTER_SECONDS = 3600
MAX_SCOPES = 10

_TOKEN = r"[!#$%&'*+.^_`|~0-9A-Za-z-]+"
_PART = re.compile(rf'({_TOKEN})(?:\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?')


def challenges(header: str) -> dict[str, dict[str, str]]:
    """The parameters of each scheme in `WWW-Authenticate`, with all names in lower case."""
    found: dict[str, dict[str, str]] = {}
    parameters: dict[str, str] = {}
    for part in _PART.finditer(header):
        name, quoted, bare = part.groups()
        if quoted is None and bare is None:
            parameters = {}
            found.setdefault(name.lower(), parameters)
        else:
            parameters.setdefault(name.lower(), bare if quoted is None else re.sub(r"\\(.)", r"\1", quoted))
    return found


def scopes(demanded: str, path: str) -> list[str]:
    """What to ask a token service for: a challenge's scopes and our repository's, but only ever to pull."""
    asked = (re.sub(r"^(repository:.+):[^:]*$", r"\1:pull", scope) for scope in demanded.split()[:MAX_SCOPES])
    return list(dict.fromkeys([*asked, f"repository:{path}:pull"]))


def retry_after_seconds(header: str, now: float) -> float:
    """`Retry-After`, in seconds or as a date; 0 if it is absent or malformed."""
    try:
        seconds = int(header) if header.isdigit() else parsedate_to_datetime(header).timestamp() - now
    except (ValueError, OverflowError):
        return 0
    return min(max(seconds, 0), MAX_RETRY_AFTER_SECONDS)
