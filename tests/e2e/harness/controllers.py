"""A `rollkeeper run` that belongs to one test."""

import functools
import signal

import urllib3
from prometheus_client.parser import text_string_to_metric_families

from rollkeeper.sandbox import components
from rollkeeper.sandbox.ports import free_port
from rollkeeper.sandbox.processes import Process
from tests.e2e.harness import forks


class Controller(Process):
    """Adds to `start`, `stop`, `kill`, `restart`, `running`, `wait_exit` and `exit_code`."""

    def configure(self, sandbox, settings, flags):
        self.url = f"http://127.0.0.1:{free_port()}"
        self.webhook_base_url = f"http://127.0.0.1:{free_port()}"
        self.webhook_url = f"{self.webhook_base_url}/webhooks/distribution"
        addresses = {
            "ROLLKEEPER_METRICS_ADDRESS": self.url.removeprefix("http://"),
            "ROLLKEEPER_WEBHOOK_ADDRESS": self.webhook_base_url.removeprefix("http://"),
        }
        self.settings = sandbox.controller_settings() | addresses | settings
        self.define(components.controller(self.settings, *map(str, flags)))

    def _spawn(self, argv, env, log):
        if forks.can_start(argv, env):
            return forks.start_controller(argv, env=env, cwd=self.directory, log=log)
        return super()._spawn(argv, env, log)

    def freeze(self):
        self.send(signal.SIGSTOP)

    def thaw(self):
        self.send(signal.SIGCONT)

    def log(self):
        return self.log_file.read_text()

    def metrics(self):
        return self.read_metrics(f"{self.url}/metrics")

    @staticmethod
    def read_metrics(url):
        text = urllib3.request("GET", url, timeout=30).data.decode()
        return Samples(sample for line in text.split("\n") for sample in _samples(line))


@functools.lru_cache(maxsize=10_000)
def _samples(line):
    """Parsing is slow, and few lines change from one poll to the next."""
    return [sample for family in text_string_to_metric_families(line) for sample in family.samples]


class Samples(list):
    def total(self, name, /, **labels):
        """The sum of the samples with that name and at least those labels."""
        return sum(
            sample.value for sample in self if sample.name == name and labels.items() <= sample.labels.items()
        )
