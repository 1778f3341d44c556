"""Released names of what is now `apis.processing`."""

from apis.processing import Processed, declared, process

__all__ = ["Processed", "declared", "process"]
