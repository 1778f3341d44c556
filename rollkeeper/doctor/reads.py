"""Judges the same read through `v1` and through `direct`. Pure.

The gateway repeats a request as its caller, by impersonation. Rights that come from outside RBAC may not
survive that.
"""

from controller.kube.errors import ApiError
from rollkeeper.doctor.findings import Finding, error, ok
from rollkeeper.doctor.installation import REINSTALL

_IMPERSONATED = ("users", "groups", "serviceaccounts", "uids", "userextras")


def compare(plural: str, refusal: ApiError | None) -> Finding:
    """`direct` has answered, and `refusal` is what `v1` said instead."""
    if refusal is None:
        return ok(f"you can list {plural} through both v1 and direct")
    message = (
        f"you can list {plural} through direct, but not through v1, which kubectl uses: {refusal.message}"
    )
    if refusal.status != 403:
        return error(message, "read the logs of the rollkeeper-gateway pods")
    if refusal.details.get("kind") in _IMPERSONATED:
        return error(message, f"the gateway may not impersonate you: {REINSTALL}")
    return error(
        message,
        "your rights do not survive the gateway's impersonation, as may happen with an EKS access policy; "
        "grant them with a RoleBinding too, or turn the gateway off "
        "(docs/clusters.md#rights-from-outside-rbac)",
    )
