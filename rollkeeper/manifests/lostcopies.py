"""Makes up for the copies that restored revisions name, and that neither the input nor the cluster has.

An export leaves out the copies of Secrets unless it is asked for them, and no pod starts without its copy.
"""

from collections import defaultdict
from collections.abc import Callable

from apis import configsources
from apis.configsources import SourceRef
from apis.loose import Json
from controller.kube.errors import ApiError
from controller.kube.resources import CONFIG_MAPS, CONFIGS, REVISIONS, SECRETS
from rollkeeper.manifests import configcopies, dependencies, kinds, merge, uses
from rollkeeper.manifests.target import Address, TargetCluster

_RESOURCES = {configsources.CONFIG_MAP: CONFIG_MAPS, configsources.SECRET: SECRETS}

# A namespace, the name of a DC, and an object that it tracks.
_Tracked = tuple[str, str, SourceRef]


async def make_up(target: TargetCluster, objects: list[Json], warn: Callable[[str], None]) -> list[Json]:
    """`objects`, which state their namespaces, with each lost copy made again or else no longer named."""
    given = {dependencies.key_of(obj): obj for obj in objects if obj["apiVersion"] == "v1"}
    made: list[Json] = []
    dropped: dict[str, set[SourceRef]] = defaultdict(set)
    for (namespace, config, ref), (copies, is_held) in (await _lost(target, objects, set(given))).items():
        original = await _read(target, namespace, ref)
        if stated := given.get((namespace, *ref)):
            manifest = merge.to_send(stated)
            original = merge.merged(manifest, original) if original else manifest
        lacking = f"DeploymentConfig/{config}: the input lacks its revisions' copies of {ref}"
        if original:
            made += [configcopies.made_from(original | {"kind": ref.kind}, c, config) for c in sorted(copies)]
            outcome = "so they get its present content, and no rollback to them brings back an earlier one"
        else:
            dropped[namespace] |= {SourceRef(ref.kind, copy) for copy in copies}
            outcome = (
                f"and that is missing or closed to you, so they name the {ref.kind} itself; "
                "their pods start once it exists, and one rollout then copies it"
            )
        caution = "; a rollback had turned down an edit of it, so check its content" if is_held else ""
        if len(copies) > 1 and not is_held:
            caution = "; its revisions had different content, so check that it holds no edit that failed"
        warn(f"{lacking}, {outcome}{caution}")
    return [*made, *(configcopies.without(obj, dropped[uses.namespace_of(obj)]) for obj in objects)]


async def _lost(
    target: TargetCluster, objects: list[Json], given: set[dependencies.ObjectKey]
) -> dict[_Tracked, tuple[set[str], bool]]:
    """The names of the lost copies, and whether a rollback had rejected any content."""
    lacking = configcopies.originals(objects).keys() - given
    lost: dict[_Tracked, tuple[set[str], bool]] = {}
    for revision in objects if lacking else ():
        namespace, config = uses.namespace_of(revision), kinds.config_of_revision(revision)
        entries = [e for e in configcopies.entries(revision) if (namespace, e.kind, e.copy) in lacking]
        if not entries or await _is_skipped(target, revision):
            continue
        for entry in entries:
            if not await _read(target, namespace, SourceRef(entry.kind, entry.copy)):
                key = (namespace, config, SourceRef(entry.kind, entry.name))
                copies, is_held = lost.get(key, (set(), False))
                lost[key] = copies | {entry.copy}, is_held or bool(entry.rejected)
    return lost


async def _is_skipped(target: TargetCluster, revision: Json) -> bool:
    namespace, config = uses.namespace_of(revision), kinds.config_of_revision(revision)
    return bool(
        await target.read(Address(CONFIGS, namespace, config))
        or await target.read(Address(REVISIONS, namespace, uses.name_of(revision)))
    )


async def _read(target: TargetCluster, namespace: str, ref: SourceRef) -> Json | None:
    try:
        return await target.read(Address(_RESOURCES[ref.kind], namespace, ref.name))
    except ApiError as error:
        if error.status != 403:
            raise
        return None
