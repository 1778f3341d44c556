"""Checks the flags for registries, which the controller and the gateway share."""

from controller.images.transport import cluster_registry, host_list
from controller.serving import StartupError
from controller.settings import RegistrySettings
from triggers import clusterregistry
from triggers.hosts import Hosts


def registry_of(settings: RegistrySettings) -> str:
    """`--registry` as it stands in image references."""
    registry = clusterregistry.tidy(settings.registry)
    host = cluster_registry(registry).host
    is_insecure = host_list(settings.insecure_registries, "--insecure-registries").names(host)
    if settings.registry.strip().lower().startswith("http://") and not is_insecure:
        raise StartupError(
            f"--registry: to use plain HTTP, add {host} to --insecure-registries; otherwise drop http://"
        )
    return registry


def hosts_of(settings: RegistrySettings) -> Hosts:
    try:
        return Hosts.from_aliases(list(settings.registry_alias))
    except ValueError as error:
        raise StartupError(f"--registry-alias: {error}") from None
