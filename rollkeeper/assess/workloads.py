"""What a workload's pods, hooks and deployer need after the move. Pure."""

import re
from collections.abc import Iterable, Iterator

from apis import names, podspec
from apis.loose import Json, items, mapping, mappings, text
from rollkeeper.assess.concerns import Concern, check, work
from rollkeeper.assess.inventory import Inventory
from rollkeeper.manifests import exported, reliance, uses
from rollkeeper.manifests.convert import Sighting
from rollkeeper.manifests.reliance import Topic

# Kubernetes still stores these, and no longer mounts them.
_REMOVED_VOLUMES = ("glusterfs", "cephfs", "rbd", "flocker", "quobyte", "scaleIO", "storageos", "gitRepo")
_ANY_ID = ("anyuid", "privileged")
_NODE_LABEL = re.compile(r"node-role\.kubernetes\.io/(?:infra|worker|compute|master)|[^/]*\bopenshift\.io/.+")
_PLATFORM_HOST = re.compile(
    r"\b(?:[a-z0-9-]{1,63}\.openshift-[a-z-]{1,63}|docker-registry\.default|openshift\.default)\.svc\b"
)
_EVERYWHERE = (
    ("ServiceAccount", "default"),
    ("ConfigMap", "kube-root-ca.crt"),
    ("ConfigMap", reliance.SERVICE_CA),
)


def concerns(workload: Sighting, members: Iterable[Sighting], inventory: Inventory) -> Iterator[Concern]:
    obj = workload.obj
    sccs = inventory.sccs(obj)
    for name in sccs:
        yield check(Topic.SCC, obj, f"its pods run under the SCC {name}", reliance.POD_SECURITY_FIX)
    if not (set(sccs) & set(_ANY_ID) or any(_allows_any_id(member.obj) for member in members)):
        yield from _identity(obj)
    for rule in (_privileges, _volumes, _deployer, _hooks, _scheduling, _platform):
        yield from rule(obj)
    yield from _settings(workload, inventory)


def pull_secrets(workload: Sighting, inventory: Inventory) -> list[str]:
    """Those that someone gave the pods or their account, and not the ones that OpenShift adds."""
    account = inventory.find(workload, "ServiceAccount", uses.account_of(workload.obj))
    named = uses.pull_secrets(uses.pod_spec(workload.obj)) + uses.pull_secrets(account.obj if account else {})
    return [name for name in dict.fromkeys(named) if not exported.is_generated_secret(name)]


def _allows_any_id(grant: Json) -> bool:
    """Under such an SCC, OpenShift assigns no IDs either, so nothing changes with the move."""
    if grant["kind"] == "SecurityContextConstraints":
        return uses.name_of(grant) in _ANY_ID or all(
            mapping(grant.get(key)).get("type") == "RunAsAny" for key in ("runAsUser", "fsGroup")
        )
    role = mapping(grant.get("roleRef")).get("name")
    return role in [f"system:openshift:scc:{name}" for name in _ANY_ID]


def _contexts(obj: Json) -> list[Json]:
    """Each container's security context, over the pod's."""
    shared = mapping(uses.pod_spec(obj).get("securityContext"))
    return [{**shared, **mapping(c.get("securityContext"))} for c in podspec.containers_of(uses.pod_of(obj))]


def _identity(obj: Json) -> Iterator[Concern]:
    contexts, spec = _contexts(obj), uses.pod_spec(obj)
    unnamed = [context for context in contexts if "runAsUser" not in context]
    fix = "set securityContext.runAsUser to any ID but 0, and runAsGroup to 0, as OpenShift does"
    if any(context.get("runAsNonRoot") is True for context in unnamed):
        cause = "has runAsNonRoot and no runAsUser, so it starts only if the image's USER is a number above 0"
        yield check(Topic.USER_ID, obj, cause, fix)
    elif unnamed:
        cause = "sets no runAsUser, so it runs as the image's USER, which may be root"
        yield check(Topic.USER_ID, obj, cause, fix)

    claims = {
        text(volume.get("name"))
        for volume in mappings(spec.get("volumes"))
        if volume.keys() & {"persistentVolumeClaim", "ephemeral"}
        and not mapping(volume.get("persistentVolumeClaim")).get("readOnly")
    }
    claims |= set(map(uses.name_of, mappings(mapping(obj.get("spec")).get("volumeClaimTemplates"))))
    written = {
        text(mount.get("name"))
        for container, context in zip(podspec.containers_of(uses.pod_of(obj)), contexts, strict=True)
        for mount in mappings(container.get("volumeMounts"))
        if context.get("runAsUser") != 0 and not mount.get("readOnly")
    }
    if claims & written and "fsGroup" not in mapping(spec.get("securityContext")):
        yield work(
            Topic.FS_GROUP,
            obj,
            f"writes to the volume {', '.join(sorted(claims & written))} with no fsGroup; OpenShift assigns "
            "one, and without it only root may be able to write to a new volume",
            "set the pod's securityContext.fsGroup, to any ID",
        )


def _privileges(obj: Json) -> Iterator[Concern]:
    spec, contexts = uses.pod_spec(obj), _contexts(obj)
    added = {text(name) for c in contexts for name in items(mapping(c.get("capabilities")).get("add"))}
    asked = {
        **{key: spec.get(key) for key in ("hostNetwork", "hostPID", "hostIPC")},
        "hostPath": any("hostPath" in volume for volume in mappings(spec.get("volumes"))),
        "privileged": any(context.get("privileged") for context in contexts),
        "runAsUser 0": any(context.get("runAsUser") == 0 for context in contexts),
        "added capabilities": added - {"NET_BIND_SERVICE"},
    }
    if needs := [name for name, is_asked in asked.items() if is_asked]:
        yield check(
            Topic.SCC,
            obj,
            f"asks for {', '.join(needs)}, which an SCC allows on OpenShift",
            "label the namespace with a pod-security.kubernetes.io/enforce level that allows it",
        )


def _volumes(obj: Json) -> Iterator[Concern]:
    for volume in mappings(uses.pod_spec(obj).get("volumes")):
        name = text(volume.get("name"))
        for kind in sorted(volume.keys() & set(_REMOVED_VOLUMES)):
            fix = "clone in an init container" if kind == "gitRepo" else "use a claim, with a CSI driver"
            cause = f"the volume {name} is of type {kind}, which today's Kubernetes does not mount"
            yield work(Topic.VOLUME, obj, cause, fix)
        if text(mapping(volume.get("csi")).get("driver")).endswith(".openshift.io"):
            cause = f"the volume {name} needs a CSI driver that only OpenShift has"
            yield work(Topic.VOLUME, obj, cause, "copy what it shares into a Secret or a ConfigMap")
        for kind in sorted(volume.keys() & {"nfs", "iscsi", "fc"}):
            cause = f"the volume {name} names its {kind} server directly"
            yield check(Topic.VOLUME, obj, cause, "check that the new nodes may mount it")


def _deployer(obj: Json) -> Iterator[Concern]:
    strategy = uses.strategy_of(obj)
    if "customParams" not in strategy:
        return
    fix = (
        f"create the service account {names.DEPLOYER_ACCOUNT} and bind the ClusterRole system:deployer to it"
    )
    if not mapping(strategy["customParams"]).get("image"):
        fix += "; set customParams.image, or the controller's --deployer-image"
    cause = "has a custom deployer, whose account and default image only OpenShift supplies"
    yield work(Topic.CUSTOM_DEPLOYER, obj, cause, f"{fix} (docs/hooks.md#customparams)")


def _hooks(obj: Json) -> Iterator[Concern]:
    home = uses.namespace_of(obj)
    for point, hook in uses.hooks(obj):
        if "execNewPod" in hook and point != "post":
            yield check(
                Topic.HOOK,
                obj,
                f"has a {point} hook, and here the old code returns if the new pods crash within a minute",
                "if the hook migrates a database that old code cannot use, set probationSeconds: 0 in a "
                "RolloutPolicy",
            )
        for action in mappings(hook.get("tagImages")):
            if (tag := uses.tag_of(mapping(action.get("to")), home)).namespace != home:
                yield check(
                    Topic.HOOK,
                    obj,
                    f"its {point} hook tags {tag.name} in the namespace {tag.namespace}",
                    "unless that is the app's own, let its service account update imagestreamtags there",
                )


def _scheduling(obj: Json) -> Iterator[Concern]:
    spec = uses.pod_spec(obj)
    affinity = mapping(mapping(spec.get("affinity")).get("nodeAffinity"))
    terms = mapping(affinity.get("requiredDuringSchedulingIgnoredDuringExecution")).get("nodeSelectorTerms")
    keys = list(mapping(spec.get("nodeSelector")))
    keys += [
        text(expression.get("key"))
        for term in mappings(terms)
        for expression in mappings(term.get("matchExpressions"))
        if expression.get("operator") in ("In", "Exists")
    ]
    fix = "give the new nodes that label, or take it out of the pod template"
    for key in keys:
        cause = f"runs only on nodes with the label {key}"
        if _NODE_LABEL.fullmatch(key):
            yield work(Topic.SCHEDULING, obj, f"{cause}, which OpenShift sets", fix)
        elif key not in ("kubernetes.io/os", "kubernetes.io/arch"):
            yield check(Topic.SCHEDULING, obj, cause, fix)
    if (priority := text(spec.get("priorityClassName"))).startswith("openshift-"):
        cause = f"has the PriorityClass {priority}, which only OpenShift ships"
        yield work(Topic.SCHEDULING, obj, cause, "create that class, or name another")


def _platform(obj: Json) -> Iterator[Concern]:
    metadata, pod = mapping(obj.get("metadata")), uses.pod_of(obj)
    if "idling.alpha.openshift.io/idled-at" in mapping(metadata.get("annotations")):
        cause = "is idled, and here no request wakes it"
        yield work(Topic.PLATFORM, obj, cause, "set its replicas, and remove the idling annotations")
    if "k8s.v1.cni.cncf.io/networks" in mapping(mapping(pod.get("metadata")).get("annotations")):
        fix = "install Multus, and bring the NetworkAttachmentDefinitions"
        yield check(Topic.NETWORK, obj, "its pods join further networks", fix)
    for owner in mappings(metadata.get("ownerReferences")):
        if owner.get("controller") is True and owner.get("kind") != "TemplateInstance":
            cause = f"is managed by {text(owner.get('kind'))}/{text(owner.get('name'))}"
            yield work(Topic.PLATFORM, obj, cause, "install its operator, and move that object in its place")
    for container in podspec.containers_of(pod):
        for variable in mappings(container.get("env")):
            # The value is not echoed: it may hold a password.
            if _PLATFORM_HOST.search(text(variable.get("value"))):
                cause = f"the variable {text(variable.get('name'))} names one of OpenShift's own Services"
                yield work(Topic.PLATFORM, obj, cause, "point it at what takes that Service's place")


def _settings(workload: Sighting, inventory: Inventory) -> Iterator[Concern]:
    obj = workload.obj
    issued = {reliance.serving_secret(service.obj) for service in inventory.beside(workload, "Service")}
    pulling = pull_secrets(workload, inventory)
    for name in pulling:
        if not inventory.find(workload, "Secret", name):
            fix = "bring it along, and check that its account is still valid for the registry that you use"
            yield check(Topic.PULL_SECRET, obj, f"pulls with the Secret {name}", fix)
    absent = []
    for use in uses.settings(obj):
        if inventory.find(workload, use.kind, use.name) and not inventory.live:
            continue
        if use.kind == "Secret" and exported.is_generated_secret(use.name):
            yield work(
                Topic.PULL_SECRET if "-dockercfg-" in use.name else Topic.SETTINGS,
                obj,
                f"names the Secret {use.name}, which OpenShift generated for a service account",
                "take it out of the pod template; use a pull secret of your own, or a projected token",
            )
        elif not (
            use.optional
            or use.key in _EVERYWHERE
            or (use.kind == "Secret" and use.name in {*issued, *pulling})
        ):
            absent.append(f"{use.kind}/{use.name}")
    if absent and not inventory.live:
        cause = f"uses {', '.join(dict.fromkeys(absent))}, which the files do not hold"
        yield check(Topic.SETTINGS, obj, cause, "create them, or take them along with rollkeeper export")
