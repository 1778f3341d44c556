"""Blank images that a trigger fills in.

Server-side apply makes its caller the owner of each field that it sends, so a placeholder conflicts with the
injected image. An absent field has no owner.
"""

from apis import defaults, podspec
from apis.loose import Json, mapping, text
from rollkeeper.manifests import kinds


def omit(obj: Json) -> None:
    """Edits a DeploymentConfig in place. Kubernetes refuses its own workloads without an image."""
    if not kinds.is_config(obj):
        return
    triggered = defaults.triggered_containers(mapping(obj.get("spec")))
    for container in podspec.containers_of(kinds.pod_template(obj)[1]):
        if container.get("name") in triggered and not text(container.get("image")).strip():
            container.pop("image", None)
