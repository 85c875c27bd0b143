"""Fitted learners as plain arrays, which kernels predict from."""

from ordsel.frozen.block import Average, Block, Chain, pool_of
from ordsel.frozen.freeze import freeze
from ordsel.frozen.networks import Layer
from ordsel.frozen.opaque import Opaque

__all__ = ["Average", "Block", "Chain", "Layer", "Opaque", "freeze", "pool_of"]
