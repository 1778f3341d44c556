"""What a DC does that a Deployment cannot. Each sentence names the thing, and what could take its place."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import msgspec

from apis import names, notifier
from apis.deploymentconfig import ConfigSpec, containers
from apis.loose import mapping, mappings, text
from apis.meta import Json
from apis.notices import VALID
from rollkeeper.leaving import deployments

HEADING = "a Deployment would lose the following; replace each, or pass --accept-losses:"

_INSTEAD_OF_HOOK = {
    "pre": "run it as an init container, or as a Job before each rollout",
    "mid": "run it as an init container",
    "post": "run it as a Job after each rollout",
}
_REVISION_FIELDS = (
    f"metadata.labels['{names.REVISION_LABEL}']",
    *(f"metadata.annotations['{key}']" for key in deployments.REVISION_ANNOTATIONS),
)


def of(
    spec: ConfigSpec,
    *,
    has_policy: bool,
    tracks: bool = False,
    is_ruled: bool = False,
    notifiers: Sequence[str] = (),
) -> list[str]:
    """`tracks` is its policy's trackConfig, `is_ruled` whether a ReleaseRule selects it, and `notifiers`
    the names of those that cover it.
    """
    found = [*_of_strategy(spec), *_of_triggers(spec)]
    if spec.test:
        found.append("test: a Deployment does not scale to 0 after a rollout; scale it yourself")
    if has_policy:
        found.append("the RolloutPolicy: a Deployment has no canary steps, checks, cut-over or probation")
    if tracks:
        found.append(
            "trackConfig: an edit of a ConfigMap or Secret starts no rollout, and no rollback undoes it; "
            "run `kubectl rollout restart` after each edit, or put a hash of the content in the name"
        )
    if is_ruled:
        found.append(
            "part of its ReleaseRules: they still select the Deployment, but hold only the images that its "
            "triggers bring, so any other edit of its template rolls out at once; guard that in CI"
        )
    found += [
        f"the messages of Notifier {name}: it covers no Deployment; "
        "alert on the Deployment's condition Progressing instead"
        for name in notifiers
    ]
    found += [
        f"{path}, which the pods read: it is empty in a Deployment's pods; read metadata.name instead"
        for path in dict.fromkeys(_fields_read(spec.template))
        if path in _REVISION_FIELDS
    ]
    return found


def notifying(notifiers: Iterable[Json], labels: Mapping[str, str]) -> list[str]:
    """The names of the valid Notifiers, among those of a DC's namespace, that select its labels."""
    found = set()
    for obj in notifiers:
        spec = msgspec.Raw(msgspec.json.encode(obj.get("spec", {})))
        read = notifier.read(notifier.StoredNotifier(spec=spec), home="")
        # Only the controller knows whether a namespaceSelector is allowed here.
        conditions = mappings(mapping(obj.get("status")).get("conditions"))
        is_refused = read.namespace_selector is not None and any(
            (each.get("type"), each.get("status")) == (VALID, "False") for each in conditions
        )
        if not (read.problem or is_refused) and read.selects(labels):
            found.add(text(obj["metadata"].get("name")))
    return sorted(found)


def tracks_config(policy: Json | None) -> bool:
    return mapping(mapping(policy).get("spec")).get("trackConfig") is True


def _of_strategy(spec: ConfigSpec) -> Iterator[str]:
    strategy = spec.strategy
    for point, instead in _INSTEAD_OF_HOOK.items():
        if hook := getattr(strategy.params, point):
            instead = instead if hook.exec_new_pod else "run `oc tag` in your pipeline"
            yield f"the {point} hook: a Deployment has no hooks; {instead}"
    if strategy.type == "Custom" or strategy.custom_params:
        kind = "Recreate" if strategy.type == "Recreate" else "RollingUpdate"
        yield f"the custom deployer: the Deployment uses Kubernetes' own {kind}"


def _of_triggers(spec: ConfigSpec) -> Iterator[str]:
    if not spec.has_config_trigger:
        yield (
            "manual rollouts (no ConfigChange trigger): a Deployment rolls out every edit of its template; "
            "`kubectl rollout pause` holds edits back"
        )
    followers = deployments.followers(spec)
    for trigger in spec.image_triggers:
        what = f"trigger on {trigger.source.name}"
        for name in (name for name in trigger.container_names if name in followers):
            if followers[name].source != trigger.source:
                yield f"the {what} for container {name}: it can follow only {followers[name].source.name}"
            elif not followers[name].automatic:
                yield (
                    f"the non-automatic {what} for container {name}: it is carried over paused, "
                    "and no command takes its image; use `kubectl set image`"
                )


def _fields_read(template: Json) -> Iterator[str]:
    """Through the downward API."""
    readers = [
        mapping(variable.get("valueFrom"))
        for _, _, container in containers(template)
        for variable in mappings(container.get("env"))
    ]
    for volume in mappings(mapping(template.get("spec")).get("volumes")):
        for source in (volume, *mappings(mapping(volume.get("projected")).get("sources"))):
            readers += mappings(mapping(source.get("downwardAPI")).get("items"))
    return (text(mapping(reader.get("fieldRef")).get("fieldPath")) for reader in readers)
