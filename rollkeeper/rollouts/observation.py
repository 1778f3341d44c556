"""Released names of what is now `controller.summary.observation`."""

from controller.summary.observation import Observation

__all__ = ["Observation"]
