"""A fitted baseline: the same members answer every row. It keeps no DSEL rows."""

from collections.abc import Collection
from functools import cached_property
from itertools import compress

import numpy as np

from ordsel.core.arrays import Array, Cube, Flags, Matrix, Vector
from ordsel.frozen import Block, Chain, Layer
from ordsel.frozen.block import Pool
from ordsel.frozen.networks import Networks
from ordsel.frozen.predictor import ROUTES, Answer, Predictor
from ordsel.frozen.trees import Trees
from ordsel.kernels.selection import most_probable, vote


class Static(Predictor):
    """The selected members vote. Their `competences` are their scores on the DSEL."""

    form = "static"

    pool: Block
    competences: Vector
    selected: Flags
    weighted: bool = False
    soft: bool = False

    def is_sound(self) -> bool:
        return (
            self.pool.shape == (self.n_features, len(self.selected), self.n_classes)
            and 0 < self.n_classes < 2**15
            and self.competences.shape == self.selected.shape
            and bool(np.isfinite(self.competences).all() and self.selected.any())
            and self.voters.shape.members == self.selected.sum()
        )

    @cached_property
    def voters(self) -> Block:
        return subset(self.pool, self.selected)

    @property
    def outputs(self) -> tuple[str, ...]:
        return ("probabilities", "competences", "selected", "route", "member_labels")

    @cached_property
    def cost(self) -> float:
        # The whole pool runs for `member_labels`, and must not be split if any of it is opaque.
        return self.voters.cost if self.pool.cost >= 0 else self.pool.cost

    def answer(self, X: Matrix, outputs: Collection[str]) -> Answer:
        return {name: self._output(name, X) for name in outputs}

    def answer_from(self, X: Matrix, members: Cube, outputs: Collection[str]) -> Answer:
        """The probabilities, given those of the members."""
        voters = np.ascontiguousarray(members[:, self.selected])
        return {"probabilities": self.combined(X, voters)}

    def combined(self, X: Matrix, probabilities: Cube) -> Matrix:
        """The voters' probabilities as one answer."""
        if probabilities.shape[1] == 1:
            return probabilities[:, 0]
        weights = self.competences[None, self.selected].repeat(len(X), axis=0)
        return vote(np.ones(weights.shape, bool), weights, probabilities, self.weighted, self.soft)

    def _output(self, name: str, X: Matrix) -> Array:
        if name == "probabilities":
            return self.combined(X, self.voters(X))
        if name == "member_labels":
            return most_probable(self.pool(X))
        if name == "route":
            alone = self.voters.shape.members == 1
            return np.full(len(X), ROUTES.index("selection" if alone else "vote"))
        constant = {"competences": self.competences, "selected": self.selected}[name]
        return constant[None].repeat(len(X), axis=0)


def subset(pool: Block, kept: Flags) -> Block:
    """The kept members, at least one, in their order."""
    if kept.all():
        return pool
    if isinstance(pool, Pool):
        edges = np.cumsum([block.shape.members for block in pool.blocks])[:-1]
        own = zip(pool.blocks, np.split(kept, edges), strict=True)
        blocks = [subset(block, part) for block, part in own if part.any()]
        return blocks[0] if len(blocks) == 1 else Pool(blocks=blocks)
    if isinstance(pool, Chain):
        return Chain(steps=[*pool.steps[:-1], subset(pool.steps[-1], kept)])
    if isinstance(pool, Networks):
        return Networks(networks=[*compress(pool.networks, kept)])
    if not isinstance(pool, Trees | Layer):
        raise ValueError(f"the members of a {type(pool).__name__} cannot be taken apart")
    outputs = kept.repeat(pool.shape.width)
    fewer = {"members": int(kept.sum()), "bias": pool.bias[outputs]}
    if isinstance(pool, Layer):
        return pool.but(**fewer, weights=pool.weights[:, outputs])
    trees = outputs[pool.slots]
    slots = (outputs.cumsum() - 1)[pool.slots[trees]]
    return pool.but(**fewer, roots=pool.roots[trees], slots=slots, divisor=pool.divisor[outputs])
