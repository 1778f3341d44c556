"""Facts about plain API objects."""

from apis import names


def annotation(obj, key):
    return obj["metadata"].get("annotations", {}).get(key)


def phase(rc):
    return annotation(rc, names.PHASE)


def version(rc):
    text = annotation(rc, names.VERSION) or ""
    return int(text) if text.isdigit() else -1


def resource_version(obj):
    return int(obj["metadata"]["resourceVersion"])


def condition(obj, kind):
    """The condition of that type, or an empty dict."""
    return next(
        (entry for entry in obj.get("status", {}).get("conditions") or [] if entry["type"] == kind), {}
    )


def is_ready(pod):
    return condition(pod, "Ready").get("status") == "True" and not pod["metadata"].get("deletionTimestamp")


def containers_of(obj):
    """The containers, then the init containers, of a pod or of anything with a template."""
    spec = obj["spec"]["template"]["spec"] if "template" in obj["spec"] else obj["spec"]
    return spec["containers"] + spec.get("initContainers", [])


def image_of(obj, container=None):
    return next(entry for entry in containers_of(obj) if container in (None, entry["name"])).get("image")
