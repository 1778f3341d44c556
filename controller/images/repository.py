"""A repository in a registry, and the credential to reach it with."""

import base64
import zlib
from dataclasses import dataclass, field
from typing import Self

from apis.imageref import ImageRef
from triggers.hosts import Hosts


@dataclass(frozen=True, slots=True)
class Credential:
    username: str = field(repr=False)
    password: str = field(repr=False)

    def basic(self) -> str:
        return "Basic " + base64.b64encode(f"{self.username}:{self.password}".encode()).decode()


@dataclass(frozen=True, slots=True)
class Repository:
    """A repository and the way to reach it. Whatever we remember is filed under these."""

    host: str
    path: str
    credential: Credential | None = None
    insecure: bool = False
    lent: bool = False
    """The credential is the controller's, so it goes to this repository and nowhere else on the host."""
    tenant: str = field(default="", compare=False)
    """The namespace that asks. Only a 429 is filed under it, so that namespaces share tokens and answers."""

    @classmethod
    def of(cls, image: ImageRef, credential: Credential | None = None, *, insecure: bool = False) -> Self:
        located = Hosts().locate(image)
        return cls(located.registry, located.path, credential, insecure)

    @property
    def account(self) -> str:
        """A mark that outlives a change of password, and is too short to give the user's name away."""
        if not self.credential:
            return "anonymous"
        return f"{zlib.crc32(self.credential.username.encode()) & 0xFFFF:04x}"

    def __str__(self) -> str:
        return f"{self.host}/{self.path}"
