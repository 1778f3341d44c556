"""Checks the flags for Notifiers."""

import ssl
from dataclasses import dataclass

from controller.images.transport import host_list
from controller.kube import trust
from controller.notifications.failures import HOSTS_FLAG
from controller.serving import StartupError
from controller.settings import Settings
from triggers.addresses import HostList


@dataclass(frozen=True)
class NotifierFlags:
    allowed: HostList
    ca_file: str = ""
    timeout_seconds: float = 10

    @classmethod
    def of(cls, settings: Settings) -> "NotifierFlags":
        allowed = host_list(settings.allowed_notifier_hosts, HOSTS_FLAG, any_port=True)
        flags = cls(allowed, settings.notifier_ca_file, settings.notifier_timeout_seconds)
        if flags.ca_file:
            try:
                flags.tls()
            except OSError as error:
                raise StartupError(f"--notifier-ca-file must be a PEM file: {error.strerror}") from None
        return flags

    def tls(self) -> ssl.SSLContext:
        """The system's authorities take a megabyte, so this is not called until it is needed."""
        context = trust.like_go(ssl.create_default_context())
        if self.ca_file:
            context.load_verify_locations(self.ca_file)
        return context
