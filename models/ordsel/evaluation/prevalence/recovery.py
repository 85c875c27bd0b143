"""How well shifted shares are found among held-out rows, beside counting labels."""

from typing import Self

import numpy as np
from pydantic import BaseModel

from ordsel.core.splits import Splitter
from ordsel.evaluation.held_out import HeldOut
from ordsel.evaluation.prevalence.quantifier import Quantifier

BATCHES, BATCH_ROWS = 10, 500
# With fewer rows the trial would say little, and with more classes it would take long.
FEWEST_ROWS, MOST_CLASSES = 100, 30
MOST_ROWS = 4000


class Recovery(BaseModel):
    """An error is the part of a batch that would have to change class, averaged over batches."""

    batches: int
    rows: int
    error: float
    counting_error: float

    @classmethod
    def of(cls, held_out: HeldOut) -> Self | None:
        """Half of the rows stand for the held-out ones. Batches are drawn from the other half."""
        rows, count = held_out.probabilities.shape
        if rows < FEWEST_ROWS or count > MOST_CLASSES:
            return None
        halves = Splitter(held_out.y).share(0.5)
        rng = np.random.default_rng(0)
        known, others = (held_out.subset(rng.permutation(half)[:MOST_ROWS]) for half in halves)
        if (quantifier := Quantifier.fit(known, known.y, known.weight)) is None:
            return None
        weight = np.ones(len(others.y)) if others.weight is None else others.weight
        within_class = weight / np.bincount(others.y, weight)[others.y]
        errors = []
        for shares in rng.dirichlet(np.ones(count), BATCHES):
            chances = shares[others.y] * within_class
            batch = others.subset(rng.choice(len(chances), BATCH_ROWS, p=chances / chances.sum()))
            true, counted = (
                np.bincount(one, minlength=count) / BATCH_ROWS for one in (batch.y, batch.labels)
            )
            found = quantifier.estimate(np.arange(count), batch.probabilities, BATCH_ROWS)
            errors.append([np.abs(one - true).sum() / 2 for one in (found.prevalence, counted)])
        error, counting_error = np.mean(errors, axis=0)
        return cls(batches=BATCHES, rows=BATCH_ROWS, error=error, counting_error=counting_error)
