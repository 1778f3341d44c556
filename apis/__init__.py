"""Typed resources, names, image references, defaults and validation."""
