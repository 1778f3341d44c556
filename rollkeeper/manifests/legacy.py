"""Released names of what is now `apis.legacy`."""

from apis.legacy import upgrade

__all__ = ["upgrade"]
