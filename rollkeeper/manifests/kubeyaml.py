"""Released names of what is now `apis.kubeyaml`."""

from apis.kubeyaml import dump_all, load_all, plain_value, whole_if_possible

__all__ = ["dump_all", "load_all", "plain_value", "whole_if_possible"]
