"""Fit the candidates within a deadline.

A running fit cannot be stopped, so none starts unless it is expected to end in time. Each candidate
climbs a ladder of sample sizes, and the time of one rung predicts the next. Every rung is a usable
member, since the rows that it is tested on come last in the order that a blend samples from.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np

from models.arrays import Indices, Matrix
from models.blend import interleaved
from models.frozen import Block
from models.held_out import FOLDS, HELD_OUT_ROWS, outline_of
from models.learners.fitting import weights_of
from models.methods.blend import Blending, Part
from models.parallel import spread
from models.progress import stage
from models.search.candidates import Candidate
from models.search.weights import error_products, least_error
from models.training import Outline, Training

FIRST_RUNG, RUNG_RATIO = 150, 4
CAUTION = 1.25
# A table with more rows than this for each second of the budget is split once, not into folds.
FOLD_ROWS_PER_SECOND = 100
# From this many rows on, only the best few and those that help the blend climb further.
PRUNE_ROWS, PRUNE_KEEP = 5000, 2
# The share of the time that the ladder may take when the other folds are still to come.
LADDER_SHARE = 0.4


@dataclass(frozen=True)
class Layout:
    """The folds are runs of `order`, between `edges`. The last one ends where the rows do."""

    training: Training
    outline: Outline
    blending: type[Blending]
    order: Indices
    edges: list[int]

    @classmethod
    def of(
        cls, training: Training, ordered: bool, blending: type[Blending], budget: float, brief: bool
    ) -> "Layout":
        order = interleaved(training)
        rows = len(order)
        if rows <= np.clip(FOLD_ROWS_PER_SECOND * budget, 1000, HELD_OUT_ROWS):
            folds = min(3 if brief else FOLDS, rows)
            edges = [rows * fold // folds for fold in range(folds + 1)]
        else:
            edges = [rows - min(rows // FOLDS, HELD_OUT_ROWS, int(1000 * budget)), rows]
        return cls(training, outline_of(training, ordered), blending, order, edges)

    @property
    def folds(self) -> int:
        return len(self.edges) - 1

    @property
    def tested(self) -> Indices:
        return self.order[self.edges[0] :]

    @property
    def top(self) -> int:
        """The most rows that a member can learn from without seeing the last fold."""
        return self.edges[-2]

    def answers(self, part: Part, begin: int, end: int) -> tuple[Block, Matrix]:
        """The member fitted without a fold, and its probabilities on that fold."""
        block = part.fit(self.training, np.delete(self.order, slice(begin, end)))
        said = block(self.training.X[self.order[begin:end]])[:, 0]
        if not np.isfinite(said).all():
            raise ValueError(f"{part.member.kind} overflows on this data. Leave scale on.")
        return block, said


@dataclass(frozen=True)
class Trial:
    """`block` is what `part` gives in a blend. `said` is about held-out rows."""

    candidate: Candidate
    part: Part
    rows: int
    seconds: float
    block: Block
    said: Matrix


@dataclass(frozen=True)
class Step:
    """A task's result: a new trial if it made one, and whether time held it back."""

    trial: Trial | None = None
    cut_short: bool = False


def try_all(
    candidates: Sequence[Candidate], layout: Layout, deadline: float
) -> tuple[list[Trial], bool]:
    """The candidates that could be tested on every fold, and whether time cut anything short.

    Deadlines are wall-clock times, which a worker on another machine can read too.
    """
    now, share = time.time(), LADDER_SHARE if layout.folds > 1 else 0.9
    with stage(0, share):
        until = now + (deadline - now) * (share if layout.folds > 1 else 1)
        ladders, bound = _climb(candidates, layout, until)
    ranked = [ladders[c] for c in _ranked(ladders, layout)[0]]
    # The first candidate is the answer of last resort, so it is completed whatever the time.
    ranked.sort(key=lambda ladder: ladder[0].candidate is not candidates[0])
    with stage(share, 1):
        tasks = [partial(_complete, one, layout, deadline, one is ranked[0]) for one in ranked]
        steps = spread(tasks)
    done = {step.trial.candidate.name: step.trial for step in steps if step.trial}
    trials = [done[candidate.name] for candidate in candidates if candidate.name in done]
    return trials, bound or any(step.cut_short for step in steps)


def _climb(
    candidates: Sequence[Candidate], layout: Layout, deadline: float
) -> tuple[dict[str, list[Trial]], bool]:
    sizes = [layout.top]
    while sizes[0] // RUNG_RATIO >= max(FIRST_RUNG, 3 * len(layout.outline.class_counts)):
        sizes.insert(0, sizes[0] // RUNG_RATIO)
    ladders: dict[str, list[Trial]] = {}
    climbing, bound = list(candidates), False
    for rung, size in enumerate(sizes):
        lasts = [ladders[c.name][-1] if c.name in ladders else None for c in climbing]
        tasks = [
            partial(_attempt, c, last, size, layout, deadline, not rung and c is candidates[0])
            for c, last in zip(climbing, lasts, strict=True)
        ]
        with stage(rung / len(sizes), (rung + 1) / len(sizes)):
            steps = spread(tasks)
        bound = bound or any(step.cut_short for step in steps)
        risen = {step.trial.candidate.name: step.trial for step in steps if step.trial}
        for name, trial in risen.items():
            ladders.setdefault(name, []).append(trial)
        ranked, useful = _ranked(ladders, layout)
        kept = [name for name in ranked if size < PRUNE_ROWS or name in useful]
        climbing = [risen[name].candidate for name in kept if name in risen]
    return ladders, bound


def _ranked(ladders: dict[str, list[Trial]], layout: Layout) -> tuple[list[str], set[str]]:
    """The candidates from best to worst on the last fold, and those worth more rows."""
    names, rows, training = list(ladders), layout.order[layout.top :], layout.training
    said = [ladders[name][-1].said for name in names]
    weight = weights_of(training.weight, rows)
    products = error_products(said, training.y[rows], weight, layout.outline.ordered)
    ranked = [names[i] for i in np.argsort(products.diagonal(), kind="stable")]
    shares = least_error(products, len(rows))
    return ranked, {*ranked[:PRUNE_KEEP], *(names[i] for i in np.flatnonzero(shares > 0.05))}


def _attempt(
    candidate: Candidate,
    last: Trial | None,
    size: int,
    layout: Layout,
    deadline: float,
    forced: bool,
) -> Step:
    """Fit and test on the last fold at this size, or at the largest that there is time for."""
    size = wanted = min(size, candidate.max_rows)
    start = time.time()
    left = max(deadline - start, 0) / CAUTION
    if last is None:
        cells = (size + (len(layout.order) - layout.top) / 10) * layout.outline.n_features
        if not forced and candidate.overhead + candidate.per_cell * cells > left:
            return Step(cut_short=True)
    elif size == last.rows:
        return Step()
    else:
        size = min(size, int(last.rows * (left / last.seconds) ** (1 / candidate.growth)))
        if size < min(wanted, 1.5 * last.rows):
            return Step(cut_short=True)
    try:
        part = layout.blending.part(member=candidate.member, rows=size).resolve(layout.outline)
        block, said = layout.answers(part, *layout.edges[-2:])
    except ValueError:
        # Such as kNN with weights, or a method that needs more classes than the sample has.
        if forced:
            raise
        return Step()
    seconds = max(time.time() - start, 1e-3)
    return Step(Trial(candidate, part, size, seconds, block, said), size < wanted)


def _complete(ladder: list[Trial], layout: Layout, deadline: float, forced: bool) -> Step:
    """Test the highest affordable rung on the other folds, then refit it on all rows."""

    def affordable(seconds: float) -> bool:
        return seconds == 0 or time.time() + seconds <= deadline

    rungs = [trial for trial in ladder if affordable(trial.seconds * (layout.folds - 1))]
    if not rungs and not forced:
        return Step(cut_short=True)
    trial = rungs[-1] if rungs else ladder[0]
    part, block, said = trial.part, trial.block, []
    gain = len(layout.order) / layout.top
    refit = (
        trial.rows == layout.top and gain > 1.1 and gain * layout.top <= trial.candidate.max_rows
    )
    try:
        for begin, end in pairwise(layout.edges[:-1]):
            if not forced and not affordable(trial.seconds):
                return Step(cut_short=True)
            said.append(layout.answers(part, begin, end)[1])
        late = refit and not affordable(CAUTION * trial.seconds * gain**trial.candidate.growth)
        if refit and not late:
            part = layout.blending.part(member=trial.candidate.member).resolve(layout.outline)
            block = part.fit(layout.training, layout.order)
    except ValueError:
        if forced:
            raise
        return Step()
    done = replace(trial, part=part, block=block, said=np.concatenate([*said, trial.said]))
    return Step(done, late or trial is not ladder[-1])
