"""Applies converted objects: first all of them as a server-side dry run, then for real."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from apis import names, patches, podspec, strategic_merge, validation
from apis.loose import Json, mapping, mappings, without_nulls
from controller.kube.client import MERGE_PATCH, Client
from controller.kube.converge import converge
from controller.kube.errors import ApiError, NotFound, Unavailable
from controller.kube.resources import CONFIGS, NAMESPACES, REVISIONS, Resource
from rollkeeper.errors import STOPPED_BY_STRICT, UserError
from rollkeeper.manifests import (
    configcopies,
    convert,
    generated,
    kinds,
    lostcopies,
    merge,
    podsecurity,
    restore,
    verdicts,
)
from rollkeeper.manifests.exported import LAST_APPLIED, has_marker
from rollkeeper.manifests.limits import BadInput
from rollkeeper.manifests.resolver import NameResolver
from rollkeeper.manifests.sources import InputFile
from rollkeeper.manifests.target import Address, TargetCluster

_AUTOSCALERS = Resource("autoscaling", "v1", "horizontalpodautoscalers", "HorizontalPodAutoscaler")
_ACCESS_REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
# What pods need comes before them. A restored DeploymentConfig must find its tags and its revisions
# already there, or it would start again from revision 1. Other kinds go where "" stands, so ConfigMaps,
# Secrets, their copies, policies and rules are there before anything that can roll out.
_ORDER = (
    *(
        "Namespace",
        *kinds.ROLES,
        "ServiceAccount",
        *kinds.BINDINGS,
        "",
        "ImageStream",
        "ReplicationController",
    ),
    *(*kinds.WORKLOADS, "Pod", "Job", "CronJob", "DeploymentConfig", "HorizontalPodAutoscaler"),
)
_RULES_NEED_ADMIN = (
    "writing a rule takes the role admin, and without it the workloads would roll out unguarded; "
    "have an admin apply the rule first, or remove it from the input"
)
# Mid-rollout the controller writes status many times a second, and each write can cost us a round.
_CONFLICT_ROUNDS = 50


@dataclass(frozen=True)
class _Item:
    obj: Json
    address: Address


@dataclass(frozen=True)
class Output:
    result: Callable[[str], None]
    warn: Callable[[str], None]


async def apply(
    client: Client,
    default_namespace: str,
    inputs: Sequence[InputFile],
    options: convert.Options,
    conversion: convert.Conversion,
    output: Output,
    *,
    dry_run: bool,
    strict: bool = False,
) -> None:
    """`conversion` is that of `inputs`, which are converted again if generated values can be kept.

    `strict` stops at an unresolved name, a pod that Pod Security will refuse, a second copy of a DC, a
    Route that will not be served, an image that passes a ReleaseRule by, and a revision without its settings.
    """
    target = TargetCluster(client, default_namespace)
    items = await _locate(target, conversion.objects)
    if conversion.generated:
        pairs = [(item.obj, await target.read(item.address) or {}) for item in items]
        if remembered := generated.recover(conversion.generated, pairs):
            conversion = convert.convert(inputs, replace(options, remembered=remembered))
            items = await _locate(target, conversion.objects)
    doubts: list[str] = []
    completed = await lostcopies.make_up(target, [item.obj for item in items], doubts.append)
    for doubt in doubts:
        output.warn(doubt)
    if doubts and strict:
        raise UserError(f"nothing was applied: {STOPPED_BY_STRICT}")
    items = await _locate(target, completed) if doubts else items
    applier = _Applier(target, items, output.warn, strict=strict)
    outcomes = await applier.check()
    await applier.foretell(dry_run=dry_run)
    for done, (item, outcome) in enumerate(zip(items, outcomes, strict=True)):
        if not dry_run:
            try:
                outcome = await applier.write(item)
                await applier.judge_pods_after(item)
            except (ApiError, BadInput) as error:
                raise UserError(
                    f"{kinds.label(item.obj)}: {error} ({done} of {len(items)} objects were applied; "
                    "it is safe to run the command again)"
                ) from None
        output.result(f"{kinds.label(item.obj)} {outcome}{' (dry run)' if dry_run else ''}")
    if not dry_run:
        written = [item.address for item in items if kinds.is_route(item.obj)]
        await verdicts.report(client, written, output.warn, strict=strict)


async def _locate(target: TargetCluster, objects: list[Json]) -> list[_Item]:
    items, problems = [], []
    for obj in sorted(objects, key=lambda obj: _ORDER.index(obj["kind"] if obj["kind"] in _ORDER else "")):
        try:
            address = await target.address(obj)
        except BadInput as error:
            problems.append(f"{kinds.label(obj)}: {error}")
            continue
        metadata = without_nulls({**obj["metadata"], "namespace": address.namespace or None})
        items.append(_Item({**obj, "metadata": metadata}, address))
    if problems:
        raise convert.refusal(problems, "nothing was applied")
    return items


class _Applier:
    def __init__(
        self, target: TargetCluster, items: list[_Item], warn: Callable[[str], None], *, strict: bool
    ) -> None:
        self._target = target
        self._items = items
        self._warn = warn
        self._strict = strict
        self._autoscalers: dict[str, list[Json]] = {}
        self._names = NameResolver(target.client)
        self._pod_judge = podsecurity.PodJudge(target)
        self._unresolved: list[str] = []
        self._foreseen: dict[int, Json] = {}
        """Each object as it will be stored, by its item's `id`."""
        self._unsettled: dict[str, bool] = {}
        """Namespaces that this apply creates or gives other Pod Security labels, and whether it sets any."""
        self._template_warnings: dict[int, list[str]] = {}
        """The server's own warnings about Pod Security, which are shown unless ours says more."""
        self._refused: set[int] = set()
        self._doubts_a_route = False

    async def check(self) -> list[str]:
        """What would happen to each object. Raises unless the server would take them all."""
        outcomes, problems = [], []
        missing_namespaces: set[str] = set()
        for item in self._items:
            namespace = item.address.namespace
            try:
                outcomes.append(await self.write(item, dry_run=True))
            except Unavailable:
                raise
            except (ApiError, BadInput) as error:
                missing = error.details.get("kind") if isinstance(error, NotFound) else None
                if self._needs_an_earlier_item(item, missing):
                    outcomes.append("created")
                elif missing == NAMESPACES.plural:
                    missing_namespaces.add(namespace)
                elif kinds.is_rule(item.obj) and isinstance(error, ApiError) and error.status == 403:
                    problems.append(f"{kinds.label(item.obj)}: {error}; {_RULES_NEED_ADMIN}")
                else:
                    violation = podsecurity.violation_in(str(error))
                    fix = f"; {podsecurity.advice(violation, namespace)}" if violation else ""
                    problems.append(f"{kinds.label(item.obj)}: {error}{fix}")
        problems += [
            f"the namespace {name} does not exist; run: kubectl create namespace {name}"
            for name in sorted(missing_namespaces)
        ]
        if problems:
            raise convert.refusal(problems, "nothing was applied")
        return outcomes

    async def foretell(self, *, dry_run: bool) -> None:
        """After `check`: warn of what the server takes now, but that will not run."""
        refused = await self._judge_pods(lambda namespace: namespace not in self._unsettled)
        # A real run knows more about a name once the streams are written, and warns then.
        for warning in self._unresolved if dry_run or self._strict else ():
            self._warn(warning)
        for name in (name for name, is_labelled in self._unsettled.items() if dry_run and is_labelled):
            self._warn(f"Namespace/{name}: Pod Security can judge its pods only once its labels are applied")
        if self._strict and (refused or self._unresolved or self._doubts_a_route):
            raise UserError(f"nothing was applied: {STOPPED_BY_STRICT}")

    async def judge_pods_after(self, item: _Item) -> None:
        """The server judges by the labels that a namespace has, so some verdicts come only now."""
        name = item.address.name
        is_due = item.obj["kind"] == NAMESPACES.kind and name in self._unsettled
        if is_due and await self._judge_pods(lambda namespace: namespace == name) and self._strict:
            raise UserError(f"nothing after Namespace/{name} was applied: {STOPPED_BY_STRICT}")

    async def _judge_pods(self, is_wanted: Callable[[str], bool]) -> bool:
        """Whether any will be refused."""
        before = len(self._refused)
        for item in (item for item in self._items if is_wanted(item.address.namespace)):
            found = await self._pod_judge.judge(self._foreseen.get(id(item), item.obj), item.address)
            for warning in found or self._template_warnings.get(id(item), []):
                self._warn(f"{kinds.label(item.obj)}: {warning}")
            if found:
                self._refused.add(id(item))
        return len(self._refused) > before

    async def _prepare(self, item: _Item, wanted: Json, live: Json | None, dry_run: bool) -> None:
        """Put the images of short names into `wanted`, and note what later objects will find."""
        found = list(await self._names.resolve(wanted, live, dry_run=dry_run))
        if live is None and await self._doubles_a_config(item):
            found.append(
                f"would run beside the pods of DeploymentConfig/{item.address.name}, on the same volumes; "
                f"run `rollkeeper to-deployment {item.address.name}` first, or delete that"
            )
        warnings = [f"{kinds.label(item.obj)}: {warning}" for warning in found]
        if not dry_run:
            for warning in warnings:
                self._warn(warning)
            if warnings and self._strict:
                raise BadInput(STOPPED_BY_STRICT)
            return
        self._unresolved += warnings
        self._foreseen[id(item)] = wanted
        if kinds.is_stream(wanted):
            restored = "status" in item.obj and not mapping(mapping(live).get("status")).get("tags")
            self._names.foresee({**wanted, "status": item.obj["status"]} if restored else wanted, live)
        elif kinds.is_rule(wanted):
            self._names.foresee_rule(wanted)
        elif wanted["kind"] == NAMESPACES.kind:
            labels = podsecurity.labels_of(wanted)
            if live is None or labels != podsecurity.labels_of(live):
                self._unsettled[item.address.name] = bool(labels or live)

    async def _doubles_a_config(self, item: _Item) -> bool:
        """Whether it is a Deployment that was converted from a DC which still has pods."""
        labels = mapping(mapping(kinds.pod_template(item.obj)[1].get("metadata")).get("labels"))
        if item.obj["kind"] != "Deployment" or labels.get(names.CONFIG_LABEL) != item.address.name:
            return False
        try:
            config = await self._target.read(Address(CONFIGS, item.address.namespace, item.address.name))
        except ApiError as error:
            if error.status != 403:
                raise
            return False
        return bool(mapping(mapping(config).get("status")).get("replicas"))

    async def write(self, item: _Item, *, dry_run: bool = False) -> str:
        return await converge(
            lambda: self._attempt(item, dry_run),
            resource=item.address.resource.plural,
            rounds=_CONFLICT_ROUNDS,
        )

    async def _attempt(self, item: _Item, dry_run: bool) -> str:
        address, manifest = item.address, merge.to_send(item.obj)
        live = await self._target.read(address)
        if live and manifest["kind"] == "Namespace" and has_marker(item.obj):
            # An export's Namespace is bare. A merge would take away labels that an earlier apply set.
            return "unchanged"
        if config := kinds.config_of_revision(manifest) or kinds.config_of_copy(manifest):
            # A revision is history. Bringing one back under a running DeploymentConfig would start old pods.
            if live:
                return "unchanged"
            exists = await self._target.read(Address(CONFIGS, address.namespace, config))
            if exists and not await self._is_missed(item):
                return f"skipped, because DeploymentConfig/{config} already exists"
        if "status" in item.obj and not mapping(mapping(live).get("status")).get("tags"):
            if not dry_run:
                return await self._restore_stream(item, manifest, live)
            await self._check_may_restore(address)
        if live is None:
            await self._prepare(item, manifest, None, dry_run)
            await self._create(item, manifest, dry_run)
            return "created"
        return await self._update(item, manifest, live, dry_run)

    async def _is_missed(self, item: _Item) -> bool:
        """Whether it is a copy that a revision in the cluster names."""
        if not kinds.config_of_copy(item.obj):
            return False
        namespace, selector = item.address.namespace, f"{names.CONFIG_NAME}={kinds.config_of_copy(item.obj)}"
        found = await self._target.client.list_all(REVISIONS, namespace, dict, labels=selector)
        named = configcopies.originals(revision | {"kind": REVISIONS.kind} for revision in found)
        return (namespace, item.obj["kind"], item.address.name) in named

    async def _create(self, item: _Item, manifest: Json, dry_run: bool) -> Json:
        resource = item.address.resource
        body = {**manifest, "apiVersion": resource.api_version}
        created = await self._send(item, "POST", resource.path(item.address.namespace), body, dry_run)
        if dry_run and kinds.is_config(manifest):
            await self._check_pods(item.address.namespace, manifest)
            if "replicas" not in manifest["spec"]:
                self._warn(f"{kinds.label(manifest)}: {validation.NO_REPLICAS}")
        return created

    async def _update(self, item: _Item, manifest: Json, live: Json, dry_run: bool) -> str:
        address = item.address
        wanted = merge.merged(manifest, live, is_autoscaled=await self._is_autoscaled(item))
        await self._prepare(item, wanted, live, dry_run)
        patch = strategic_merge.merge_diff(live, wanted)
        # A user who may only read a rule can still apply a file that has it as it stands.
        is_same_rule = kinds.is_rule(wanted) and _content(wanted) == _content(live)
        if not patch or (is_same_rule and not await self._may_patch(address)):
            return "unchanged"
        if kinds.is_config(wanted) or kinds.is_stream(wanted):
            if errors := convert.field_errors(wanted):
                raise BadInput(f"merged with the live object, {errors[0]}")
            if dry_run and "template" in patch.get("spec", {}):
                await self._check_pods(address.namespace, wanted)
        patch = patches.merge_at_version(live["metadata"]["resourceVersion"], patch)
        path = address.resource.path(address.namespace, address.name)
        stored = await self._send(item, "PATCH", path, patch, dry_run)
        return "unchanged" if _content(stored) == _content(live) else "configured"

    async def _send(self, item: _Item, method: str, path: str, body: Json, dry_run: bool) -> Json:
        content_type = MERGE_PATCH if method == "PATCH" else "application/json"
        stored, warnings = await self._target.write(
            method, path, body, dry_run=dry_run, content_type=content_type
        )
        for warning in warnings:
            self._doubts_a_route |= kinds.is_route(item.obj)
            is_of_pods = podsecurity.violation_in(warning)
            if is_of_pods and dry_run:
                self._template_warnings[id(item)] = [warning]
            elif not (is_of_pods and id(item) in self._refused):
                self._warn(f"{kinds.label(item.obj)}: {warning}")
        return stored

    async def _restore_stream(self, item: _Item, manifest: Json, live: Json | None) -> str:
        """The history goes in before the sources do, so that no import gets there first."""
        address = item.address
        stream = live or await self._create(item, {**manifest, "spec": {}}, dry_run=False)
        status = restore.stream_status(item.obj, stream["metadata"]["generation"] + 1)
        await self._target.client.patch(
            address.resource, address.namespace, address.name, {"status": status}, "status"
        )
        await self.write(_Item({key: value for key, value in item.obj.items() if key != "status"}, address))
        return "configured" if live else "created"

    async def _may_patch(self, address: Address, subresource: str = "") -> bool:
        resource = address.resource
        attributes = {"group": resource.group, "resource": resource.plural, "subresource": subresource}
        attributes |= {"verb": "patch", "namespace": address.namespace, "name": address.name}
        review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview"}
        review_spec = {"spec": {"resourceAttributes": attributes}}
        answer = await self._target.client.request("POST", _ACCESS_REVIEWS, body={**review, **review_spec})
        return bool(json.loads(answer)["status"].get("allowed"))

    async def _check_may_restore(self, address: Address) -> None:
        if not await self._may_patch(address, "status"):
            raise BadInput(
                "restoring its tag history needs the right to patch imagestreams/status; "
                "ask an administrator, or delete the stream's status from the file"
            )

    async def _check_pods(self, namespace: str, config: Json) -> None:
        """The CRD takes any pod template, so ask the server about a revision made from it."""
        template = podspec.default_template(config["spec"]["template"])
        for container in podspec.containers_of(template):
            container["image"] = container["image"].strip() or "placeholder"
        revision = {
            "apiVersion": "v1",
            "kind": REVISIONS.kind,
            "metadata": {"generateName": "rollkeeper-check-"},
            "spec": {"replicas": 0, "template": template},
        }
        try:
            await self._target.write("POST", REVISIONS.path(namespace), revision, dry_run=True)
        except ApiError as error:
            # Anything else, such as a 403, is about this user and not about the template.
            if error.status == 422:
                faults = (
                    f"{c.get('field')}: {c.get('message')}" for c in mappings(error.details.get("causes"))
                )
                raise BadInput(", ".join(faults) or error.message) from None

    async def _is_autoscaled(self, item: _Item) -> bool:
        address = item.address
        if "replicas" not in mapping(item.obj.get("spec")) or not address.namespace:
            return False
        if address.namespace not in self._autoscalers:
            try:
                found = await self._target.client.list_all(_AUTOSCALERS, address.namespace, dict)
            except ApiError as error:
                if error.status != 403:
                    raise
                found = [other.obj for other in self._items if other.obj["kind"] == _AUTOSCALERS.kind]
            self._autoscalers[address.namespace] = found
        targets = (
            mapping(mapping(hpa.get("spec")).get("scaleTargetRef"))
            for hpa in self._autoscalers[address.namespace]
        )
        return any((t.get("kind"), t.get("name")) == (address.resource.kind, address.name) for t in targets)

    def _needs_an_earlier_item(self, item: _Item, missing_plural: object) -> bool:
        """A dry run stores nothing, so it cannot see a namespace or a role from the same input."""
        needed = {(NAMESPACES.kind, item.address.namespace)} if missing_plural == NAMESPACES.plural else set()
        role = mapping(item.obj.get("roleRef"))
        if missing_plural in ("roles", "clusterroles", "rolebindings", "clusterrolebindings"):
            needed.add((str(role.get("kind")), str(role.get("name"))))
        return any((other.obj["kind"], other.address.name) in needed for other in self._items)


def _content(obj: Json) -> Json:
    metadata = obj["metadata"]
    annotations = {
        key: value for key, value in mapping(metadata.get("annotations")).items() if key != LAST_APPLIED
    }
    return {
        **obj,
        "apiVersion": "",
        "metadata": (metadata.get("labels"), annotations, metadata.get("finalizers")),
    }
