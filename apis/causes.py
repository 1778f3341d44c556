"""Why a rollout waits or has failed. Users alert on these values, in metrics and in `status.rollout`."""

from collections.abc import Iterable
from enum import StrEnum


class Cause(StrEnum):
    IMAGE_PULL = "image_pull"
    CRASH_LOOP = "crash_loop"
    OUT_OF_MEMORY = "out_of_memory"
    NOT_READY = "not_ready"
    UNSCHEDULABLE = "unschedulable"
    CONTAINER_SETUP = "container_setup"
    INIT_CONTAINER = "init_container"
    REFUSED = "refused"
    HOOK = "hook"
    DEPLOYER = "deployer"
    CHECK = "check"
    SERVICE = "service"
    NO_IMAGE = "no_image"
    IMPORT_FAILED = "import_failed"
    IMAGE_ACCESS = "image_access"
    HELD = "held"
    OTHER = "other"

    @classmethod
    def _missing_(cls, value: object) -> "Cause":
        """A later release may have stored one that this one lacks."""
        return cls.OTHER


class Hold(StrEnum):
    """What a rollout waits for at a policy's gate. Neither is a fault."""

    APPROVAL = "approval"
    TIME = "time"


def first_known(causes: Iterable[Cause]) -> Cause:
    return next((cause for cause in causes if cause is not Cause.OTHER), Cause.OTHER)
