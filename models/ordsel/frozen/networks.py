"""Layers of weights, and networks of them."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from ordsel.core.arrays import Cube, IndexMatrix, Matrix, Vector, aligned
from ordsel.frozen.block import Block, Link, Shape, agree
from ordsel.kernels.networks import ACTIVATIONS, OUTPUTS, Activation, forward

# With this many inputs for each output, a layer that would not fill a tile is faster without one.
NARROW_INPUTS = 24


class Layer(Block):
    """link(activation(X @ weights + bias))."""

    form = "layer"

    weights: Matrix
    bias: Vector
    activation: Activation = "identity"
    link: Link = "identity"
    members: int = 1

    @classmethod
    def classifier(cls, weights: Matrix, bias: Vector) -> Self:
        """A softmax layer. A single score is the second of two, the first being 0."""
        if len(bias) == 1:
            weights, bias = np.pad(weights, [(0, 0), (1, 0)]), np.pad(bias, (1, 0))
        return cls(weights=weights, bias=bias, link="softmax")

    @classmethod
    def constant(cls, values: Vector, n_features: int) -> Self:
        return cls(weights=np.zeros((n_features, len(values))), bias=values)

    @classmethod
    def product(cls, weights: Matrix) -> Self:
        return cls(weights=weights, bias=np.zeros(weights.shape[1]))

    def is_sound(self) -> bool:
        outputs = len(self.bias)
        return self.weights.shape[1] == outputs >= self.members > 0 and not outputs % self.members

    @cached_property
    def shape(self) -> Shape:
        return Shape(len(self.weights), self.members, len(self.bias) // self.members)

    @cached_property
    def cost(self) -> float:
        smooth = self.link == "softmax" or self.activation not in ("identity", "relu")
        return float(self.weights.size * 6e-11 + len(self.bias) * (3e-9 if smooth else 3e-10))

    @cached_property
    def _packed(self) -> Packed:
        return Packed.of([[self]])

    def __call__(self, X: Matrix) -> Cube:
        return forward(X, *self._packed)

    @property
    def merge_key(self) -> Hashable:
        if self.activation != "identity":
            return id(self)
        return self.shape.features, self.shape.width, self.link

    @classmethod
    def merge(cls, blocks: Sequence[Self]) -> Block:
        if blocks[0].activation != "identity":
            return super().merge(blocks)
        return cls(
            weights=np.hstack([block.weights for block in blocks]),
            bias=np.hstack([block.bias for block in blocks]),
            link=blocks[0].link,
            members=sum(block.members for block in blocks),
        )


class Networks(Block):
    """Each member is a list of layers. They run in one call, so only the last may have a link."""

    form = "networks"

    networks: list[list[Layer]]

    def is_sound(self) -> bool:
        layers = [layer for network in self.networks for layer in network]
        pairs = [pair for network in self.networks for pair in pairwise(network)]
        return (
            all(self.networks)
            and agree([*map(_ends, self.networks)])
            and all(one.members == 1 and one.activation != "sigmoid_shares" for one in layers)
            and all(a.link == "identity" and a.shape.width == b.shape.features for a, b in pairs)
        )

    @cached_property
    def shape(self) -> Shape:
        first = self.networks[0]
        return Shape(first[0].shape.features, len(self.networks), first[-1].shape.width)

    @cached_property
    def cost(self) -> float:
        return sum(layer.cost for network in self.networks for layer in network)

    @cached_property
    def _packed(self) -> Packed:
        return Packed.of(self.networks)

    def __call__(self, X: Matrix) -> Cube:
        return forward(X, *self._packed)

    @property
    def merge_key(self) -> Hashable:
        return _ends(self.networks[0])

    @classmethod
    def merge(cls, blocks: Sequence[Self]) -> Block:
        return cls(networks=[network for block in blocks for network in block.networks])


def _ends(network: Sequence[Layer]) -> Hashable:
    return network[0].shape.features, network[-1].shape.width, network[-1].link


class Packed(NamedTuple):
    """Networks as `forward` reads them."""

    weights: Vector
    layers: IndexMatrix
    members: int
    softmax: bool

    @classmethod
    def of(cls, networks: Sequence[Sequence[Layer]]) -> Self:
        strips, layers = [], []
        for network in networks:
            for depth, layer in enumerate(network, 1):
                inputs, outputs = layer.weights.shape
                # By a member's own width, so that it has the same bits in any pool.
                own = layer.shape.width
                strip = 1 if own < OUTPUTS and inputs >= NARROW_INPUTS * own else OUTPUTS
                columns = np.vstack([layer.bias, layer.weights])
                columns = np.pad(columns, [(0, 0), (0, -outputs % strip)])
                flat = columns.reshape(inputs + 1, -1, strip).swapaxes(0, 1).ravel()
                strips.append(np.pad(flat, (0, -len(flat) % OUTPUTS)))
                code = ACTIVATIONS.index(layer.activation)
                layers.append((inputs, outputs, strip, code, depth == len(network)))
        weights = np.concatenate(strips, out=aligned((sum(map(len, strips)),), np.float64))
        members = sum(network[-1].members for network in networks)
        return cls(weights, np.array(layers, np.int64), members, networks[0][-1].link == "softmax")
