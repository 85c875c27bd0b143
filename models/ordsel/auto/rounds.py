"""Spend the budget in two rounds: a slow candidate is tried only if a quick one like it helps."""

from collections.abc import Sequence

from ordsel.auto.candidates import Candidate
from ordsel.auto.folds import SearchFolds
from ordsel.auto.trials import Trial, try_all
from ordsel.auto.weights import error_products, least_error
from ordsel.core.arrays import Vector
from ordsel.core.parallel import stage

# The share of the blend that earns a candidate its `sequels`.
PROMISING = 0.1
# On a sample a sequel is of no use, so it must be expected to need only this share of the budget.
LONGEST = 0.3
# Of the progress bar, for the first round.
FIRST_SHARE = 0.7


def in_rounds(
    candidates: Sequence[Candidate], folds: SearchFolds, budget: float, deadline: float
) -> tuple[list[Trial], bool]:
    """The trials to choose among, and whether time cut anything short."""
    with stage(0, FIRST_SHARE):
        trials, bound = try_all(candidates, folds, deadline, forced=1)
    with stage(FIRST_SHARE, 1):
        sequels, late = try_all(_earned(trials, folds, budget), folds, deadline)
    return trials + sequels, bound or late


def _earned(trials: list[Trial], folds: SearchFolds, budget: float) -> list[Candidate]:
    """The sequels of the trials that the blend relies on, the weightiest first."""
    shares = _shares(trials, folds)
    promising = (trials[i] for i in (-shares).argsort(kind="stable") if shares[i] >= PROMISING)
    sequels = {one.name: one for trial in promising for one in trial.candidate.sequels}
    size = folds.outline.n_features, len(folds.splits[-1].test), folds.top
    return [one for one in sequels.values() if folds.fits * one.guess(*size) <= LONGEST * budget]


def _shares(trials: list[Trial], folds: SearchFolds) -> Vector:
    rows = folds.training.splitter.subset(folds.tested)
    answers = [trial.probabilities for trial in trials]
    products = error_products(answers, rows.y, rows.weight, folds.outline.ordered)
    return least_error(products, len(rows.y))
