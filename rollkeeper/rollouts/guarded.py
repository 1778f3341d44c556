"""Released names of what is now `controller.summary.guarded`."""

from controller.summary.guarded import CheckReport, GateReport, gate_of

__all__ = ["CheckReport", "GateReport", "gate_of"]
