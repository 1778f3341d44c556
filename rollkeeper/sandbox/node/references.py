"""The Secrets and ConfigMaps that a pod cannot start without. Pure."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from rollkeeper.sandbox.node.containers import Json

# The keys of each (kind, name) that exists.
Found = Mapping[tuple[str, str], frozenset[str]]


@dataclass(frozen=True)
class Reference:
    kind: str
    name: str
    key: str | None = None
    volume: str | None = None

    def problem(self, namespace: str, found: Found) -> str | None:
        keys = found.get((self.kind, self.name))
        if keys is None:
            cause = f'{self.kind.lower()} "{self.name}" not found'
        elif self.key and self.key not in keys:
            cause = f"couldn't find key {self.key} in {self.kind} {namespace}/{self.name}"
        else:
            return None
        return f'MountVolume.SetUp failed for volume "{self.volume}" : {cause}' if self.volume else cause


def of_env(container: Json) -> Iterator[Reference]:
    sources = container.get("envFrom", []) + [
        entry.get("valueFrom", {}) for entry in container.get("env", [])
    ]
    for source in sources:
        for prefix, kind in (("secret", "Secret"), ("configMap", "ConfigMap")):
            target = source.get(f"{prefix}Ref") or source.get(f"{prefix}KeyRef")
            if target and not target.get("optional"):
                yield Reference(kind, target.get("name", ""), target.get("key"))


def of_volumes(spec: Json) -> Iterator[Reference]:
    containers = spec.get("initContainers", []) + spec["containers"]
    mounted = {mount["name"] for container in containers for mount in container.get("volumeMounts", [])}
    for volume in spec.get("volumes", []):
        # Every pod has the service account's volume; checking it would cost a read per pod.
        if volume["name"] not in mounted or volume["name"].startswith("kube-api-access-"):
            continue
        for source in volume.get("projected", {}).get("sources") or [volume]:
            for field, kind in (("secret", "Secret"), ("configMap", "ConfigMap")):
                if (target := source.get(field)) and not target.get("optional"):
                    name = target.get("secretName") or target.get("name", "")
                    for item in target.get("items") or [{}]:
                        yield Reference(kind, name, item.get("key"), volume["name"])


def first_problem(references: Iterator[Reference], namespace: str, found: Found) -> str | None:
    return next(filter(None, (reference.problem(namespace, found) for reference in references)), None)
