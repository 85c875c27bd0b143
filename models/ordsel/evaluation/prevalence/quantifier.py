"""Finds the mix of the held-out classes that the model answers as it answers a batch.

Expectation-maximisation (Saerens, Latinne and Decaestecker, 2002) gives rough shares. The
probabilities, adjusted to those, are then averaged over the batch and over each held-out class.
The batch's mean is a mix of the classes' means, however badly the model is calibrated, and the
noise in those means says how far the shares can be trusted.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy.linalg import solve_triangular

from ordsel.core.arrays import Array, Indices, Matrix, Vector, sample_of, within
from ordsel.core.errors import Refusal
from ordsel.core.storable import Storable
from ordsel.evaluation.held_out import HeldOut
from ordsel.evaluation.prevalence import posterior
from ordsel.evaluation.prevalence.likelihoods import Likelihoods, rescaled

MOST_CLASSES = 200
# What is kept of the held-out probabilities: about so many values, but so many rows of each class.
KEPT_VALUES, KEPT_ROWS = 1 << 17, 20
# A larger batch is sampled. The held-out rows are far fewer, so theirs is the error that counts.
SAMPLE_ROWS, SAMPLE_VALUES = 100_000, 1 << 21
# A rare class's mean leans on other rows that resemble it, which count as this many of its own.
BORROWED_ROWS = 8
# Held-out rows were answered by the folds' models, which differ from the one that answers a batch.
# And the prior pulls too hard on shares that are very uneven.
WIDENING = 1.7
# A direction in which the held-out answers hardly vary is trusted no further than this.
RIDGE = 0.05
# No weight or share is less, so that none can vanish in rounding.
LEAST = 1e-9


class Prevalence(NamedTuple):
    """For each of the `classes`, its share of the rows and a 95% interval for that."""

    classes: Array
    prevalence: Vector
    intervals: Matrix


def check_classes(count: int) -> None:
    if count > MOST_CLASSES:
        raise Refusal(
            f"Prevalence is estimated for at most {MOST_CLASSES} classes, and the model has "
            f"{count:,}. Merge classes, and fit it again."
        )


def sampled(rows: int, classes: int) -> Indices:
    """The rows of a batch that its shares are estimated from, in order."""
    size = min(rows, SAMPLE_ROWS, SAMPLE_VALUES // classes)
    return np.sort(np.random.default_rng(0).choice(rows, size, replace=False))


class Quantifier(Storable):
    """Held-out answers, without the rows' features. The weights within a class sum to 1."""

    form = "quantifier"

    ordered: bool
    # Each class's share in training. One with none is never found in a batch.
    usual: Vector
    y: Indices
    weight: Vector
    groups: Indices
    probabilities: Matrix

    @classmethod
    def fit(cls, held_out: HeldOut, trained: Indices, weights: Vector | None) -> Self | None:
        """`trained` has every labelled row's class. There is none for one class or too many."""
        totals = np.bincount(trained, weights, count := held_out.probabilities.shape[1])
        if count > MOST_CLASSES or np.count_nonzero(totals) < 2:
            return None
        y, most = held_out.y, max(KEPT_VALUES // count**2, KEPT_ROWS)
        # Evenly spaced in this order, a class's rows show its easy and hard cases in proportion.
        order = np.argsort(held_out.probabilities[np.arange(len(y)), y], kind="stable")
        rows = np.concatenate([sample_of(order[y[order] == c], most) for c in np.unique(y)])
        kept = held_out.subset(rows)
        weight = np.ones(len(rows)) if kept.weight is None else kept.weight
        return cls(
            ordered=kept.ordered,
            usual=np.maximum(totals / totals.sum(), LEAST) * (totals > 0),
            y=kept.y,
            weight=np.maximum(weight / np.bincount(kept.y, weight)[kept.y], LEAST),
            groups=np.unique(rows if kept.groups is None else kept.groups, return_inverse=True)[1],
            probabilities=kept.probabilities.round(6).clip(0, 1),
        )

    def is_sound(self) -> bool:
        rows, count = self.probabilities.shape
        return (
            len(self.y) == len(self.weight) == len(self.groups) == rows > 0
            and len(self.usual) == count <= MOST_CLASSES
            and rows * count <= max(KEPT_VALUES, KEPT_ROWS * count**2)
            and within(self.y, count)
            and within(self.groups, rows)
            and _between(0, self.probabilities)
            and _between(LEAST, self.weight, self.usual[self.y], self.usual[self.usual != 0])
            and np.allclose(np.bincount(self.y, self.weight)[self.y], 1, atol=1e-3)
            and int(np.count_nonzero(self.usual)) > 1
        )

    def to_json(self) -> dict[str, Any]:
        return {name: np.asarray(value).tolist() for name, value in self}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        return cls(
            **{name: np.array(x) if isinstance(x, list) else x for name, x in fields.items()}
        )

    def estimate(self, classes: Array, sample: Matrix, rows: int) -> Prevalence:
        """`sample` has the model's probabilities for the `sampled` ones of a batch's `rows`."""
        known = self.usual > 0
        misfits = self._misfits(sample, rows)
        draws = posterior.draw(misfits, *posterior.prior(self.usual[known], self.ordered, rows))
        shares, intervals = np.zeros(len(known)), np.zeros((len(known), 2))
        shares[known] = mean = draws.mean(axis=0)
        low, high = mean + WIDENING * (np.quantile(draws, [0.025, 0.975], axis=0) - mean)
        # A share is a whole number of rows.
        counts = np.floor(rows * np.minimum(low, mean)), np.ceil(rows * np.maximum(high, mean))
        intervals[known] = np.transpose(counts).clip(0, rows) / rows
        return Prevalence(classes, shares, intervals)

    def _misfits(self, sample: Matrix, rows: int) -> Matrix:
        """Each class's mean answer less the batch's, in units of the noise between the two."""
        known = self.usual > 0
        usual, stored = self.usual[known], self.probabilities[:, known]
        members = (self.y[:, None] == np.flatnonzero(known)) * self.weight[:, None]
        sizes = np.array([_worth(stored[w > 0], w[w > 0], self.groups[w > 0]) for w in members.T])
        likelihoods = Likelihoods(stored, members, self.groups, usual)
        of_held, of_batch = likelihoods(stored, self.groups), likelihoods(sample[:, known])
        shares = np.mean([*map(_rough_shares, of_batch)], axis=0)
        held, batch = (
            np.hstack([rescaled(one * shares) for one in both]) for both in (of_held, of_batch)
        )
        resembling = rescaled(of_held[1].T * (members @ usual))
        weights = rescaled((members * sizes).T + BORROWED_ROWS * resembling)
        means = weights @ held
        # Both the batch's rows of a class and the held-out ones stray from its true mean.
        variances = shares / len(batch) + shares**2 / (sizes + 1)
        noise = (held.T * (variances @ weights)) @ held - (means.T * variances) @ means
        noise += np.cov(means.T, aweights=shares, ddof=0) * (1 / len(batch) - 1 / rows)
        noise += np.eye(len(noise)) * (RIDGE * noise.diagonal().mean() + 1e-8 * variances.sum())
        gaps = means - batch.mean(axis=0)
        return np.asarray(solve_triangular(np.linalg.cholesky(noise), gaps.T, lower=True).T)


def _between(least: float, *arrays: Array) -> bool:
    return all(least <= values.min() and values.max() <= 1 for values in arrays)


def _worth(probabilities: Matrix, weight: Vector, groups: Indices) -> float:
    """The number of independent rows whose mean would be as certain as that of these."""
    if not len(weight):
        return 0
    rows = float(1 / (weight @ weight))
    names, group = np.unique(groups, return_inverse=True)
    residuals = probabilities - weight @ probabilities
    between = sum((np.bincount(group, weight * one) ** 2).sum() for one in residuals.T)
    spread = (weight @ residuals**2).sum() * (1 - 1 / len(names))
    return float(np.clip((spread + 1e-12) / (between + 1e-12 / len(names)), 1, max(rows, 1)))


def _rough_shares(likelihoods: Matrix) -> Vector:
    """By expectation-maximisation, with no class left out for good."""
    count = likelihoods.shape[1]
    shares = np.full(count, 1 / count)
    for _ in range(60):
        shares = shares * (1 / (likelihoods @ shares) @ likelihoods) / len(likelihoods)
        shares = 0.95 * shares + 0.05 / count
    return shares
