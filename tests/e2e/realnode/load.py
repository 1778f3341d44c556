"""Steady requests to a Service, with every answer kept."""

import contextlib
import http.client
import threading
import time
from dataclasses import dataclass

from tests.e2e.harness import eventually
from tests.e2e.realnode.node.state import RealNode


@dataclass(frozen=True)
class Answer:
    sent_at: float
    body: str = ""
    failure: str = ""


class Load:
    """Use as `with Load(address) as load`. It starts to count once the Service has answered.

    Each request has a new connection, so kube-proxy's rules of that moment route it. None is retried.
    """

    def __init__(self, address, *, clients=2, pause_seconds=0.04, timeout_seconds=20, host=None):
        assert RealNode.entered(), "the node's addresses mean something else outside its network namespace"
        self.answers = []
        self._address = address
        self._headers = {"Host": host} if host else {}
        self._pause_seconds = pause_seconds
        self._timeout_seconds = timeout_seconds
        self._stop = threading.Event()
        self._clients = [threading.Thread(target=self._run, daemon=True) for _ in range(clients)]

    def __enter__(self):
        eventually(lambda: not self._ask(timeout_seconds=1).failure, f"{self._address} to answer")
        for client in self._clients:
            client.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        for client in self._clients:
            client.join()

    @property
    def failures(self):
        return [answer for answer in self.answers if answer.failure]

    @property
    def bodies(self):
        """The successful answers, in the order in which they were asked for."""
        ordered = sorted(self.answers, key=lambda answer: answer.sent_at)
        return [answer.body for answer in ordered if not answer.failure]

    def wait_for_only(self, body, streak=40):
        """Return once `streak` new answers in a row are `body`."""
        start = len(self.answers)

        def latest():
            return [answer.body for answer in self.answers[start:][-streak:]]

        eventually(latest, "the latest answers", equals=[body] * streak)

    def _run(self):
        while not self._stop.wait(self._pause_seconds):
            self.answers.append(self._ask(self._timeout_seconds))

    def _ask(self, timeout_seconds):
        sent_at = time.time()
        connection = http.client.HTTPConnection(*self._address, timeout=timeout_seconds)
        try:
            with contextlib.closing(connection):
                connection.request("GET", "/", headers=self._headers)
                response = connection.getresponse()
                body = response.read().decode()
        except (OSError, http.client.HTTPException) as error:
            return Answer(sent_at, failure=repr(error))
        return (
            Answer(sent_at, body) if response.status == 200 else Answer(sent_at, failure=str(response.status))
        )
