"""What every long-running process needs: logs, the metrics and health port, and a stop signal."""

import asyncio
import logging
import signal
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing
from ssl import SSLContext

import structlog
from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, disable_created_metrics, generate_latest

from apis import routerules
from controller.settings import ProcessSettings


class StartupError(Exception):
    """A setting that cannot work. The message names the flag and the fix."""


def configure_logging(settings: ProcessSettings) -> None:
    if settings.log_level not in ("debug", "info", "warning", "error"):
        raise StartupError(
            f"--log-level {settings.log_level!r} is unknown; use debug, info, warning or error"
        )
    if settings.log_format not in ("auto", "json", "text"):
        raise StartupError(f"--log-format {settings.log_format!r} is unknown; use json, text or auto")
    text = settings.log_format == "text" or (settings.log_format == "auto" and sys.stderr.isatty())
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso", key="time"),
            # A plain traceback: the richer formats print local variables, and so credentials.
            structlog.processors.format_exc_info,
            structlog.dev.ConsoleRenderer(timestamp_key="time", colors=sys.stderr.isatty())
            if text
            else structlog.processors.JSONRenderer(),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(settings.log_level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    # aiohttp logs the bytes of a malformed request, which may include a token.
    logging.getLogger("aiohttp.server").addFilter(lambda record: not _is_malformed_request(record))


def _is_malformed_request(record: logging.LogRecord) -> bool:
    error = record.exc_info[1] if record.exc_info else None
    return type(error).__module__ == "aiohttp.http_exceptions"


@asynccontextmanager
async def listen(
    app: web.Application,
    address: str,
    flag: str,
    ssl_context: SSLContext | None = None,
    door: Callable[[web.Server], asyncio.Protocol] = lambda server: server(),
) -> AsyncIterator[None]:
    """Serve `app` on HOST:PORT, behind `door`. There is no access log: a URL may hold a secret."""
    host, _, port = address.rpartition(":")
    if not (port.isascii() and port.isdigit() and int(port) < 65536):
        raise StartupError(f"{flag} {address!r} has no valid port; write HOST:PORT or :PORT")
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    server = runner.server
    assert server
    try:
        try:
            listener = await asyncio.get_running_loop().create_server(
                lambda: door(server), host.strip("[]") or None, int(port), ssl=ssl_context, backlog=128
            )
        except OSError as error:
            raise StartupError(f"cannot listen on {address}: {error.strerror}; change {flag}") from None
        with closing(listener):
            yield
    finally:
        await runner.cleanup()


def monitoring_app(ready: Callable[[], bool]) -> web.Application:
    disable_created_metrics()  # type: ignore[no-untyped-call]

    async def metrics(_: web.Request) -> web.Response:
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def healthz(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def readyz(_: web.Request) -> web.Response:
        return web.Response(text="ok\n") if ready() else web.Response(status=503, text="not ready\n")

    app = web.Application()
    app.add_routes([web.get("/metrics", metrics), web.get("/healthz", healthz), web.get("/readyz", readyz)])
    return app


def stop_signal() -> asyncio.Event:
    """An event that SIGTERM and SIGINT set."""
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    return stop


def check_route_domain(domain: str) -> None:
    if domain and (fault := routerules.host_fault(domain)):
        raise StartupError(f"--route-domain {fault}; write it like apps.example.com")
