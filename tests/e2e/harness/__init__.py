"""What e2e tests import. See docs/testing.md."""

from rollkeeper.sandbox.client import ApiError
from tests.e2e.harness.builders import config_trigger, container, dc, image_trigger, pod, stream
from tests.e2e.harness.reading import annotation, condition, image_of, is_ready, phase
from tests.e2e.harness.waiting import eventually, require

__all__ = [
    "ApiError",
    "annotation",
    "condition",
    "config_trigger",
    "container",
    "dc",
    "eventually",
    "image_of",
    "image_trigger",
    "is_ready",
    "phase",
    "pod",
    "require",
    "stream",
]
