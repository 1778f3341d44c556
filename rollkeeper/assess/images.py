"""Where an app's images come from, and what that needs after the move. Pure."""

from collections.abc import Iterator

from apis import imageref
from apis.loose import Json, mapping, mappings, text
from rollkeeper.assess.concerns import Concern, check, work
from rollkeeper.assess.inventory import Inventory, build_target
from rollkeeper.manifests import exported, uses
from rollkeeper.manifests.convert import Sighting
from rollkeeper.manifests.reliance import Topic
from triggers.tags import TagRef

_SUBSCRIBED_HOSTS = ("registry.redhat.io", "registry.connect.redhat.com")
# OpenShift's nodes look for a name without a host in Red Hat's registry first.
_RED_HAT_PATHS = ("rhscl/", "rhel", "ubi7", "ubi8", "ubi9", "openshift3/", "openshift4/", "jboss-")
_COPY = (
    "copy the images to your registry (rollkeeper export --images lists them), and apply with "
    "--rewrite-image {host}=NEW_HOST"
)


class ImageTrail:
    """Follows tags to their sources, and collects the streams, builds and concerns on the way."""

    def __init__(self, inventory: Inventory, *, has_pull_secret: bool = False) -> None:
        self._inventory = inventory
        self._has_pull_secret = has_pull_secret
        self._seen: set[TagRef] = set()
        self.objects: list[Sighting] = []
        self.concerns: list[Concern] = []

    def of_workload(self, workload: Sighting) -> None:
        self._follow([(workload, tag) for tag in uses.followed_tags(workload.obj)])
        for image in uses.own_images(workload.obj):
            self.concerns += self._judge(workload.obj, image)
            builds = self._inventory.beside(workload, "BuildConfig")
            self.objects += [build for build in builds if build_target(build.obj).get("name") == image]
            self._stream_behind(workload, image)

    def of_stream(self, stream: Sighting) -> None:
        """For a stream that no app follows, so that any of its tags may matter."""
        listed = {text(tag.get("name")) for tag in _spec_tags(stream.obj)}
        listed |= {text(tag.get("tag")) for tag in _status_tags(stream.obj)}
        home, name = uses.namespace_of(stream.obj), uses.name_of(stream.obj)
        for tag in sorted(listed):
            self._follow(list(self._sources(stream, TagRef(home, name, tag))))
        if repository := text(mapping(stream.obj.get("spec")).get("dockerImageRepository")):
            self.concerns += self._judge(stream.obj, repository)

    def _stream_behind(self, workload: Sighting, image: str) -> None:
        """An image may name a stream by the internal registry's path, or through `lookupPolicy.local`."""
        host = exported.internal_registry(image)
        namespace, _, name = image.removeprefix(f"{host}/" if host else "").rpartition("/")
        tag = uses.tag_of({"name": name, "namespace": namespace}, uses.namespace_of(workload.obj))
        stream = self._inventory.stream(workload, tag) if host or not namespace else None
        if host:
            self.objects += [*filter(None, [stream]), *self._inventory.builds(workload, tag)]
        elif stream and mapping(mapping(stream.obj.get("spec")).get("lookupPolicy")).get("local"):
            self._follow([(workload, tag)])

    def _follow(self, waiting: list[tuple[Sighting, TagRef]]) -> None:
        while waiting:
            origin, tag = waiting.pop(0)
            if tag in self._seen or not tag.stream:
                continue
            self._seen.add(tag)
            stream, builds = self._inventory.stream(origin, tag), self._inventory.builds(origin, tag)
            self.objects += [*filter(None, [stream]), *builds]
            is_foreign = tag.namespace != uses.namespace_of(origin.obj)
            if is_foreign:
                self.concerns += _shared(origin.obj, tag, stream.obj if stream else {})
            if stream:
                waiting += self._sources(stream, tag)
            if not (builds or (_is_filled(stream.obj, tag.tag) if stream else is_foreign)):
                self.concerns.append(
                    check(
                        Topic.IMAGE,
                        origin.obj,
                        f"follows {tag.name}, and nothing here builds or imports that tag",
                        "push the image to REGISTRY/NAMESPACE/STREAM:TAG, or give the stream a spec tag",
                    )
                )

    def _sources(self, stream: Sighting, tag: TagRef) -> Iterator[tuple[Sighting, TagRef]]:
        """Judges the images of a tag, and yields the tag that it is taken from."""
        obj, spec_tag = stream.obj, _spec_tag(stream.obj, tag.tag)
        source = mapping(spec_tag.get("from"))
        imported = text(source.get("name")) if source.get("kind") == "DockerImage" else ""
        if not source:
            imported = text(mapping(obj.get("spec")).get("dockerImageRepository"))
        for image in filter(None, (_head(obj, tag.tag), imported)):
            self.concerns += self._judge(obj, image)
        is_pulled_through = mapping(spec_tag.get("referencePolicy")).get("type") == "Local"
        if imported and is_pulled_through and not exported.internal_registry(imported):
            self.concerns.append(
                check(
                    Topic.PULL_SECRET,
                    obj,
                    "has referencePolicy Local, but here nodes pull from the source itself",
                    "check that they reach that registry, and give the pods a pull secret if it is private",
                )
            )
        if source.get("kind") == "ImageStreamTag":
            name = text(source.get("name"))
            named = {**source, "name": name if ":" in name else f"{tag.stream}:{name}"}
            yield stream, uses.tag_of(named, uses.namespace_of(obj))

    def _judge(self, obj: Json, image: str) -> Iterator[Concern]:
        # Only the host is echoed of what is no reference, since a pasted URL may hold a password.
        try:
            repository = imageref.parse(image).repository
        except imageref.InvalidReference:
            repository = ""
        if host := exported.internal_registry(image):
            what = repository.removeprefix(f"{host}/") or "an image"
            cause = f"uses {what} from OpenShift's internal registry, which goes with the old cluster"
            yield work(Topic.INTERNAL_REGISTRY, obj, cause, _COPY.format(host=host))
        elif (host := image.partition("/")[0]) in _SUBSCRIBED_HOSTS and not self._has_pull_secret:
            yield work(
                Topic.PULL_SECRET,
                obj,
                f"pulls from {host}, for which OpenShift has a cluster-wide pull secret",
                "create a pull secret in the namespace, and add it to the pods' service account",
            )
        elif repository.startswith(_RED_HAT_PATHS) and not imageref.parse(image).registry:
            yield check(
                Topic.IMAGE,
                obj,
                f"names {repository} with no host, so other clusters ask Docker Hub and not Red Hat",
                "put the host in front, such as registry.access.redhat.com",
            )


def _shared(obj: Json, tag: TagRef, stream: Json) -> Iterator[Concern]:
    follows = f"follows {tag.name} in the namespace {tag.namespace}"
    if tag.namespace == "openshift":
        if uses.namespace_of(stream) != "openshift":
            yield work(
                Topic.SHARED_STREAM,
                obj,
                f"{follows}, which only OpenShift fills",
                "create that namespace and stream, with the tag imported from a registry that you can reach",
            )
        return
    fix = "move that stream too, and bind the ClusterRole system:image-puller there to this app's accounts"
    if uses.namespace_of(obj):
        yield work(Topic.SHARED_STREAM, obj, follows, fix)
    else:
        # A stream beside it that names no namespace either goes wherever the app goes.
        level = check if stream and not uses.namespace_of(stream) else work
        yield level(Topic.SHARED_STREAM, obj, follows, f"unless that is the app's own namespace, {fix}")


def _spec_tags(stream: Json) -> list[Json]:
    return mappings(mapping(stream.get("spec")).get("tags"))


def _status_tags(stream: Json) -> list[Json]:
    return mappings(mapping(stream.get("status")).get("tags"))


def _spec_tag(stream: Json, name: str) -> Json:
    return next((tag for tag in _spec_tags(stream) if tag.get("name") == name), {})


def _head(stream: Json, name: str) -> str:
    history = (
        item for tag in _status_tags(stream) if tag.get("tag") == name for item in mappings(tag.get("items"))
    )
    return text(next(history, {}).get("dockerImageReference"))


def _is_filled(stream: Json, name: str) -> bool:
    repository = mapping(stream.get("spec")).get("dockerImageRepository")
    # With a parameter unset, it is not known which tag is meant.
    return bool(_head(stream, name) or _spec_tag(stream, name).get("from") or repository) or (
        "${" in name and bool(_spec_tags(stream))
    )
