"""Moved to `models.parallel`."""

from models.parallel import stage

__all__ = ["stage"]
