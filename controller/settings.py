"""The settings of `rollkeeper run`. Each field is a flag, and also the variable `ROLLKEEPER_<FLAG>`."""

from dataclasses import dataclass, field
from typing import TypeVar

T = TypeVar("T")


def flag(default: T, help: str, *, minimum: float | None = None, has_commas: bool = False) -> T:
    """With its help text. A tuple is a flag that repeats, and is split at commas unless it `has_commas`."""
    return field(default=default, metadata={"help": help, "minimum": minimum, "has_commas": has_commas})


@dataclass(frozen=True)
class ProcessSettings:
    """What the controller and the gateway have in common."""

    kubeconfig: str = flag(
        "", "Kubeconfig file. Default: KUBECONFIG, ~/.kube/config, then the pod's account."
    )
    context: str = flag("", "Kubeconfig context.")
    metrics_address: str = flag(":8080", "HOST:PORT for /metrics, /healthz and /readyz.")
    log_level: str = flag("info", "debug, info, warning or error.")
    log_format: str = flag("auto", "json, text, or auto for text on a terminal.")


@dataclass(frozen=True)
class RegistrySettings:
    """What a process needs in order to call registries."""

    registry: str = flag("", "HOST or HOST/PREFIX: a push to NAMESPACE/STREAM:TAG below it moves that tag.")
    registry_alias: tuple[str, ...] = flag((), "FROM=TO: two names of one registry. TO may have a prefix.")
    allowed_registries: tuple[str, ...] = flag(
        ("*",), "Hosts that we may call: HOST[:PORT], *.DOMAIN, or * for any public address."
    )
    insecure_registries: tuple[str, ...] = flag((), "Hosts that may use plain HTTP or any certificate.")
    registry_auth_file: str = flag("", "Docker config file with our credential for the cluster registry.")
    registry_ca_file: str = flag("", "PEM file of CAs to trust for registries, besides the system's.")
    registry_timeout_seconds: float = flag(20.0, "Give up on a registry's answer after this.", minimum=0.1)


@dataclass(frozen=True)
class Settings(RegistrySettings, ProcessSettings):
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
    prometheus_url: str = flag("", "The Prometheus that the checks of RolloutPolicies query.")
    prometheus_token_file: str = flag("", "File with a bearer token for that Prometheus.")
    prometheus_ca_file: str = flag("", "PEM file with the CA of that Prometheus.")
    deployer_image: str = flag("", "Image for customParams that name none.")
    shared_image_namespaces: tuple[str, ...] = flag(
        ("openshift",), "Namespaces whose ImageStreams everyone may follow."
    )
    poll_seconds: float = flag(60.0, "Poll triggers' tags in the cluster registry this often.", minimum=0.1)
    poll_all_tags: bool = flag(False, "Also poll tags that no trigger names. Always on without webhooks.")
    import_seconds: float = flag(900.0, "Poll scheduled spec tags this often.", minimum=0.1)
    min_import_seconds: float = flag(1.0, "The shortest interval that a stream may ask for.", minimum=0.1)
    tag_history: int = flag(20, "Images remembered for each tag.", minimum=1)
    create_streams: bool = flag(False, "Let a push create its ImageStream even if no trigger names it.")
    workload_triggers: bool = flag(True, "Follow the image.openshift.io/triggers annotation.")
    webhook_address: str = flag(":8081", "HOST:PORT for push webhooks.")
    webhook_token_file: str = flag("", "Webhook secrets, one a line. Without it, webhooks are off.")
    probation_seconds: int = flag(
        60, "Go back if a new revision crashes within this time of completing. 0 turns that off.", minimum=0
    )
    rehearse: bool = flag(True, "Before Recreate stops pods, try whether their successors can start.")
    route_domain: str = flag("", "Serve every namespace's Routes, with generated hosts under this domain.")
    route_gateway: str = flag("", "NAMESPACE/NAME: attach Routes to this Gateway. Default: make Ingresses.")
    route_ingress_class: str = flag("", "The class of those Ingresses. Default: the cluster's default.")
    route_https_only_annotations: tuple[str, ...] = flag(
        (), "KEY=VALUE: annotations with which an Ingress serves no plain HTTP. Repeatable.", has_commas=True
    )
    route_redirect_annotations: tuple[str, ...] = flag(
        (),
        "KEY=VALUE: annotations with which an Ingress redirects plain HTTP to HTTPS. Repeatable.",
        has_commas=True,
    )
    track_config: bool = flag(
        False, "Let RolloutPolicies track ConfigMaps and Secrets. It needs more rights."
    )
    allowed_notifier_hosts: tuple[str, ...] = flag(
        ("*",), "Hosts that Notifiers may call: HOST[:PORT], HOST:*, *.DOMAIN, or * for any public address."
    )
    notifier_ca_file: str = flag("", "PEM file of CAs to trust for Notifiers, besides the system's.")
    notifier_timeout_seconds: float = flag(10.0, "Give up on a Notifier's receiver after this.", minimum=0.1)
    notifier_stuck_seconds: float = flag(
        30.0, "How long a rollout must stay stuck before Notifiers tell of it.", minimum=0
    )
