"""What a project looks like, which names are reserved, and whom a binding names."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from apis import podrules
from apis.loose import Json, mapping, text
from apis.meta import Object, ObjectReference
from controller.gateway import tables
from controller.gateway.identity import User
from controller.kube.resources import PROJECTS

DISPLAY_NAME = "openshift.io/display-name"
DESCRIPTION = "openshift.io/description"
REQUESTER = "openshift.io/requester"
AWAITS_ADMIN = "rollkeeper.io/awaits-admin"
"""On a namespace from its creation until its requester has been bound, so that a retry can finish."""

RESERVED = ("default", "kube", "kube-*", "kubernetes", "kubernetes-*", "openshift", "openshift-*")

_ACCOUNT_PREFIX = "system:serviceaccount:"


class RoleBinding(Object, frozen=True):
    subjects: tuple[ObjectReference, ...] | None = None


def as_project(namespace: Json) -> Json:
    metadata = {key: value for key, value in namespace["metadata"].items() if key != "managedFields"}
    return {**namespace, "apiVersion": PROJECTS.api_version, "kind": PROJECTS.kind, "metadata": metadata}


def is_reserved(name: str, more: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in (*RESERVED, *more))


def parse_labels(pairs: Iterable[str]) -> dict[str, str]:
    """Raises `ValueError`."""
    labels = {}
    for pair in pairs:
        key, equals, labels[key] = pair.partition("=")
        if not equals:
            raise ValueError(f"{pair!r} has no value; write KEY=VALUE")
    if error := next(iter(podrules.check_labels(labels, "labels")), None):
        raise ValueError(str(error))
    return labels


def bound(binding: RoleBinding) -> set[tuple[str, str]]:
    """Its subjects as RBAC matches them: `("User", name)` or `("Group", name)`."""
    return {
        ("User", f"{_ACCOUNT_PREFIX}{subject.namespace or binding.metadata.namespace}:{subject.name}")
        if subject.kind == "ServiceAccount"
        else (subject.kind, subject.name)
        for subject in binding.subjects or ()
    }


def identities(user: User) -> set[tuple[str, str]]:
    return {("User", user.name), *(("Group", group) for group in user.groups)}


def beyond_an_admin(changes: Json) -> list[str]:
    """The fields of a metadata patch that only someone who may change the namespace may set."""
    annotations = [
        key for key in mapping(changes.get("annotations")) if key not in (DISPLAY_NAME, DESCRIPTION)
    ]
    return [
        *(f"metadata.labels[{key}]" for key in mapping(changes.get("labels"))),
        *(f"metadata.annotations[{key}]" for key in annotations),
    ]


def _cells(project: Json, _now: float) -> list[str]:
    annotations = mapping(project["metadata"].get("annotations"))
    return [text(annotations.get(DISPLAY_NAME)), text(mapping(project.get("status")).get("phase"))]


LAYOUT = tables.Layout(("Name", "Display Name", "Status"), (), _cells)
