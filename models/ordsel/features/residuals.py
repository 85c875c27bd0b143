"""What a linear model of the other columns leaves for a large category to explain."""

from dataclasses import dataclass

import numpy as np

from ordsel.core.arrays import Indices, Matrix, Vector, sample_of

PENALTY = 30.0
MOST_ROWS, MOST_COLUMNS = 20_000, 200


@dataclass(frozen=True)
class OtherColumns:
    """The `columns` of X that are not learnt from the classes."""

    X: Matrix
    columns: Indices

    def residuals(self, targets: Matrix, weight: Vector) -> Matrix:
        """After a ridge regression on the rows that have weight."""
        if not weight.any():
            return targets
        rows, columns = sample_of(weight.nonzero()[0], MOST_ROWS), self.columns[:MOST_COLUMNS]
        own, sample = weight[rows], self.X[np.ix_(rows, columns)]
        centre, spread = own @ sample / own.sum(), sample.std(axis=0)
        spread[np.ptp(sample, axis=0) == 0] = np.inf
        sample = (sample - centre) / spread.clip(1e-100)
        weighted = sample.T * own
        gram = weighted @ sample + PENALTY * np.eye(len(columns))
        slopes = np.zeros((self.X.shape[1], targets.shape[1]))
        slopes[columns] = (
            np.linalg.solve(gram, weighted @ targets[rows]) / spread.clip(1e-100)[:, None]
        )
        # A row outside the sample may hold any value.
        fitted = (self.X @ slopes - centre @ slopes[columns]).clip(targets.min(), targets.max())
        return np.asarray(targets - fitted)
