"""ReleaseRules, RolloutPolicies and Notifiers among manifests, read as the controller reads them. Pure."""

import json
from collections.abc import Iterable

import msgspec

from apis import notifier, policy, releaserule
from apis.loose import Json, mapping
from apis.meta import ObjectMeta
from apis.snapshot import Invalid
from rollkeeper.manifests import kinds, uses


def problem(obj: Json) -> str:
    """Why the controller could not use this rule, policy or Notifier; "" for any other object."""
    if kinds.is_notifier(obj):
        # As for a rule, the controller may run in its namespace.
        return notifier.read(notifier.StoredNotifier(spec=_spec(obj)), home="").problem
    if kinds.is_rule(obj):
        return _rule(obj).problem
    read = policy.read(policy.StoredPolicy(spec=_spec(obj))) if kinds.is_policy(obj) else None
    return read.message if isinstance(read, Invalid) else ""


def selecting(objects: Iterable[Json], workload: Json) -> list[str]:
    """The names of the rules among `objects` that select it. One with no namespace may land in any."""
    home, labels = uses.namespace_of(workload), mapping(workload["metadata"].get("labels"))
    beside = (obj for obj in objects if not home or uses.namespace_of(obj) in ("", home))
    return sorted({uses.name_of(obj) for obj in beside if kinds.is_rule(obj) and _rule(obj).selects(labels)})


def _rule(obj: Json) -> releaserule.Rule:
    """No file tells where the controller runs, so a rule may be in that namespace and reach others."""
    meta = ObjectMeta(uses.name_of(obj), uses.namespace_of(obj))
    return releaserule.read(releaserule.StoredRule(meta, _spec(obj)), meta.namespace)


def _spec(obj: Json) -> msgspec.Raw:
    return msgspec.Raw(json.dumps(obj.get("spec", {})).encode())
