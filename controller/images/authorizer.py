"""Answers a registry's challenges, and keeps each credential and token to the place that it is for."""

import re
from dataclasses import dataclass, field

from cachetools import TLRUCache
from yarl import URL

from apis import loose
from apis.imageref import ImageRef
from controller.images import headers, redirects
from controller.images.errors import Redirected, RegistryError
from controller.images.repository import Repository
from controller.images.transport import Reply, Transport, join, same_origin
from triggers.clusterregistry import ClusterRegistry
from triggers.hosts import Hosts

MAX_AUTHORIZATIONS = 2000
MAX_CHALLENGES = 6
BASIC_SECONDS = 3600
HOME = ""


@dataclass
class _Exchange:
    """One question to a repository, through all of its redirects and challenges."""

    repository: Repository
    url: URL
    insecure: bool
    held: dict[str, str] = field(default_factory=dict)
    """The `Authorization` to send at each place."""

    def place(self, url: URL) -> str:
        return HOME if redirects.is_home(self.repository, self.url, url) else str(url.origin())


class Authorizer:
    def __init__(self, transport: Transport, cluster: ClusterRegistry, hosts: Hosts) -> None:
        self._transport = transport
        self._cluster = cluster
        self._hosts = hosts
        # By repository and place, each with the seconds for which it is good.
        self._remembered: TLRUCache[tuple[Repository, str], tuple[str, float]] = TLRUCache(
            MAX_AUTHORIZATIONS, lambda _, authorization, now: now + authorization[1]
        )

    async def send(
        self, repository: Repository, method: str, url: URL, accept: str, *, insecure: bool
    ) -> Reply:
        """The registry's answer. A refusal is raised."""
        exchange = _Exchange(repository, url, insecure)
        answered: set[str] = set()

        def authorization(to: URL) -> str:
            self._check_crossing(exchange, to)
            place = exchange.place(to)
            return exchange.held.setdefault(place, self._remembered.get((repository, place), ("", 0))[0])

        for _ in range(MAX_CHALLENGES):
            reply = await self._transport.send(
                method, url, {"Accept": accept}, insecure=insecure, authorization=authorization
            )
            if reply.status not in (401, 403):
                return reply
            place = exchange.place(reply.url)
            self._remembered.pop((repository, place), None)
            if place in answered:
                break
            offered = headers.challenges(", ".join(reply.headers.getall("WWW-Authenticate", ())))
            # Where we were redirected to is a stranger, whatever it asks for.
            credential = repository.credential if place == HOME else None
            if reply.status == 401 and "realm" in offered.get("bearer", {}):
                issued = await self._ask_for_token(exchange, reply.url, offered["bearer"])
                if issued.status == 429:
                    return issued
                if 400 <= issued.status < 500:
                    raise _refusal(exchange, reply.url, issued.status, signed_in=False)
                granted = _token(issued)
            elif exchange.held[place].startswith("Bearer "):
                # Harbor meets a stale token with a Basic challenge, and others with none. Start afresh.
                exchange.held[place] = ""
                continue
            elif reply.status == 401 and "basic" in offered and credential and not exchange.held[place]:
                granted = credential.basic(), BASIC_SECONDS
            else:
                break
            answered.add(place)
            exchange.held[place], self._remembered[repository, place] = granted[0], granted
        raise _refusal(exchange, reply.url, reply.status, signed_in=await self._is_signed_in(exchange, place))

    def _check_crossing(self, exchange: _Exchange, url: URL) -> None:
        """A tenant's own server could otherwise lead us past the review, into another namespace."""
        target, asked = redirects.repository_at(url), exchange.repository
        if target and url != exchange.url:
            inside = self._cluster.path_of(self._hosts, target)
            if inside and inside != self._cluster.path_of(self._hosts, ImageRef(asked.host, asked.path)):
                raise Redirected(
                    "Forbidden",
                    f"{asked} leads to another repository of the cluster registry; name that one instead",
                    redirects.moved_to(exchange.url, url),
                )

    async def _ask_for_token(self, exchange: _Exchange, challenger: URL, challenge: dict[str, str]) -> Reply:
        repository, realm = exchange.repository, join(challenger, challenge["realm"])
        is_home = exchange.place(challenger) == HOME
        moved = None if is_home else redirects.moved_to(exchange.url, challenger)
        query = [("service", challenge["service"])] if "service" in challenge else []
        query += [
            ("scope", scope)
            for scope in headers.scopes(challenge.get("scope", ""), (moved or repository).path)
        ]
        basic = repository.credential.basic() if is_home and repository.credential else ""

        def authorization(to: URL) -> str:
            self._check_crossing(exchange, to)
            return basic if same_origin(to, realm) else ""

        return await self._transport.send(
            "GET", realm.update_query(query), {}, insecure=exchange.insecure, authorization=authorization
        )

    async def _is_signed_in(self, exchange: _Exchange, place: str) -> bool:
        """Whether the registry knows the credential, though it refuses the repository."""
        sent = exchange.held[place]
        if not sent.startswith("Basic "):
            return bool(sent)
        root = exchange.url.with_path("/v2/")
        reply = await self._transport.send(
            "GET", root, {}, insecure=exchange.insecure, authorization=lambda to: sent if to == root else ""
        )
        return reply.status not in (401, 403)


def _refusal(exchange: _Exchange, refuser: URL, status: int, *, signed_in: bool) -> RegistryError:
    repository, reason = exchange.repository, "Forbidden" if status == 403 else "Unauthorized"
    if exchange.place(refuser) != HOME:
        host = refuser.host_port_subcomponent
        message = (
            f"{repository} redirects to a place on {host} that is absent or unreadable ({status}); "
            f"add a pull secret for {host}"
        )
        return Redirected(reason, message, redirects.moved_to(exchange.url, refuser))
    if not repository.credential:
        fix = f"add a pull secret for {repository.host}"
    else:
        fix = "have an operator check --registry-auth-file" if repository.lent else "check the pull secret"
    if repository.credential and not signed_in and status in (400, 401):
        return RegistryError(reason, f"the credential for {repository} was refused ({status}); {fix}")
    # Quay and Harbor do not tell a repository that was never pushed from one that is closed to us.
    return RegistryError(
        reason,
        f"{repository} is absent or unreadable ({status}); push to it, or {fix}",
        hidden_from=(repository.account,) if signed_in or not repository.credential else (),
    )


def _token(reply: Reply) -> tuple[str, float]:
    answer = reply.json()
    token = loose.text(answer.get("token")) or loose.text(answer.get("access_token"))
    if not re.fullmatch(r"[!-~]{1,16384}", token):
        host = reply.url.host_port_subcomponent
        raise RegistryError("InternalError", f"{host} answered {reply.status} with no usable token")
    seconds = answer.get("expires_in")
    return f"Bearer {token}", 0.9 * (seconds if isinstance(seconds, int) and 0 < seconds < 86400 else 60)
