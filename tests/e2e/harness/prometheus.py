"""A real Prometheus on a loopback port, for one test."""

import contextlib
import json
import shutil
from urllib.parse import urlsplit

import urllib3

from rollkeeper.sandbox.ports import free_port
from rollkeeper.sandbox.processes import Command, Process
from tests.e2e.harness.waiting import eventually, require


class Prometheus:
    def __init__(self, directory):
        self.url = f"http://127.0.0.1:{free_port()}"
        self.process = Process(directory, "prometheus")

    def api(self, path, **params):
        answer = urllib3.request("GET", f"{self.url}/api/v1/{path}", fields=params, timeout=30).json()
        assert answer["status"] == "success", answer
        return answer["data"]

    def query(self, expression):
        """The instant vector, as (labels, value) pairs."""
        found = self.api("query", query=expression)["result"]
        return [(series["metric"], float(series["value"][1])) for series in found]

    def wait_for(self, expression):
        """The instant vector, once it is not empty."""
        return eventually(lambda: self.query(expression), f"data for {expression}")


@contextlib.contextmanager
def prometheus(directory, jobs, *, interval_seconds=0.5, rule_files=()):
    """Scrape `jobs`, which maps a job's name to its targets' URLs. A URL with no path means `/metrics`.

    Prometheus takes about 5 s to start scraping, so start it before the rest of the test's set-up.
    The targets need not be up yet.
    """
    program = shutil.which("prometheus")
    require(program, "prometheus")
    interval = f"{round(interval_seconds * 1000)}ms"
    config = {
        "global": {"scrape_interval": interval, "evaluation_interval": interval},
        "rule_files": [str(file) for file in rule_files],
        "scrape_configs": [
            {"job_name": job, "honor_labels": True, "static_configs": [_target(url) for url in urls]}
            for job, urls in jobs.items()
        ],
    }
    server = Prometheus(directory)
    file = directory / "prometheus.json"
    file.write_text(json.dumps(config))
    argv = [
        program,
        f"--config.file={file}",
        f"--storage.tsdb.path={directory / 'prometheus-data'}",
        f"--web.listen-address={urlsplit(server.url).netloc}",
    ]
    try:
        server.process.define(Command(argv, ready_url=f"{server.url}/-/ready")).start()
        yield server
    finally:
        server.process.kill()


def _target(url):
    parts = urlsplit(url)
    assert parts.hostname == "127.0.0.1", f"{url} is not on loopback"
    return {"targets": [parts.netloc], "labels": {"__metrics_path__": parts.path or "/metrics"}}
