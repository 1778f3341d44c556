"""Reads objects through `oc` and its login."""

from collections.abc import Sequence
from dataclasses import dataclass

from apis.loose import Json
from controller.kube import decoding
from rollkeeper.errors import UserError

_TIMEOUT_SECONDS = 300


class OcRefusal(Exception):
    """`oc` gave no objects. The message is its own last line."""

    @property
    def is_forbidden(self) -> bool:
        return "(Forbidden)" in str(self)

    @property
    def is_not_served(self) -> bool:
        return "doesn't have a resource type" in str(self)


@dataclass(frozen=True)
class OcReader:
    context: str = ""
    kubeconfig: str = ""

    def get(self, query: Sequence[str], namespace: str = "") -> list[Json]:
        """The answer to `oc get QUERY`."""
        try:
            import openshift_client as oc
        except ImportError:
            raise UserError("export needs the openshift-client package; install rollkeeper[oc]") from None

        flags = {"namespace": namespace, "context": self.context, "kubeconfig": self.kubeconfig}
        arguments = ["--output=json", *(f"--{flag}={value}" for flag, value in flags.items() if value)]
        try:
            with oc.timeout(_TIMEOUT_SECONDS):
                result = oc.invoke("get", [*query, *arguments], auto_raise=False)
        except OSError as error:
            raise UserError(f"oc cannot be run: {error.strerror}; put OpenShift's oc on PATH") from None
        if result.status() != 0:
            raise OcRefusal(
                result.err().strip().rpartition("\n")[2] or f"no answer within {_TIMEOUT_SECONDS} seconds"
            )
        if not result.out().strip():
            return []
        # One name gives the object itself.
        answer = decoding.decode(result.out().encode(), dict)
        return list(answer["items"]) if "items" in answer else [answer]
