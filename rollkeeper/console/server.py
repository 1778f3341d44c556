"""Starts the console, says where it is, and runs it until it is stopped."""

import asyncio
import os
import secrets
import shlex
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any

from aiohttp import web
from yarl import URL

from apis import podrules
from controller import serving
from controller.kube.client import Client
from controller.settings import ProcessSettings
from rollkeeper.console import entrance, mirror, rights
from rollkeeper.console.entrance import Entrance
from rollkeeper.console.mirror import Mirror
from rollkeeper.console.site import Site
from rollkeeper.errors import EXIT_USAGE, UserError

MIN_TOKEN_CHARS = 16
EVERYWHERE = "*"


@dataclass(frozen=True)
class ConsoleOptions:
    address: str = "127.0.0.1"
    port: int = 0
    """0 takes a free one."""
    namespaces: tuple[str, ...] = ()
    read_only: bool = False
    browser: bool = True
    allowed_hosts: tuple[str, ...] = ()
    token: str | None = field(default=None, repr=False)
    """None makes a random one, and "" does without."""
    context: str = ""
    kubeconfig: str = ""
    """These two only go into the commands that it suggests."""

    def __post_init__(self) -> None:
        if problem := self._problem():
            raise UserError(problem, exit_code=EXIT_USAGE)

    @property
    def cluster_flags(self) -> str:
        flags = {
            "--context": self.context,
            "--kubeconfig": self.kubeconfig and os.path.abspath(self.kubeconfig),
        }
        return "".join(f" {flag} {shlex.quote(value)}" for flag, value in flags.items() if value)

    def _problem(self) -> str:
        if wrong := next((name for name in self.namespaces if not podrules.is_dns_label(name)), ""):
            return f"-n {wrong!r} is not a namespace; {podrules.DNS_LABEL_FIX}"
        if not self.read_only and not entrance.is_loopback(self.address):
            return (
                f"--address {self.address} would let others act with your rights; "
                "add --read-only, or keep to 127.0.0.1"
            )
        if not self.read_only and self.token == "":
            return "--no-token would let any program on this machine act with your rights; add --read-only"
        if self.token and len(self.token) < MIN_TOKEN_CHARS:
            return f"ROLLKEEPER_CONSOLE_TOKEN is too easy to guess; use at least {MIN_TOKEN_CHARS} characters"
        bad = (host for host in self.allowed_hosts if not entrance.is_host_name(host))
        return next(
            (
                f"--allowed-host {host!r} is not a host's name; write it like console.example.com"
                for host in bad
            ),
            "",
        )


async def serve(
    client: Client, home: str, options: ConsoleOptions, until: Callable[[str], Coroutine[Any, Any, object]]
) -> None:
    """`home` is the context's namespace. `until` gets the URL, and the console stops when it returns."""
    # The pages tell of a watch that fails. On the terminal, that would be a line every few seconds.
    serving.configure_logging(ProcessSettings(log_level="error"))
    if outage := await mirror.probe(client):
        raise UserError(outage)
    copy = Mirror(client, await rights.namespaces(client, options.namespaces, home))
    token = secrets.token_urlsafe(24) if options.token is None else options.token
    hosts = tuple(host.lower().removesuffix(".") for host in options.allowed_hosts)
    way_in = Entrance(token, hosts, exposed=not entrance.is_loopback(options.address))
    site = Site(client, copy, way_in, read_only=options.read_only, cluster_flags=options.cluster_flags)
    runner = web.AppRunner(site.app(), access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    tasks: list[asyncio.Task[object]] = [asyncio.create_task(copy.run())]
    try:
        listener = _listen(options)
        await web.SockSite(runner, listener).start()
        url = _url(listener)
        if options.browser:
            _open(url.with_query(ticket=way_in.issue_ticket()) if token else url)
        # A token that was given is known to its owner, and in a pod the URL goes to a log.
        shown = url.with_query(token=token) if options.token is None else url
        tasks.append(asyncio.create_task(until(str(shown))))
        ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        ended.pop().result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await runner.cleanup()


async def until_stopped(url: str) -> None:
    stop = serving.stop_signal()
    print(url, flush=True)
    print("The console is running. Press Ctrl-C to stop it.", file=sys.stderr, flush=True)
    await stop.wait()


def _listen(options: ConsoleOptions) -> socket.socket:
    address, both = options.address, options.address == EVERYWHERE and socket.has_dualstack_ipv6()
    family = socket.AF_INET6 if both or ":" in address else socket.AF_INET
    try:
        place = ("" if address == EVERYWHERE else address, options.port)
        return socket.create_server(place, family=family, dualstack_ipv6=both)
    except OSError as error:
        why = (
            os.strerror(error.errno)
            if error.errno and error.errno > 0
            else "it is no address of this machine"
        )
        raise UserError(
            f"cannot listen on {options.address}, port {options.port}: {why}; change --port or --address"
        ) from None


def _url(listener: socket.socket) -> URL:
    host, port = listener.getsockname()[:2]
    return URL.build(
        scheme="http", host={"0.0.0.0": "127.0.0.1", "::": "localhost"}.get(host, host), port=port, path="/"
    )


def _open(url: URL) -> None:
    # With no screen, Python would start a text browser on this terminal.
    if sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
        threading.Thread(target=webbrowser.open, args=(str(url),), daemon=True).start()
