"""Whether a model that was just fitted is plainly worse than the one that it would replace.

Neither model's score on the new rows can be taken at its word: the new one has learnt them all,
and the old one may have. So those scores only raise a doubt, which cross-validation then settles.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import polars as pl

from ordsel.core.arrays import Indices, Matrix
from ordsel.core.decision import Costs, decide
from ordsel.core.metrics import Metric, default_metric
from ordsel.core.parallel import spread
from ordsel.core.splits import FOLDS, Splitter, tested
from ordsel.core.training import Training
from ordsel.evaluation.held_out import HeldOut, answer_fold
from ordsel.evaluation.leaderboard import Leaderboard
from ordsel.evaluation.skill import has_skill, is_contradicted
from ordsel.features.quantity import Quantity
from ordsel.features.target_encoding import encode_training
from ordsel.fitting import Outcome
from ordsel.methods.base import Method
from ordsel.model import FittedModel
from ordsel.tables.spelling import listing

# Every refit pays for a look at this many rows, and only a doubtful one for the larger sample.
LOOK_ROWS, SAMPLE_ROWS = 500, 4_000
# A plain gap is this many standard errors, plus this share of the lead over the baseline.
STANDARD_ERRORS, LEAD_SHARE = 3, 0.1
# With this accuracy on its own rows, a model may have learnt them by heart.
BY_HEART = 0.95
# A rule shows with this correlation after learning this share of a model's rows, or this many.
RULE_CORRELATION, RULE_SHARE, RULE_ROWS = 0.2, 1 / 8, 15
# A feature has moved if its spread has changed by this factor, or its centre by one spread.
SPREAD_FACTOR = 1.5


@dataclass(frozen=True)
class Incumbent:
    """The old model, with its method and the number of rows that it learnt from."""

    model: FittedModel
    method: Method
    rows: int


@dataclass(frozen=True)
class Refit:
    """The new model, which has the old one's features and classes, and what it learnt from."""

    model: FittedModel
    outcome: Outcome
    frame: pl.DataFrame
    splitter: Splitter

    @property
    def metric(self) -> Metric:
        search, has_costs = self.outcome.search, isinstance(self.model.rule, Costs)
        return search.metric if search else default_metric(self.model.target.ordered, has_costs)


def objection(old: Incumbent, new: Refit) -> str | None:
    """Why `new` should not replace `old`, if there is a plain reason.

    Raises `ValueError` if a doubt cannot be settled, since a method does not fit the sample.
    """
    order = new.splitter.sample_order()
    if not _Comparison(old, new, np.sort(order[:LOOK_ROWS])).is_doubtful():
        return None
    sample = _Comparison(old, new, np.sort(order[:SAMPLE_ROWS]))
    return sample.other_units() or sample.other_labels() or sample.worse_method()


@dataclass(frozen=True)
class _Comparison:
    old: Incumbent
    new: Refit
    rows: Indices

    def is_doubtful(self) -> bool:
        """Takes no fit."""
        if is_contradicted(self.old_answers) or self.other_units():
            return True
        if self.same_method:
            return False
        old, new = self.old_answers, self.new_answers
        by_heart = bool((new.labels == new.y).mean() > BY_HEART)
        return by_heart or self._is_worse(new, old) or self._is_worse(old, new)

    def other_units(self) -> str | None:
        """The old model does far better once the features that have moved are scaled back."""
        old, new = self.old.model.encoder, self.new.model.encoder
        X, moved = self.old_X.copy(), []
        for before, after, to, source in zip(
            old.columns, new.columns, old.spans, new.spans, strict=True
        ):
            if _has_moved(before, after):
                X[:, to.start] = self.new_X[:, source.start]
                moved.append(after.name)
        if not moved:
            return None
        as_given, scaled_back = self.old_answers, self._answers(self.old.model, X)
        if not self._is_worse(as_given, scaled_back):
            return None
        return (
            f"The values of {listing(moved)} seem to be in other units: scaled to their earlier "
            f"range, they give the live version {self._scores(scaled_back, as_given)} as they are."
        )

    def other_labels(self) -> str | None:
        """Labels that the old model did not foresee must follow a rule, and not its reverse."""
        old = self.old_answers
        if not is_contradicted(old):
            return None
        new, last = self.new_held_out, self.classes - 1
        if not has_skill(new) and self._old_had_a_rule():
            return (
                "Neither version predicts the new labels better than chance, though the live one "
                "had learnt a rule. Check that the labels belong to their rows."
            )
        mirrored = replace(old, probabilities=old.probabilities[:, ::-1], labels=last - old.labels)
        fits = old.ordered and has_skill(mirrored) and not is_contradicted(mirrored)
        if fits and self._is_worse(old, mirrored) and not self._is_worse(mirrored, new):
            return (
                "The labels seem to be reversed: with high and low swapped, they give the live "
                f"version {self._scores(mirrored, old)} as they are."
            )
        return None

    def worse_method(self) -> str | None:
        """The new model is behind the old one, and also behind a fresh fit of the old method."""
        if self.same_method:
            return None
        new, outcome = self.new_held_out, self.new.outcome
        if not self._is_worse(new, self.old_answers):
            return None
        if outcome.held_out is None:
            new = self._validated(self.new.model, outcome.method, self.new_rows, FOLDS)
        old = self._validated(self.old.model, self.old.method, self.old_rows, FOLDS)
        if not self._is_worse(new, old):
            return None
        return (
            "The new version is plainly worse: on held-out rows of the new data, the live "
            f"version's method has {self._scores(old, new)} for the new one."
        )

    @property
    def same_method(self) -> bool:
        same = self.old.method.model_dump() == self.new.outcome.method.model_dump()
        return same and self.old.model.encoder.monotone == self.new.model.encoder.monotone

    @cached_property
    def splitter(self) -> Splitter:
        return self.new.splitter.subset(self.rows)

    @cached_property
    def frame(self) -> pl.DataFrame:
        return self.new.frame[self.rows]

    @cached_property
    def old_X(self) -> Matrix:
        return self.old.model.encoder.from_frame(self.frame).X

    @cached_property
    def new_X(self) -> Matrix:
        return self.new.model.encoder.from_frame(self.frame).X

    @cached_property
    def classes(self) -> int:
        return len(self.new.model.target.classes)

    @cached_property
    def old_rows(self) -> Training:
        return self._encoded(self.old.model)

    @cached_property
    def new_rows(self) -> Training:
        return self._encoded(self.new.model)

    @cached_property
    def old_answers(self) -> HeldOut:
        return self._answers(self.old.model, self.old_X)

    @cached_property
    def new_answers(self) -> HeldOut:
        return self._answers(self.new.model, self.new_X)

    @cached_property
    def metric(self) -> Metric:
        """The fit's, unless it would flatter a model that always answers the commonest class."""
        labels, own = self.new_answers.labels, self.new.metric
        return "balanced_accuracy" if own != "cost" and (labels == labels[0]).all() else own

    @cached_property
    def new_held_out(self) -> HeldOut:
        """The fit's own if it has any, or else a rough one from two fits on half the rows."""
        if (own := self.new.outcome.held_out) is None:
            return self._validated(self.new.model, self.new.outcome.method, self.new_rows, 2)
        own = own.subset(np.flatnonzero(np.isin(own.rows, self.rows)))
        return replace(own, rows=np.searchsorted(self.rows, own.rows))

    def _encoded(self, model: FittedModel) -> Training:
        """For new fits, which must not see what the model has learnt from these rows' classes."""
        return encode_training(model.encoder, self.frame, self.splitter, model.target)[1]

    def _validated(self, model: FittedModel, method: Method, rows: Training, count: int) -> HeldOut:
        folds = self.splitter.folds(count, test_lone=False)
        tasks = [partial(answer_fold, _self_contained(method), rows, *fold) for fold in folds]
        return self._decided(model, tested(folds), np.concatenate(spread(tasks)))

    def _old_had_a_rule(self) -> bool:
        """Whether labels drawn from the old model's probabilities can be learnt.

        Its data may be gone, so only the model can say. Noise that it has learnt by heart looks
        like a rule from close by, so the rows learnt here are far fewer than its own.
        """
        cumulative = self.old_answers.probabilities.cumsum(axis=1)[:, :-1]
        draws = np.random.default_rng(self.splitter.seed).random((len(self.rows), 1))
        drawn = replace(self.old_rows, y=(cumulative < draws).sum(axis=1))
        learnt = max(RULE_SHARE * self.old.rows, RULE_ROWS) / len(self.rows)
        train, test = drawn.splitter.share(1 - min(learnt, 0.5))
        probabilities = answer_fold(_self_contained(self.old.method), drawn, train, test)
        answers = HeldOut.of(drawn.splitter, test, probabilities, "mode", False)
        return has_skill(answers, RULE_CORRELATION)

    def _answers(self, model: FittedModel, X: Matrix) -> HeldOut:
        probabilities = model.predict(X, ["probabilities"])["probabilities"]
        return self._decided(model, np.arange(len(X)), probabilities)

    def _decided(self, model: FittedModel, rows: Indices, probabilities: Matrix) -> HeldOut:
        """Each model decides by its own rule, and is scored with the new one's costs."""
        new = self.new.model
        answers = HeldOut.of(self.splitter, rows, probabilities, new.rule, new.target.ordered)
        return replace(answers, labels=decide(probabilities, model.rule))

    def _is_worse(self, one: HeldOut, other: HeldOut) -> bool:
        """Plainly so, on the rows that both have answered."""
        _, here, there = np.intersect1d(one.rows, other.rows, return_indices=True)
        if not len(here):
            return False
        one, other = one.subset(here), other.subset(there)
        shares = np.bincount(one.y, one.weight, self.classes)
        constant = np.tile(shares / shares.sum(), (len(one.y), 1))
        board = Leaderboard([one, other, one.answered(constant, self.new.model.rule)], self.metric)
        loss, better, baseline = board.losses
        gap = loss - better - LEAD_SHARE * max(baseline - better, 0)
        return gap > 0 and gap > STANDARD_ERRORS * board.standard_error(0, 1)

    def _scores(self, better: HeldOut, worse: HeldOut) -> str:
        metric = self.metric
        return f"{metric} {better.score(metric):.3g}, against {worse.score(metric):.3g}"


def _self_contained(method: Method) -> Method:
    """A DSEL of its own may be gone, so the sample supplies one."""
    return method.model_copy(update={"dsel": "out_of_fold"}) if method.dsel_dataset else method


def _has_moved(before: object, after: object) -> bool:
    if not (isinstance(before, Quantity) and isinstance(after, Quantity)) or after.type == "date":
        return False
    narrow, wide = sorted((before.spread, after.spread))
    return wide > SPREAD_FACTOR * narrow or abs(after.centre - before.centre) > narrow
