"""The rows of a fit, in coordinates in which its uncertainty can be worked out."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from ordsel.core.arrays import Flags, Indices, Matrix, Vector, slices
from ordsel.core.errors import Refusal
from ordsel.core.splits import Splitter
from ordsel.core.validation import dense

# A column is collinear if those before it leave less than this share of its variance.
COLLINEAR = 1e-10
# At a finite optimum, a further step of Newton's method moves no row's score by this much.
SETTLED = 0.02
# An estimate takes part in a step if the cosine between them is above this.
INVOLVED = 0.02
# Curvature, which is about 0.2 in a well-determined direction, counts as none below the first.
# So it does below the second, once the classes are seen to be separated.
FLAT, FAINT = 1e-9, 1e-5
CHUNK_ROWS = 4096


@dataclass(frozen=True)
class Design:
    """Rows of weight above 0. Each stands for `counts` observations, which share its weight."""

    X: Any
    ranks: Indices
    weight: Vector
    counts: Vector
    groups: Indices | None

    @classmethod
    def of(cls, X: Any, splitter: Splitter, counts: Any) -> Self:
        rows, ones = splitter.rows, np.ones(len(splitter.y))
        weight, counts = (ones if own is None else own for own in (splitter.weight, counts))
        groups = None
        if splitter.groups is not None:
            groups = np.unique(splitter.groups[rows], return_inverse=True)[1]
            if not groups.any():
                raise Refusal("Standard errors that allow for groups need at least two groups.")
        return cls(
            X if len(rows) == len(ones) else X[rows],
            np.unique(splitter.y[rows], return_inverse=True)[1],
            weight[rows],
            np.asarray(counts, np.float64)[rows],
            groups,
        )

    @cached_property
    def share(self) -> Vector:
        return np.asarray(self.weight / self.weight.sum())

    @property
    def evenly_weighted(self) -> bool:
        each = self.weight / self.counts
        return bool(np.ptp(each) <= 1e-9 * each.max())

    @cached_property
    def mean(self) -> Vector:
        # Going by way of the first row leaves a constant column exactly 0.
        return np.asarray(self._dense[0] + self.share @ (self._dense - self._dense[0]))

    @cached_property
    def covariance(self) -> Matrix:
        return weighted_gram(self._centred, self.share)

    def basis(self, columns: Iterable[int], ridge: float = 0) -> Matrix:
        """Combinations of the columns that are orthonormal under `covariance` + `ridge`.

        A column that is constant, or collinear with those before it, takes no part.
        """
        gram = self.covariance + ridge * np.eye(len(self.mean))
        basis, count = np.zeros_like(gram), 0
        for j in columns:
            own = -(basis[:count] @ gram[j]) @ basis[:count]
            own[j] = 1
            if self.covariance[j, j] > 0 and (left := own @ gram @ own) > COLLINEAR * gram[j, j]:
                basis[count], count = own / np.sqrt(left), count + 1
        return basis[:count].T

    def coordinates(self, basis: Matrix) -> Matrix:
        return np.asarray(self._centred @ basis)

    def scatter(self, gradients: Callable[[Indices], Matrix], size: int) -> Matrix:
        """The filling of a sandwich estimator: the covariance of the rows' summed `gradients`.

        Groups have the small-sample correction of Stata and statsmodels, for `size` parameters.
        """
        total = np.asarray(sum(sums.T @ sums for sums in self._independent_sums(gradients)))
        if self.groups is None:
            return total
        groups, rows = self.groups.max() + 1, self.counts.sum()
        return np.asarray(total * groups / (groups - 1) * max(rows - 1, 1) / max(rows - size, 1))

    def _independent_sums(self, gradients: Callable[[Indices], Matrix]) -> Iterator[Matrix]:
        rows = np.arange(len(self.ranks))
        if self.groups is None:
            owners, factors = rows, self.share / np.sqrt(self.counts)
        else:
            owners, factors = self.groups, self.share
        members = sparse.csr_array((factors, (owners, rows)))
        for part in slices(members.shape[0], CHUNK_ROWS):
            own = members[part]
            chunks = (own.indices[run] for run in slices(own.nnz, CHUNK_ROWS))
            yield np.asarray(sum(own[:, chunk] @ gradients(chunk) for chunk in chunks))

    @cached_property
    def _dense(self) -> Matrix:
        return dense(self.X)

    @cached_property
    def _centred(self) -> Matrix:
        return self._dense - self.mean


def weighted_gram(X: Matrix, weight: Vector) -> Matrix:
    """X' diag(weight) X."""
    chunks = slices(len(X), CHUNK_ROWS)
    return np.asarray(sum((X[rows].T * weight[rows]) @ X[rows] for rows in chunks))


def inverted(hessian: Matrix) -> Matrix:
    """Its inverse, which is huge but finite along flat directions."""
    values, vectors = np.linalg.eigh(hessian)
    return np.asarray(vectors / values.clip(FLAT * 1e-4) @ vectors.T)


def unsettled(contrasts: Matrix, inverse: Matrix, step: Vector, moved: float) -> Flags:
    """Which estimates have no finite optimum, or have not reached it.

    Where a column separates the classes, the loss falls for ever as its coefficient grows. So
    Newton's next `step` has `moved` some rows' scores by about 1, or else the loss is flat already.
    """
    lengths = np.linalg.norm(contrasts, axis=1)
    moving = np.abs(contrasts @ step) > INVOLVED * lengths * np.linalg.norm(step)
    curvature = lengths**2 / variances(contrasts, inverse).clip(1e-300)
    lost = (moving | (curvature < FAINT)) & (moved > SETTLED)
    return np.asarray((lengths > 0) & (lost | (curvature < FLAT)))


def variances(contrasts: Matrix, covariance: Matrix) -> Vector:
    return np.asarray((contrasts @ covariance * contrasts).sum(axis=1).clip(0))
