"""Which objects make up each app, apart from its streams and builds. Pure."""

from collections import defaultdict
from collections.abc import Iterator

from apis.loose import Json, items, mapping, mappings, text
from rollkeeper.assess import workloads
from rollkeeper.assess.inventory import Inventory, is_workload, nearest
from rollkeeper.manifests import kinds, uses
from rollkeeper.manifests.convert import Sighting


def members(inventory: Inventory) -> list[list[Sighting]]:
    """For each workload, itself and then its objects. An object may belong to several."""
    apps = {id(s): [s, *_used(s, inventory)] for s in inventory.sightings if is_workload(s.obj)}
    behind: dict[int, list[Sighting]] = defaultdict(list)
    for kind in ("Service", "HorizontalPodAutoscaler", "PodDisruptionBudget"):
        for selecting in inventory.everywhere(kind):
            behind[id(selecting)] = _selected(selecting, inventory)
            for workload in behind[id(selecting)]:
                apps[id(workload)].append(selecting)

    exposed: set[int] = set()
    for entrance in (*inventory.everywhere("Route"), *inventory.everywhere("Ingress")):
        for service in filter(
            None, (inventory.find(entrance, "Service", n) for n in _backends(entrance.obj))
        ):
            for workload in behind[id(service)]:
                apps[id(workload)].append(entrance)
                exposed.add(id(workload))

    for policy in inventory.everywhere("NetworkPolicy"):
        spec = mapping(policy.obj.get("spec"))
        # A policy that lets the router reach every pod says nothing about a worker that has no Route.
        is_for_all = not any(mapping(spec.get("podSelector")).values()) and not spec.get("egress")
        for workload in _selected(policy, inventory):
            if id(workload) in exposed or not is_for_all:
                apps[id(workload)].append(policy)

    for part in (*inventory.everywhere("ReplicationController"), *inventory.everywhere("RolloutPolicy")):
        name = kinds.config_of_revision(part.obj) or uses.name_of(part.obj)
        if config := inventory.find(part, "DeploymentConfig", name):
            apps[id(config)].append(part)
    return list(apps.values())


def _selected(selecting: Sighting, inventory: Inventory) -> list[Sighting]:
    candidates = inventory.beside(selecting, "workload")
    return nearest(
        [workload for workload in candidates if uses.serves(selecting.obj, workload.obj)], selecting
    )


def _used(workload: Sighting, inventory: Inventory) -> Iterator[Sighting]:
    keys = [use.key for use in uses.settings(workload.obj)]
    keys += [("Secret", name) for name in workloads.pull_secrets(workload, inventory)]
    yield from filter(None, (inventory.find(workload, kind, name) for kind, name in keys))

    prefixes = tuple(
        f"{uses.name_of(claim)}-{uses.name_of(workload.obj)}-"
        for claim in mappings(mapping(workload.obj.get("spec")).get("volumeClaimTemplates"))
    )
    for claim in inventory.beside(workload, uses.CLAIM) if prefixes else ():
        if uses.name_of(claim.obj).rstrip("0123456789") in prefixes:
            yield claim

    bindings = (*inventory.beside(workload, "RoleBinding"), *inventory.everywhere("ClusterRoleBinding"))
    for binding in nearest([binding for binding in bindings if _binds(binding.obj, workload.obj)], workload):
        role = mapping(binding.obj.get("roleRef"))
        yield from filter(
            None, (binding, inventory.find(binding, text(role.get("kind")), text(role.get("name"))))
        )

    for constraints in inventory.everywhere("SecurityContextConstraints"):
        granted = (*items(constraints.obj.get("users")), *items(constraints.obj.get("groups")))
        if any(_stands_for(text(name), workload.obj) for name in granted):
            yield constraints


def _stands_for(name: str, workload: Json) -> bool:
    """Whether a user's or a group's name covers the workload's service account."""
    home = uses.namespace_of(workload)
    match name.split(":"):
        case ["system", "serviceaccount", namespace, account]:
            return account == uses.account_of(workload) and home in ("", namespace)
        case ["system", "serviceaccounts", namespace]:
            return namespace == home
    return False


def _binds(binding: Json, workload: Json) -> bool:
    home, account = uses.namespace_of(workload), uses.account_of(workload)
    for subject in mappings(binding.get("subjects")):
        name = text(subject.get("name"))
        if subject.get("kind") == "ServiceAccount":
            if name == account and (not home or subject.get("namespace") in (None, "", home)):
                return True
        elif _stands_for(name, workload):
            return True
    return False


def _backends(entrance: Json) -> list[str]:
    """The Services behind a Route or an Ingress."""
    spec = mapping(entrance.get("spec"))
    backends = [mapping(spec.get("defaultBackend"))]
    for rule in mappings(spec.get("rules")):
        backends += [
            mapping(path.get("backend")) for path in mappings(mapping(rule.get("http")).get("paths"))
        ]
    targets = [
        spec.get("to"),
        *mappings(spec.get("alternateBackends")),
        *(b.get("service") for b in backends),
    ]
    return [name for target in targets if (name := text(mapping(target).get("name")))]
