"""The settings of `rollkeeper gateway`. Each field is a flag, and also the variable `ROLLKEEPER_<FLAG>`."""

from dataclasses import dataclass

from controller.settings import ProcessSettings, RegistrySettings, flag


@dataclass(frozen=True)
class _Serving(ProcessSettings):
    listen_address: str = flag(":8443", "HOST:PORT for the API server's HTTPS requests.")
    service_name: str = flag("rollkeeper-gateway", "The Service in front of the gateway's replicas.")
    service_namespace: str = flag(
        "", "Namespace of the Service and the CA Secret. Default: the pod's, or the context's."
    )
    service_port: int = flag(443, "The Service's port.", minimum=1)
    ca_secret: str = flag("rollkeeper-gateway-ca", "Secret that the replicas keep their authorities in.")
    ca_lifetime_seconds: int = flag(
        365 * 86400, "Lifetime of an authority. Its successor is made halfway.", minimum=10
    )
    owner_cluster_role: str = flag(
        "rollkeeper-gateway", "The ClusterRole that owns the APIServices: deleting it removes them."
    )
    refresh_seconds: float = flag(10.0, "How often certificates and APIServices are checked.", minimum=0.1)
    give_back_seconds: int = flag(
        60,
        "Give an unreachable APIService back to the CRD after this long, for ten times as long.",
        minimum=1,
    )
    catch_up_seconds: float = flag(
        20.0, "How long a tag write or an import waits for the controller.", minimum=0
    )
    drain_seconds: float = flag(5.0, "Keep serving this long after SIGTERM, while unready.", minimum=0)
    shared_image_namespaces: tuple[str, ...] = flag(
        ("openshift",), "Namespaces whose ImageStreams everyone may follow. Match the controller's."
    )


@dataclass(frozen=True)
class GatewaySettings(RegistrySettings, _Serving):
    image_metadata: bool = flag(
        True, "Ask registries for images' ports and labels. Give the controller's flags for registries too."
    )
    templates: bool = flag(False, "Serve template.openshift.io. It needs deploy/platform/templates*.yaml.")
    projects: bool = flag(False, "Serve namespaces as projects. It needs deploy/platform/projects.yaml.")
    reserved_projects: tuple[str, ...] = flag(
        (), "More names that no project may take or be deleted under. A * matches anything."
    )
    project_labels: tuple[str, ...] = flag(
        ("pod-security.kubernetes.io/enforce=baseline",), "KEY=VALUE: labels of each requested project."
    )
    route_domain: str = flag(
        "", "Serve route.openshift.io, with generated hosts under this domain. Match the controller's."
    )
