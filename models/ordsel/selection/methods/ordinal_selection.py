"""Dynamic selection for ordered classes: a near miss costs a member less than a far one."""

from collections.abc import Callable, Collection
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field
from scipy.sparse import issparse
from sklearn.base import clone
from sklearn.preprocessing import StandardScaler

from ordsel.core.arrays import IndexMatrix, Indices, Matrix, Vector, subset_of
from ordsel.core.schemas import Share
from ordsel.core.splits import Splitter
from ordsel.core.training import Outline, Training
from ordsel.core.validation import dense, with_copies
from ordsel.frozen import Block, Chain
from ordsel.frozen.layers import from_scaler
from ordsel.frozen.ordinal import cumulative
from ordsel.frozen.predictor import Answer, Predictor, PredictorBlock
from ordsel.kernels import kernel
from ordsel.learners.base import Learner
from ordsel.learners.catalogue import default_boosting, default_extra_trees, default_svm
from ordsel.learners.fitting import fit_arguments, last_step
from ordsel.learners.out_of_fold import with_every_class
from ordsel.ordinal.classes import positions_in
from ordsel.ordinal.estimator import OrdinalClassifier
from ordsel.ordinal.frank_hall import FrankAndHallMonotoneClassifier
from ordsel.ordinal.linear import ProportionalOdds
from ordsel.ordinal.regression import ThresholdRegression
from ordsel.selection import Dsel, SelectionMode
from ordsel.selection.dynamic import check_region
from ordsel.selection.frames import Rows
from ordsel.selection.own_pool import FittedMember, OwnPool, learnt_from
from ordsel.selection.pool_owner import PoolOwner
from ordsel.selection.pools import Member
from ordsel.selection.query import Query
from ordsel.selection.rules import Top
from ordsel.selection.search import Metric, Space
from ordsel.selection.selector import Measure, Selector

DEFAULT_K = 100


@kernel
def _competences(region: IndexMatrix, losses: Matrix, weights: Vector) -> Matrix:
    """1 - each member's weighted mean loss over the region."""
    out = np.zeros((len(region), losses.shape[1]))
    for row in range(len(region)):
        total = 0.0
        for j in range(region.shape[1]):
            neighbour = np.uint64(region[row, j])
            total += weights[neighbour]
            for member in range(losses.shape[1]):
                out[row, member] += weights[neighbour] * losses[neighbour, member]
        for member in range(losses.shape[1]):
            out[row, member] = 1 - out[row, member] / total if total > 0 else 0.0
    return out


class RankedProbability(Measure):
    """The loss is the ranked probability score: the mean over the cuts of the squared difference
    between the cumulative probability and the truth, 0 or 1."""

    form = "ranked_probability"

    losses: Matrix  # DSEL rows x members
    weights: Vector

    @classmethod
    def of(cls, dsel: Dsel, weights: Vector | None) -> RankedProbability:
        below = dsel.probabilities.cumsum(axis=2)[:, :, :-1]
        below -= dsel.classes[:, None, None] <= np.arange(below.shape[2])
        weights = np.ones(len(dsel)) if weights is None else weights
        return cls(losses=(below**2).mean(axis=2).clip(0, 1), weights=weights)

    def is_sound(self) -> bool:
        return all(np.isfinite(a).all() and (a >= 0).all() for a in (self.losses, self.weights))

    def suits(self, dsel: Dsel, k: int) -> bool:
        return self.losses.shape == dsel.codes.shape and len(self.weights) == len(dsel)

    def __call__(self, query: Query) -> Matrix:
        return _competences(query.region, self.losses, self.weights)


class OrdinalSelector(Selector):
    form = "ordinal_selector"

    @property
    def outputs(self) -> tuple[str, ...]:
        return *super().outputs, "cumulative"

    def respond(self, query: Query, outputs: Collection[str]) -> Answer:
        if "cumulative" not in outputs:
            return super().respond(query, outputs)
        answer = super().respond(query, {*outputs, "probabilities"} - {"cumulative"})
        answer["cumulative"] = cumulative(answer["probabilities"])
        return {name: answer[name] for name in outputs}


@dataclass(frozen=True)
class OrdinalMember:
    """Fits a whole ordinal method on some of the rows."""

    fit: Callable[[Training], Predictor]

    def __call__(self, training: Training, rows: Indices) -> Block:
        # With fewer classes the member would have other cuts here.
        rows, fold = with_every_class(training.splitter, rows)
        sample = replace(training.subset(rows), y=fold.y, dsel=None)
        return PredictorBlock(predictor=self.fit(sample))


def default_members(outline: Outline) -> list[tuple[type[OrdinalClassifier], dict[str, Learner]]]:
    """Each member of the default pool, with its `learner` if it takes one."""
    return [
        (ProportionalOdds, {}),
        (FrankAndHallMonotoneClassifier, {"learner": default_extra_trees()}),
        (FrankAndHallMonotoneClassifier, {"learner": default_boosting()}),
        (ThresholdRegression, {"learner": default_svm(outline) or default_boosting()}),
    ]


class OrdinalSelection(PoolOwner, OrdinalClassifier, kind="ordinal_selection"):
    """Averages the ordinal members whose ranked probability score is best near the row.

    - `pool_classifiers`: unfitted classifiers, ordinal or not, or none for the default pool: they
      are judged out of fold. Given fitted ordinal classifiers, `fit` takes the selection set.
    - `pct_classifiers`: the share of the pool that answers, rounded down, and at least one member.
    - `mode`: "selection" (they count equally), "hybrid" (by competence) or "weighting" (all do).
    """

    accept_sparse = "csr"

    k: Annotated[
        int | None, Field(ge=1, description=f"The size of the region. Default: up to {DEFAULT_K}.")
    ] = None
    pct_classifiers: Annotated[Share, Field(description="The share of the pool that answers.")] = (
        0.5
    )
    mode: SelectionMode = "hybrid"
    knn_metric: Metric = "euclidean"
    class_order: Any = None
    class_weight: Any = None
    random_state: Any = 0

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Self:
        X, splitter = self._rows(X, y, sample_weight, groups, time)
        rows = self._read(dense(X) if issparse(X) else X)
        if self._is_prefit():
            members = [self._ordinal(member, rows) for member in self.pool_classifiers]
            pool, dsel = self._judge(OwnPool.joined(members), rows, splitter.y)
        else:
            splitter = with_copies(replace(splitter, seed=self.random_state), rows.table, groups)
            pool, dsel = self._fit_pool(rows, splitter)
        self.model_ = self.assemble(pool, dsel, subset_of(splitter.weight, dsel.rows))
        return self

    def assemble(self, pool: Block, dsel: Dsel, weights: Vector | None) -> OrdinalSelector:
        """Votes are soft: counting labels would lose the distance between classes."""
        check_region(len(dsel), k=self.k)
        k = self.k or min(DEFAULT_K, len(dsel))
        return OrdinalSelector.over(
            pool,
            dsel=dsel,
            measure=RankedProbability.of(dsel, weights),
            rule=Top(share=self.pct_classifiers),
            k=k,
            safe_k=k,
            prune=False,
            hardness=0,
            mode=self.mode,
            voting="soft",
            space=Space.of(dsel.points.points, self.knn_metric, False),
        )

    def estimate_competence(self, query: Any) -> Matrix:
        """Rows x members: 1 - the ranked probability score in the region."""
        return self._output(query, "competences")

    def explain(self, X: Any) -> Answer:
        """`cumulative` (rows x `class_order_`), `competences` and `selected` (rows x members)."""
        return self._answer(X, "cumulative", "competences", "selected")

    def _output(self, X: Any, name: str) -> Matrix:
        return super()._output(X, name) if issparse(X) else self._answer(X, name)[name]

    def _ordinal(self, fitted: Any, rows: Rows) -> OwnPool:
        """A fitted ordinal classifier, or a pipeline that ends in one, as a member."""
        if not np.array_equal(getattr(last_step(fitted), "class_order_", []), self.class_order_):
            raise ValueError(
                "The members of a fitted pool must all be fitted ordinal classifiers with the "
                f"class order {self.class_order_.tolist()}. Pass class_order to them and to this."
            )
        if not getattr(last_step(fitted), "normalize", True):
            fitted = deepcopy(fitted)
            last_step(fitted).normalize = True
        member = FittedMember(fitted, positions_in(self.class_order_, fitted.classes_))
        if rows.encoded or not isinstance(fitted, OrdinalClassifier):
            return OwnPool.of(member, member.freeze(rows, len(self.classes_)))
        return OwnPool.of(member, PredictorBlock(predictor=fitted.model_))

    def _fit_member(self, learner: Any, rows: Rows, splitter: Splitter, train: Indices) -> OwnPool:
        if not isinstance(last_step(learner), OrdinalClassifier):
            return super()._fit_member(learner, rows, splitter, train)
        train, fold = with_every_class(splitter, train)
        rows = rows.subset(train)
        fitted = _fit_copy(learner, self.class_order_, learnt_from(learner, rows), fold)
        return self._ordinal(fitted, rows)

    def _default_members(self, training: Training) -> dict[str, Member]:
        outline, members = training.outline(), {}
        for estimator, specs in default_members(outline):
            learners = {name: spec.resolve(outline) for name, spec in specs.items()}
            kind = " on ".join([str(estimator.kind), *(spec.kind for spec in specs.values())])
            members[kind] = OrdinalMember(
                partial(_model, estimator.build(training.seed, **learners))
            )
        return {kind: partial(_scaled, member) for kind, member in members.items()}


def _fit_copy(member: Any, order: Any, X: Any, splitter: Splitter) -> Any:
    copy = clone(member)
    last = last_step(copy)
    if last.class_order is not None and not np.array_equal(last.class_order, order):
        raise ValueError(f"A member's class_order differs from the pool's, {order.tolist()}")
    last.set_params(class_order=order)
    return copy.fit(X, order[splitter.y], **fit_arguments(copy, splitter))


def _model(member: OrdinalClassifier, training: Training) -> Predictor:
    fitted = _fit_copy(member, np.arange(training.n_classes), training.X, training.splitter)
    model: Predictor = fitted.model_
    return model


def _scaled(member: Member, training: Training, rows: Indices) -> Block:
    scaling = from_scaler(StandardScaler().fit(training.X[rows]))
    return Chain(steps=[scaling, member(replace(training, X=scaling(training.X)[:, 0]), rows)])
