"""Fitted learners as plain arrays, which kernels predict from."""

from models.frozen.block import Average, Block, Chain, pool_of
from models.frozen.freeze import freeze
from models.frozen.layers import Layer
from models.frozen.opaque import Opaque

__all__ = ["Average", "Block", "Chain", "Layer", "Opaque", "freeze", "pool_of"]
