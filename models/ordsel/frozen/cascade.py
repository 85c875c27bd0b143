"""A quick blend answers the rows that it is sure of, and only the others reach a slow one."""

from collections.abc import Collection
from functools import cached_property

import numpy as np

from ordsel.core.arrays import Array, Matrix, Vector
from ordsel.frozen.block import Average, Block, Pool
from ordsel.frozen.ordinal import cumulative
from ordsel.frozen.predictor import ROUTES, Answer, Predictor
from ordsel.kernels.dense import leads
from ordsel.kernels.selection import most_probable


class Cascade(Predictor):
    """A quick member's competence is its blend's lead in the row. A slow one's is the `margin`.

    At a margin of 0 the quick blend answers every row, so there need be no slow one.
    """

    form = "cascade"

    quick: Average
    slow: Average | None
    margin: float
    ordered: bool

    def is_sound(self) -> bool:
        shape = self.n_features, 1, self.n_classes
        fits = all(blend.shape == shape for blend in (self.quick, self.slow) if blend)
        return fits and 0 <= self.margin <= bool(self.slow)

    @cached_property
    def cost(self) -> float:
        return self.quick.cost + self.margin * (self.slow.cost if self.slow else 0)

    @cached_property
    def pool(self) -> Block:
        return Pool(blocks=[blend.pool for blend in (self.quick, self.slow) if blend])

    @property
    def outputs(self) -> tuple[str, ...]:
        ordinal = ("cumulative", "scores") * self.ordered
        return "probabilities", *ordinal, "competences", "selected", "route", "member_labels"

    def answer(self, X: Matrix, outputs: Collection[str]) -> Answer:
        probabilities = self.quick(X)[:, 0]
        lead = leads(probabilities, self.ordered)
        if self.slow and (unsure := lead < self.margin).any():
            probabilities[unsure] = self.slow(X[unsure])[:, 0]
        return {name: self._output(name, X, probabilities, lead) for name in outputs}

    def _output(self, name: str, X: Matrix, probabilities: Matrix, lead: Vector) -> Array:
        if name in ("probabilities", "scores"):
            return probabilities
        if name == "cumulative":
            return cumulative(probabilities)
        if name == "member_labels":
            return most_probable(self.pool(X))
        sure = lead >= self.margin
        if name == "route":
            return np.where(sure, ROUTES.index("quick"), ROUTES.index("vote"))
        quick = np.arange(self.pool.shape.members) < len(self.quick.weights)
        if name == "selected":
            return np.asarray(sure[:, None] == quick)
        return np.where(quick, lead[:, None], self.margin)
