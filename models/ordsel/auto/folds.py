"""Which rows a search holds out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ordsel.core.arrays import Indices, Matrix
from ordsel.core.parallel import in_turn, stage
from ordsel.core.splits import FOLDS, HELD_OUT_ROWS, Split, Splitter, tested
from ordsel.core.training import Outline, Training
from ordsel.frozen import Block
from ordsel.methods.blend import Blending, Part

# A table with more rows than this for each second of the budget is split once, not into folds.
FOLD_ROWS_PER_SECOND = 100
BRIEF_SECONDS, BRIEF_FOLDS = 10, 3
# Of the progress bar.
ENCODING_SHARE = 0.05


@dataclass(frozen=True)
class SearchFolds:
    """A blend samples rows in `order`, and each split's training rows keep that order."""

    training: Training
    outline: Outline
    blending: type[Blending]
    order: Indices
    splits: list[Split]
    # The first so many tested rows are of new subjects. Any others are of known ones, or may
    # be copies of known rows.
    new_rows: int

    @classmethod
    def of(
        cls, training: Training, ordered: bool, blending: type[Blending], budget: float
    ) -> SearchFolds:
        order = training.splitter.sample_order()
        rows, size = len(order), 0
        if rows > np.clip(FOLD_ROWS_PER_SECOND * budget, 1000, HELD_OUT_ROWS):
            size = min(rows // FOLDS, HELD_OUT_ROWS, int(1000 * budget))
        count = BRIEF_FOLDS if budget < BRIEF_SECONDS else FOLDS
        new, known = training.splitter.runs(order, count, size), _for_known_rows(training.splitter)
        splits = new + (known.runs(order, count, size) if known else [])
        # Now, so that the candidates share them, wherever they run.
        with stage(0, ENCODING_SHARE if training.learnt else 0):
            in_turn(lambda split: bool(training.for_split(split)), splits)
        return cls(training, training.outline(ordered), blending, order, splits, len(tested(new)))

    @property
    def count(self) -> int:
        return len(self.splits)

    @cached_property
    def tested(self) -> Indices:
        return tested(self.splits)

    @property
    def tested_rows(self) -> Matrix:
        """Each as the member that answered it saw it."""
        return np.concatenate([self.training.for_split(one).X[one.test] for one in self.splits])

    @property
    def top(self) -> int:
        """The most rows that a member can learn from without seeing the last fold."""
        return len(self.splits[-1].train)

    @cached_property
    def must_refit(self) -> bool:
        """A fold's member is the blend's only if it learns the same rows, encoded alike."""
        same_rows = np.array_equal(self.splits[-1].train, self.order[: self.top])
        return not same_rows or self.training.learnt is not None

    @property
    def fits(self) -> int:
        """That a member needs."""
        return self.count + self.must_refit

    def answers(self, part: Part, split: Split) -> tuple[Block, Matrix]:
        """The member fitted without a fold, and its probabilities on that fold."""
        training = self.training.for_split(split)
        block = part.fit(training, split.train)
        probabilities = block(training.X[split.test])[:, 0]
        if not np.isfinite(probabilities).all():
            raise ValueError(f"{part.member.kind} overflows on this data. Leave scale on.")
        return block, probabilities


def _for_known_rows(splitter: Splitter) -> Splitter | None:
    """Subjects and copies that recur in a table will recur in requests, so the choice sees both."""
    groups, copies = splitter.groups, splitter.copies
    if groups is not None and copies is not None and np.array_equal(groups, copies):
        return Splitter(splitter.y, splitter.seed, splitter.weight)
    return splitter.for_known_subjects
