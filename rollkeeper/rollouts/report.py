"""Released names of what is now `controller.summary.report`."""

from controller.summary.report import (
    PodReport,
    Report,
    RevisionReport,
    TriggerReport,
    age_seconds,
    of,
    of_revision,
)

__all__ = ["PodReport", "Report", "RevisionReport", "TriggerReport", "age_seconds", "of", "of_revision"]
