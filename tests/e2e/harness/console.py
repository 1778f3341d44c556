"""`rollkeeper console`, and Chromium to look at it."""

import contextlib
import shutil
from urllib.parse import parse_qs, urlsplit

import urllib3
from playwright import sync_api

from tests.e2e.harness.waiting import TIMEOUT_SECONDS, require

PHONE = {"width": 360, "height": 740}
DESKTOP = {"width": 1280, "height": 800}
# Chromium calls its makers unless told not to. The last flag fails every look-up that is left.
_OFFLINE = (
    *("--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"),
    *("--no-first-run", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
)


class Console:
    def __init__(self, url, process=None):
        self.url, self.process, parts = url, process, urlsplit(url)
        self.base = f"http://{parts.netloc}"
        self.token = parse_qs(parts.query).get("token", [""])[0]

    @classmethod
    def start(cls, ns, *flags, env=None):
        """With the rights of `ns`, which may be an account's. It stops with the test."""
        process = ns.rollkeeper("console", "--no-browser", *flags, background=True, env=env)
        url = process.stdout.readline().strip()
        assert url.startswith("http://"), process.stderr.read()
        return cls(url, process)

    def request(self, path="/", method="GET", *, signed=True, **headers):
        headers = {**({"Authorization": f"Bearer {self.token}"} if signed else {}), **headers}
        return urllib3.request(
            method, self.base + path, headers=headers, retries=False, redirect=False, timeout=TIMEOUT_SECONDS
        )

    def text(self, path="/"):
        answer = self.request(path)
        assert answer.status == 200, (path, answer.status, answer.data[-2000:])
        return answer.data.decode()

    def stop(self):
        """Returns what it wrote to standard error."""
        self.process.terminate()
        _, errors = self.process.communicate(timeout=TIMEOUT_SECONDS)
        assert self.process.returncode == 0, errors
        return errors


@contextlib.contextmanager
def browser():
    """Yields `visit(console, path)`. A script's error, an alert or a request to elsewhere fails the test."""
    program = shutil.which("chromium")
    require(program, "chromium")
    sync_api.expect.set_options(timeout=TIMEOUT_SECONDS * 1000)
    faults = []
    with sync_api.sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program, args=list(_OFFLINE))
        context = chromium.new_context(viewport=DESKTOP, reduced_motion="reduce")
        context.set_default_timeout(TIMEOUT_SECONDS * 1000)

        def visit(console, path="/"):
            page = context.new_page()
            page.on("pageerror", faults.append)
            page.on("dialog", lambda alert: (faults.append(alert.message), alert.dismiss()))
            page.on(
                "console", lambda line: "Content Security Policy" in line.text and faults.append(line.text)
            )
            page.on("request", lambda sent: sent.url.startswith(console.base) or faults.append(sent.url))
            page.goto(f"{console.base}{path}{'&' if '?' in path else '?'}token={console.token}")
            return page

        yield visit
        chromium.close()
    assert faults == []


def assert_fits_a_phone(page):
    page.set_viewport_size(PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], page.url
    page.set_viewport_size(DESKTOP)
