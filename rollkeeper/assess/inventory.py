"""The objects under assessment, and which of them a name means. Pure."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from os.path import dirname

from apis.loose import Json, mapping, text
from apis.meta import ObjectMeta
from rollkeeper.manifests import kinds, uses
from rollkeeper.manifests.convert import Sighting
from triggers.tags import TagRef

_SCC = "openshift.io/scc"
_WORKLOADS = (*kinds.WORKLOADS, "DeploymentConfig", "CronJob", "Job", "Pod", "ReplicationController")


def is_workload(obj: Json) -> bool:
    return obj["kind"] in _WORKLOADS and not kinds.config_of_revision(obj) and not is_custom(obj)


def is_custom(obj: Json) -> bool:
    """Whether it is of a group that neither Kubernetes, OpenShift nor Rollkeeper defines."""
    group = text(obj.get("apiVersion")).rpartition("/")[0]
    return "." in group and not group.endswith((".openshift.io", ".k8s.io", "rollkeeper.io"))


def nearest(candidates: Sequence[Sighting], origin: Sighting) -> list[Sighting]:
    """One folder may hold several apps or environments, whose objects share names."""
    return (
        [other for other in candidates if other.file == origin.file]
        or [other for other in candidates if dirname(other.file) == dirname(origin.file)]
        or list(candidates)
    )


class Inventory:
    def __init__(self, sightings: Iterable[Sighting], *, live: bool, pods: Iterable[ObjectMeta] = ()) -> None:
        self.sightings = list(sightings)
        self.live = live
        """Whether they come from a cluster. From files, an object that is absent may be kept elsewhere."""
        self._named: dict[tuple[str, str], list[Sighting]] = defaultdict(list)
        self._placed: dict[str, dict[str, list[Sighting]]] = defaultdict(lambda: defaultdict(list))
        self._builds: dict[str, list[Sighting]] = defaultdict(list)
        self._pods: dict[str, list[ObjectMeta]] = defaultdict(list)
        for pod in pods:
            if _SCC in pod.annotations:
                self._pods[pod.namespace].append(pod)
        for sighting in self.sightings:
            obj = sighting.obj
            if obj["kind"] == "BuildConfig" and build_target(obj).get("kind") != "DockerImage":
                self._builds[uses.tag_of(build_target(obj), "").name].append(sighting)
            if not is_custom(obj):
                self._named[obj["kind"], uses.name_of(obj)].append(sighting)
                group = "workload" if is_workload(obj) else obj["kind"]
                self._placed[group][uses.namespace_of(obj)].append(sighting)

    def beside(self, origin: Sighting, kind: str) -> list[Sighting]:
        """Those of a kind, or each `workload`, in its namespace. An object that names none may be in any."""
        placed, home = self._placed[kind], uses.namespace_of(origin.obj)
        places = (home, "") if home else tuple(placed)
        return [sighting for place in places for sighting in placed.get(place, ())]

    def everywhere(self, kind: str) -> list[Sighting]:
        return [sighting for place in self._placed[kind].values() for sighting in place]

    def find(self, origin: Sighting, kind: str, name: str, namespace: str = "") -> Sighting | None:
        """What `origin` means by that name, in its own namespace unless it gives another."""
        home = uses.namespace_of(origin.obj)

        def fits(other: Sighting) -> bool:
            place = uses.namespace_of(other.obj)
            if namespace in ("", home):
                return not (place and home) or place == home
            # A Template often names the namespace that it will be applied to.
            may_be_home = not home and namespace != "openshift"
            return place == namespace or (may_be_home and not place and other.file == origin.file)

        found = nearest([other for other in self._named.get((kind, name), ()) if fits(other)], origin)
        # In another Template, `${NAME}` is as likely to be another app's name.
        if not found or ("${" in name and len(found) > 1 and found[0].file != origin.file):
            return None
        return found[-1]

    def stream(self, origin: Sighting, tag: TagRef) -> Sighting | None:
        return self.find(origin, "ImageStream", tag.stream, tag.namespace)

    def builds(self, origin: Sighting, tag: TagRef) -> list[Sighting]:
        """The BuildConfigs that push to a tag."""

        def fits(build: Sighting) -> bool:
            place = uses.tag_of(build_target(build.obj), uses.namespace_of(build.obj)).namespace
            return place == tag.namespace or (not (place and tag.namespace) and tag.namespace != "openshift")

        return nearest([build for build in self._builds.get(tag.name, ()) if fits(build)], origin)

    def sccs(self, workload: Json) -> list[str]:
        """The SCCs that OpenShift has admitted its running pods under, apart from the default ones."""
        labels = mapping(mapping(uses.pod_of(workload).get("metadata")).get("labels"))
        pods = self._pods.get(uses.namespace_of(workload), ()) if labels else ()
        used = {pod.annotations.get(_SCC, "") for pod in pods if labels.items() <= pod.labels.items()}
        return sorted(name for name in used if name and not name.startswith("restricted"))


def build_target(build: Json) -> Json:
    return mapping(mapping(mapping(build.get("spec")).get("output")).get("to"))
