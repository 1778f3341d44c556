"""Released names of what is now in `controller.summary`."""

from controller.summary.standing import Standing as Verdict
from controller.summary.standing import State
from controller.summary.verdict import judge

__all__ = ["State", "Verdict", "judge"]
