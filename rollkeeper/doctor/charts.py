"""Finds Helm releases whose chart takes our API groups for a sign of OpenShift. Pure.

A release's Secret also holds its values, so nothing from it but a template's name is ever shown.
"""

import base64
import zlib
from collections.abc import Sequence

import msgspec

from apis import names
from apis.meta import Object
from rollkeeper.doctor.findings import Finding, some, warning

REVIEWED = "rollkeeper.io/reviewed"
RELEASES = f"owner=helm,status=deployed,{REVIEWED}!=true"
MAX_RELEASE_BYTES = 32 << 20

_GROUPS = (names.APPS_GROUP, names.IMAGE_GROUP)
_GZIP = 16 + zlib.MAX_WBITS


class ReleaseSecret(Object, frozen=True):
    data: dict[str, bytes] = {}


class _Template(msgspec.Struct):
    name: str = ""
    data: bytes | None = None


class _Chart(msgspec.Struct):
    templates: list[_Template] | None = None


class _Release(msgspec.Struct):
    name: str
    chart: _Chart


def release(secret: ReleaseSecret, optional: Sequence[str] = ()) -> Finding | None:
    """`optional` are the further groups that we serve in this cluster."""
    try:
        packed = base64.b64decode(secret.data.get("release", b""))
        found = msgspec.json.decode(
            zlib.decompressobj(_GZIP).decompress(packed, MAX_RELEASE_BYTES), type=_Release
        )
    except (ValueError, zlib.error, msgspec.DecodeError, RecursionError):
        # Anyone can put Helm's labels on a Secret.
        return None
    templates = [
        each.name for each in found.chart.templates or () if tests_for_us(each.data or b"", optional)
    ]
    if not templates:
        return None
    return warning(
        f"the Helm release {secret.metadata.namespace}/{found.name} tests for Rollkeeper's API groups in "
        f"{some(templates)}, so an upgrade may take this cluster for OpenShift and drop runAsUser or fsGroup",
        "set those in its values, or the chart's own switch for the platform; then upgrade it with "
        f"`--labels {REVIEWED}=true` to end this warning (docs/clusters.md#charts-that-look-for-openshift)",
    )


def tests_for_us(template: bytes, optional: Sequence[str] = ()) -> bool:
    """Whether one action names both the cluster's API versions and a group of ours."""
    actions = (part.partition(b"}}")[0] for part in template.lower().split(b"{{")[1:])
    code = (action for action in actions if not action.lstrip(b"- ").startswith(b"/*"))
    groups = [group.encode() for group in (*_GROUPS, *optional)]
    return any(b"apiversions" in action and any(group in action for group in groups) for action in code)
