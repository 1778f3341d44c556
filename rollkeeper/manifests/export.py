"""Reads a namespace's DeploymentConfigs, streams, revisions and policies through `oc` and its login."""

from collections.abc import Callable, Iterator

from apis import deploymentconfig, imagestream, names, nesting
from apis.loose import Json, mapping, mappings, text, without_nulls
from controller.kube import decoding
from rollkeeper.errors import UserError
from rollkeeper.manifests import exported, kinds

_TIMEOUT_SECONDS = 300
_QUERIES = (
    (imagestream.API_VERSION, imagestream.KIND, [f"imagestreams.v1.{names.IMAGE_GROUP}"]),
    (deploymentconfig.API_VERSION, deploymentconfig.KIND, [f"deploymentconfigs.v1.{names.APPS_GROUP}"]),
    ("v1", "ReplicationController", ["replicationcontrollers", f"--selector={names.CONFIG_NAME}"]),
    (kinds.POLICY_VERSION, "RolloutPolicy", [f"rolloutpolicies.v1.{names.ROLLKEEPER_GROUP}"]),
)
_NOT_SERVED = "doesn't have a resource type"


def fetch(
    *, namespace: str, context: str, kubeconfig: str, warn: Callable[[str], None] = lambda _: None
) -> list[Json]:
    try:
        import openshift_client as oc
    except ImportError:
        raise UserError("export needs the openshift-client package; install rollkeeper[oc]") from None

    flags = {"namespace": namespace, "context": context, "kubeconfig": kubeconfig}
    arguments = ["--output=json", *(f"--{flag}={value}" for flag, value in flags.items() if value)]
    objects: list[Json] = []
    for api_version, kind, query in _QUERIES:
        try:
            with oc.timeout(_TIMEOUT_SECONDS):
                result = oc.invoke("get", [*query, *arguments], auto_raise=False)
        except OSError as error:
            raise UserError(f"oc cannot be run: {error.strerror}; put OpenShift's oc on PATH") from None
        if result.status() != 0:
            cause = result.err().strip().rpartition("\n")[2] or f"no answer within {_TIMEOUT_SECONDS} seconds"
            if api_version == kinds.POLICY_VERSION and _NOT_SERVED in cause:
                continue  # OpenShift has no such kind.
            if api_version == kinds.POLICY_VERSION and "(Forbidden)" in cause:
                warn("RolloutPolicies are left out, because you may not list them; ask for the role view")
                continue
            plural = f"{kind}s".replace("ys", "ies")
            raise UserError(f"oc could not list {plural}: {cause}; check oc login and the namespace")
        items = decoding.decode(result.out().encode(), dict)["items"]
        objects += [{**item, "apiVersion": api_version, "kind": kind} for item in items]
    return objects


def portable(live_objects: list[Json], warn: Callable[[str], None]) -> list[Json]:
    """The objects as `rollkeeper apply` restores them: policies, streams, revisions, DeploymentConfigs."""
    objects: list[Json] = []
    for obj in live_objects:
        if field := nesting.deep_field({"spec": obj.get("spec")}):
            warn(f"{kinds.label(obj)}: left out, because {field} {nesting.TOO_DEEP}; remove that field")
        elif not obj["metadata"].get("deletionTimestamp"):
            objects.append(without_nulls(obj))
    configs = [obj for obj in objects if kinds.is_config(obj)]
    streams = [obj for obj in objects if kinds.is_stream(obj)]
    revisions = []
    for config in configs:
        own = [obj for obj in objects if kinds.config_of_revision(obj) == config["metadata"]["name"]]
        revisions += sorted(own, key=lambda revision: len(revision["metadata"]["name"]))
        for caveat in _caveats(config, own):
            warn(f"{kinds.label(config)}: {caveat}")
    result = [*filter(kinds.is_policy, objects), *streams, *revisions, *configs]
    for obj in result:
        obj["metadata"].setdefault("annotations", {})[exported.EXPORTED] = "true"
        exported.strip(obj, warn)
    return result


def _caveats(config: Json, revisions: list[Json]) -> Iterator[str]:
    for revision in revisions:
        if mapping(revision["metadata"].get("annotations")).get(names.PHASE) not in ("Complete", "Failed"):
            yield f"{revision['metadata']['name']} is still rolling out; export again once it has finished"
    for trigger in mappings(config["spec"].get("triggers")):
        source = mapping(mapping(trigger.get("imageChangeParams")).get("from"))
        if text(source.get("namespace")) not in ("", config["metadata"]["namespace"]):
            yield f"follows {source.get('name')} in the namespace {source['namespace']}; export that one too"
