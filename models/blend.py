"""A fitted blend of ordered classes, and the order in which a blend's members take rows."""

import numpy as np

from models.arrays import Indices, Matrix
from models.frozen import Block
from models.held_out import weighty_rows
from models.ordinal.predictor import OrdinalPredictor
from models.training import Training


def interleaved(training: Training) -> Indices:
    """The rows that have weight, shuffled so that any run of them is a stratified sample.

    One row of each class comes first.
    """
    rows = weighty_rows(training)
    rows = np.random.default_rng(training.seed).permutation(rows)
    rows = rows[np.argsort(training.y[rows], kind="stable")]
    y = training.y[rows]
    counts = np.bincount(y)
    rank = np.arange(len(y)) - (counts.cumsum() - counts)[y]
    return np.asarray(rows[np.argsort((rank + 0.5 * (rank > 0)) / counts[y], kind="stable")])


class Blended(OrdinalPredictor):
    form = "blended"

    average: Block

    def is_sound(self) -> bool:
        return super().is_sound() and self.average.shape == (self.n_features, 1, len(self.present))

    @property
    def cost(self) -> float:
        return self.average.cost

    def scores(self, X: Matrix) -> Matrix:
        return self.average(X)[:, 0]
