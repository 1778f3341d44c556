"""Who is asking: the user whom the API server's front proxy names, and nobody else."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

import msgspec
from multidict import MultiMapping

from apis.loose import Json
from controller.gateway.refusals import Refusal

# The aggregator always sends these names, whatever else the API server accepts from other proxies.
_USER, _GROUP, _UID, _EXTRA = "X-Remote-User", "X-Remote-Group", "X-Remote-Uid", "x-remote-extra-"

NOT_THE_FRONT_PROXY = "the gateway answers only the API server's front proxy; call the API server"


@dataclass(frozen=True)
class User:
    name: str
    groups: tuple[str, ...] = ()
    uid: str = ""
    extra: tuple[tuple[str, str], ...] = ()
    """Keys are still percent-encoded, as in a header's name."""

    def impersonation_headers(self) -> list[tuple[str, str]]:
        return [
            ("Impersonate-User", self.name),
            *(("Impersonate-Group", group) for group in self.groups),
            *([("Impersonate-Uid", self.uid)] if self.uid else []),
            *((f"Impersonate-Extra-{key}", value) for key, value in self.extra),
        ]

    def review_subject(self) -> Json:
        extra: dict[str, list[str]] = {}
        for key, value in self.extra:
            extra.setdefault(unquote(key), []).append(value)
        return {"user": self.name, "groups": list(self.groups), "uid": self.uid, "extra": extra}


@dataclass(frozen=True)
class FrontProxy:
    authorities_pem: str = ""
    allowed_names: tuple[str, ...] = ()
    """Empty allows every certificate of those authorities, as in the API server."""
    sends_uid: bool = False
    """An API server that does not send the header does not remove a client's own either."""

    @classmethod
    def from_config_map(cls, data: dict[str, str]) -> "FrontProxy":
        def listed(key: str) -> tuple[str, ...]:
            return tuple(msgspec.json.decode(data.get(f"requestheader-{key}") or "null") or ())

        return cls(
            data.get("requestheader-client-ca-file", ""),
            listed("allowed-names"),
            _UID.lower() in (name.lower() for name in listed("uid-headers")),
        )

    def authenticate(self, certificate: dict[str, Any] | None, headers: MultiMapping[str]) -> User:
        """`certificate` is the peer's, which TLS has already checked against the authorities."""
        subject = (certificate or {}).get("subject", ())
        names = [value for part in subject for key, value in part if key == "commonName"]
        allowed = not self.allowed_names or (bool(names) and names[-1] in self.allowed_names)
        if not (certificate and allowed and headers.get(_USER)):
            raise Refusal(401, NOT_THE_FRONT_PROXY)
        lowered = ((key.lower(), value) for key, value in headers.items())
        return User(
            headers[_USER],
            tuple(headers.getall(_GROUP, ())),
            headers.get(_UID, "") if self.sends_uid else "",
            tuple((key.removeprefix(_EXTRA), value) for key, value in lowered if key.startswith(_EXTRA)),
        )
