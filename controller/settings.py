"""The settings of `rollkeeper run`. Each field is a flag, and also the variable `ROLLKEEPER_<FLAG>`."""

from dataclasses import dataclass, field
from typing import TypeVar

T = TypeVar("T")


def flag(default: T, help: str, *, minimum: float | None = None) -> T:
    """A field with its help text. A tuple is a flag that repeats, or takes values with commas between."""
    return field(default=default, metadata={"help": help, "minimum": minimum})


@dataclass(frozen=True)
class ProcessSettings:
    """What the controller and the gateway have in common."""

    kubeconfig: str = flag("", "Kubeconfig file. Default: KUBECONFIG, then the pod's service account.")
    context: str = flag("", "Kubeconfig context.")
    metrics_address: str = flag(":8080", "HOST:PORT for /metrics, /healthz and /readyz.")
    log_level: str = flag("info", "debug, info, warning or error.")
    log_format: str = flag("auto", "json, text, or auto for text on a terminal.")


@dataclass(frozen=True)
class Settings(ProcessSettings):
    namespaces: tuple[str, ...] = flag((), "Serve only these namespaces. Default: all.")
    shard_selector: str = flag("", "Serve only the namespaces whose labels match this selector.")
    workers: int = flag(32, "DeploymentConfigs reconciled at once.", minimum=1)
    watch_timeout_seconds: int = flag(
        45, "Renew each watch this often. A silent connection is noticed 5 s later.", minimum=1
    )
    leader_elect: bool = flag(True, "Write only while holding a Lease.")
    lease_namespace: str = flag("", "Namespace of the Lease. Default: the pod's, or the context's.")
    lease_name: str = flag("", "Name of the Lease. Default: rollkeeper, with a suffix for each shard.")
    lease_seconds: int = flag(15, "How long standbys wait for a silent leader.", minimum=2)
    deployer_image: str = flag("", "Image for customParams that name none.")
    shared_image_namespaces: tuple[str, ...] = flag(
        ("openshift",), "Namespaces whose ImageStreams everyone may follow."
    )
    registry: str = flag("", "The cluster registry: a push to HOST/NAMESPACE/STREAM:TAG moves that tag.")
    registry_alias: tuple[str, ...] = flag((), "FROM=TO: two host names of one registry.")
