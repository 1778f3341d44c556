"""Reads DCs, streams, revisions, Routes and our own kinds through `oc`, and fits them for `apply`."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from apis import configsources, deploymentconfig, imagestream, names, nesting, podrules, route
from apis.loose import Json, mapping, mappings, without_nulls
from apis.releaseholds import RELEASABLE
from rollkeeper.errors import UserError
from rollkeeper.manifests import configcopies, dependencies, exported, guards, kinds, routeform, uses
from rollkeeper.manifests.ocreader import OcReader, OcRefusal

_Query = tuple[str, str, list[str]]

_QUERIES: tuple[_Query, ...] = (
    (imagestream.API_VERSION, imagestream.KIND, [f"imagestreams.v1.{names.IMAGE_GROUP}"]),
    (deploymentconfig.API_VERSION, deploymentconfig.KIND, [f"deploymentconfigs.v1.{names.APPS_GROUP}"]),
    ("v1", "ReplicationController", ["replicationcontrollers", f"--selector={names.CONFIG_NAME}"]),
    (kinds.POLICY_VERSION, "RolloutPolicy", [f"rolloutpolicies.v1.{names.ROLLKEEPER_GROUP}"]),
    (kinds.POLICY_VERSION, "ReleaseRule", [f"releaserules.v1.{names.ROLLKEEPER_GROUP}"]),
    (kinds.POLICY_VERSION, "Notifier", [f"notifiers.v1.{names.ROLLKEEPER_GROUP}"]),
    (route.API_VERSION, route.KIND, [f"routes.v1.{route.GROUP}"]),
)
# OpenShift has no policies, rules or Notifiers, and other clusters may have no Routes.
_OPTIONAL = (kinds.POLICY_VERSION, route.API_VERSION)
_COPIES_QUERY: _Query = ("v1", "ConfigMap", ["configmaps", f"--selector={names.COPY_FOR}"])
_DEPENDENCY_QUERIES: tuple[_Query, ...] = (
    ("v1", "ServiceAccount", ["serviceaccounts"]),
    ("v1", "ConfigMap", ["configmaps"]),
    ("v1", uses.CLAIM, ["persistentvolumeclaims"]),
    ("v1", "Service", ["services", "--show-managed-fields"]),
    ("autoscaling/v2", "HorizontalPodAutoscaler", ["horizontalpodautoscalers.v2.autoscaling"]),
    ("policy/v1", "PodDisruptionBudget", ["poddisruptionbudgets.v1.policy"]),
)


def fetch(
    *,
    namespace: str,
    context: str,
    kubeconfig: str,
    warn: Callable[[str], None] = lambda _: None,
    all_namespaces: bool = False,
    with_dependencies: bool = False,
    with_secrets: bool = False,
) -> list[Json]:
    """The objects as the cluster holds them. `with_secrets` counts only along with `with_dependencies`."""
    reader = OcReader(context, kubeconfig)
    scope = ["--all-namespaces"] if all_namespaces else []
    objects = [obj for query in _QUERIES for obj in _list(reader, query, scope, namespace, warn)]
    if all_namespaces:
        objects = without_platform(objects, warn)
    copies = configcopies.originals(objects)
    dependents = (kinds.is_config(obj) or kinds.is_route(obj) or kinds.is_notifier(obj) for obj in objects)
    if with_dependencies and any(dependents):
        objects += [
            obj for query in _DEPENDENCY_QUERIES for obj in _list(reader, query, scope, namespace, warn)
        ]
        needed = dependencies.needed(objects)
        if with_secrets:
            objects += _secrets(reader, needed.keys() | copies.keys())
        _warn_of_absent(needed, objects, warn, with_secrets=with_secrets)
    elif any(kind == configsources.CONFIG_MAP for _, kind, _ in copies):
        objects += _list(reader, _COPIES_QUERY, scope, namespace, warn)
    return objects


def without_platform(objects: list[Json], warn: Callable[[str], None]) -> list[Json]:
    """Leaves out the cluster's own namespaces, but for the streams there that the rest follows."""
    kept = [obj for obj in objects if not uses.is_platform_namespace(uses.namespace_of(obj))]
    rest = {
        dependencies.key_of(obj): obj for obj in objects if uses.is_platform_namespace(uses.namespace_of(obj))
    }
    # The list grows as it is read, since a stream may take its tags from another.
    for obj in kept:
        sources = (mapping(tag.get("from")) for tag in mappings(mapping(obj.get("spec")).get("tags")))
        copied = (uses.tag_of(s, uses.namespace_of(obj)) for s in sources if s.get("kind") != "DockerImage")
        for tag in (*uses.followed_tags(obj), *copied):
            if stream := rest.pop((tag.namespace, imagestream.KIND, tag.stream), None):
                kept.append(stream)
    if rest:
        places = ", ".join(sorted({namespace for namespace, _, _ in rest}))
        warn(f"left out, as the cluster's own: {len(rest)} in {places}; -n exports such a namespace whole")
    return kept


def portable(
    live_objects: list[Json],
    warn: Callable[[str], None],
    *,
    namespaces: bool = False,
    with_secrets: bool = False,
) -> list[Json]:
    """The objects as `rollkeeper apply` restores them, with a Namespace for each if `namespaces` is set.

    Routes keep their private keys, and revisions their copies of Secrets, only `with_secrets`.
    """
    objects: list[Json] = []
    for obj in live_objects:
        if field := nesting.deep_field({"spec": obj.get("spec")}):
            warn(f"{kinds.label(obj)}: left out, because {field} {nesting.TOO_DEEP}; remove that field")
        elif not (obj["metadata"].get("deletionTimestamp") or exported.is_made_from_route(obj)):
            objects.append(without_nulls(obj))
    configs = [obj for obj in objects if kinds.is_config(obj)]
    streams = [obj for obj in objects if kinds.is_stream(obj)]
    by_config = defaultdict(list)
    for obj in objects:
        by_config[uses.namespace_of(obj), kinds.config_of_revision(obj)].append(obj)
    rules = [obj for obj in objects if kinds.is_rule(obj)]
    revisions, copies = [], []
    settings = {dependencies.key_of(obj): obj for obj in objects if kinds.is_settings(obj)}
    places = {uses.namespace_of(obj) for obj in streams} if namespaces else set()
    for config in configs:
        own = by_config[uses.namespace_of(config), uses.name_of(config)]
        revisions += sorted(own, key=lambda revision: len(revision["metadata"]["name"]))
        taken, lacking = _copies(own, settings, with_secrets=with_secrets)
        copies += taken
        for caveat in (*_caveats(config, own, places), *lacking, *_unexported_rules(config, rules)):
            warn(f"{dependencies.placed(config) if namespaces else kinds.label(config)}: {caveat}")
    result = [
        *dependencies.select([obj for obj in objects if not kinds.config_of_copy(obj)], warn),
        *copies,
        *rules,
        *filter(kinds.is_policy, objects),
        *filter(kinds.is_notifier, objects),
        *streams,
        *revisions,
        *configs,
        *_routes(objects, warn, with_secrets=with_secrets),
    ]
    if namespaces:
        homes = sorted(set(map(uses.namespace_of, result)))
        result[:0] = [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}} for name in homes]
    for obj in result:
        obj["metadata"].setdefault("annotations", {})[exported.EXPORTED] = "true"
        exported.strip(obj, partial(_warn_of, obj, warn))
    return result


def _copies(
    revisions: list[Json], settings: dict[dependencies.ObjectKey, Json], *, with_secrets: bool
) -> tuple[list[Json], list[str]]:
    """Those that go along with one DC's revisions, and what its user must know of the others."""
    taken, lacking = [], {}
    for key, name in sorted(configcopies.originals(revisions).items()):
        namespace, kind, _ = key
        original = settings.get((namespace, kind, name))
        fix = ""
        if kind == configsources.SECRET and not with_secrets:
            why, fix = "are left out", "; add --with-secrets to take them"
        elif original and dependencies.is_issued(original):
            why = "are left out, because the old cluster issued it"
        elif key in settings:
            taken.append(settings[key])
            continue
        else:
            why = "are not all there"
        lacking[kind, name] = (
            f"its revisions' copies of {kind} {name} {why}; apply makes them from the {kind} that it "
            f"finds, so create that first, and no rollback will bring back its earlier content{fix}"
        )
    return taken, list(lacking.values())


def _unexported_rules(config: Json, rules: list[Json]) -> Iterator[str]:
    conditions = mappings(mapping(config.get("status")).get("conditions"))
    if any(found.get("type") == RELEASABLE for found in conditions) and not guards.selecting(rules, config):
        yield "the ReleaseRules that select it are not in this export; restore those before you apply it"


def _warn_of(obj: Json, warn: Callable[[str], None], message: str) -> None:
    warn(f"{dependencies.placed(obj)}: {message}")


def _routes(objects: list[Json], warn: Callable[[str], None], *, with_secrets: bool) -> Iterator[Json]:
    """The oldest first, since the first to ask for a host gets it."""
    routes = filter(kinds.is_route, objects)
    for obj in sorted(routes, key=lambda obj: obj["metadata"].get("creationTimestamp", "")):
        if exported.is_made_by_owner(obj):
            _warn_of(obj, warn, "left out, because OpenShift made it from an Ingress; move that instead")
            continue
        if routeform.lost_its_claim(obj):
            _warn_of(obj, warn, "left out, because another Route holds its host or path; fix or delete it")
            continue
        tls = routeform.tls_of(obj)
        if not with_secrets and (public := routeform.without_keys(tls)) != tls:
            obj["spec"]["tls"] = public
            _warn_of(
                obj, warn, "its private key is left out, and it needs one; add --with-secrets to take it"
            )
        yield obj


def _list(
    reader: OcReader, query: _Query, scope: list[str], namespace: str, warn: Callable[[str], None]
) -> list[Json]:
    api_version, kind, words = query
    try:
        return [
            {**item, "apiVersion": api_version, "kind": kind}
            for item in reader.get([*words, *scope], namespace)
        ]
    except OcRefusal as refusal:
        plural = f"{kind}s".replace("ys", "ies")
        if api_version in _OPTIONAL and refusal.is_not_served:
            return []
        if api_version in _OPTIONAL and refusal.is_forbidden:
            warn(f"{plural} are left out, because you may not list them; ask for the role view")
            return []
        fix = "check oc login and the namespace"
        if scope and refusal.is_forbidden:
            fix = "export each of your namespaces with -n"
        raise UserError(f"oc could not list {plural}: {refusal}; {fix}") from None


def _secrets(reader: OcReader, needed: Iterable[dependencies.ObjectKey]) -> Iterator[Json]:
    """By name, so that no other Secret is ever read."""
    by_namespace = defaultdict(list)
    for namespace, kind, name in sorted(needed):
        if kind == "Secret" and podrules.is_dns_subdomain(name):
            by_namespace[namespace].append(f"secrets/{name}")
    for namespace, named in by_namespace.items():
        try:
            yield from reader.get([*named, "--ignore-not-found"], namespace)
        except OcRefusal as refusal:
            raise UserError(
                f"oc could not read the Secrets of {namespace}: {refusal}; "
                "ask for that right, or use --with-dependencies in place of --with-secrets"
            ) from None


def _warn_of_absent(
    needed: dict[dependencies.ObjectKey, bool],
    objects: list[Json],
    warn: Callable[[str], None],
    *,
    with_secrets: bool,
) -> None:
    unasked = defaultdict(list)
    for key in sorted(needed.keys() - set(map(dependencies.key_of, objects))):
        namespace, kind, name = key
        if kind == "Secret" and not with_secrets:
            unasked[namespace].append(name)
        elif not needed[key] and (kind, name) != ("ServiceAccount", "default"):
            warn(f"{kind}/{name} in {namespace}: is in use and does not exist; create it before you apply")
    for namespace, named in unasked.items():
        warn(f"Secrets in {namespace} are left out: {', '.join(named)}; add --with-secrets to take them")


def _caveats(config: Json, revisions: list[Json], exported_namespaces: set[str]) -> Iterator[str]:
    for revision in revisions:
        if mapping(revision["metadata"].get("annotations")).get(names.PHASE) not in ("Complete", "Failed"):
            yield f"{revision['metadata']['name']} is still rolling out; export again once it has finished"
    for tag in uses.followed_tags(config):
        follows = f"follows {tag.name} in the namespace {tag.namespace}"
        if tag.namespace == uses.namespace_of(config):
            continue
        if tag.namespace not in exported_namespaces:
            yield f"{follows}; export that one too"
        elif tag.namespace != "openshift":
            yield f"{follows}; bind the ClusterRole system:image-puller there to its service account again"
