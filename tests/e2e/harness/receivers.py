"""A loopback server that stands where Slack or a webhook's receiver would."""

import contextlib
import json
import ssl
import threading
import time
import uuid
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.e2e.harness.waiting import TIMEOUT_SECONDS, eventually


@dataclass
class Post:
    path: str
    headers: dict
    body: bytes
    at: float
    status: int | None = None

    @property
    def id(self):
        return self.headers["webhook-id"]

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def data(self):
        return self.json["data"]

    @property
    def gist(self):
        return self.data["name"], self.data["revision"], self.data["event"]


class Receiver:
    """`answer(post)` gives a status, or a status and headers. Every answer's body quotes the URL.

    With `down=True` it has its port, and refuses connections until `listen()`.
    """

    def __init__(self, answer=lambda post: 200, *, host="127.0.0.1", tls=None, down=False):
        self.answer = answer
        self.posts = []
        self.token = uuid.uuid4().hex
        self.released = threading.Event()
        self._server = ThreadingHTTPServer((host, 0), self._handler(), bind_and_activate=False)
        self._server.request_queue_size = 128
        self._server.server_bind()
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*tls)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_address[1]
        self.url = f"http://{host}:{self.port}/hooks/{self.token}"
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True)
        if not down:
            self.listen()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.released.set()
        if self._thread.is_alive():
            self._server.shutdown()
        self._server.server_close()

    def listen(self):
        self._server.server_activate()
        self._thread.start()

    def hang(self, post):
        """An `answer` that does not come until `released` is set."""
        self.released.wait(2 * TIMEOUT_SECONDS)
        return 200

    def accepted(self):
        """The posts that were answered 200, without repeats, in order."""
        return list({post.id: post for post in self.posts if post.status == 200}.values())

    def gists(self):
        return [post.gist for post in self.accepted()]

    def wait_for(self, *gist):
        """The first accepted JSON message with that name, revision and event."""
        __tracebackhide__ = True
        return eventually(
            lambda: self.accepted()[self.gists().index(gist)] if gist in self.gists() else None, gist
        )

    def _handler(self):
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                post = Post(self.path, {k.lower(): v for k, v in self.headers.items()}, body, time.time())
                receiver.posts.append(post)
                answer = receiver.answer(post)
                post.status, headers = answer if isinstance(answer, tuple) else (answer, {})
                with contextlib.suppress(OSError):
                    self.send_response(post.status, receiver.url)
                    for name, value in {"Content-Length": len(receiver.url), **headers}.items():
                        self.send_header(name, str(value))
                    self.end_headers()
                    self.wfile.write(receiver.url.encode())

            do_GET = do_POST

            def log_message(self, *_):
                pass

        return Handler
