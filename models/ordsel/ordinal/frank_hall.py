"""The three Frank-Hall classifiers. K classes give K - 1 cuts; L[i] is P(class <= i).

Parameters that they share:

- `estimator`: the binary learner. One with only `predict` gives L as 0 or 1.
- `n_jobs`, `verbose`: joblib's, for fitting the cuts.
- `params_fit`: one dict of learner parameters for each cut.
- `class_order`: the labels from low to high. Numbers order themselves.
- `class_weight`: "balanced", or a weight for each label.
- `monotone`: 1 or -1 for the columns that may move a row only up, or only down.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from ordsel.core.arrays import Indices, Matrix, Vector, subset_of
from ordsel.core.splits import Splitter
from ordsel.frozen.opaque import ask
from ordsel.learners.fitting import fit_rows
from ordsel.learners.out_of_fold import inner_folds, out_of_fold
from ordsel.ordinal.decomposition import Decomposition
from ordsel.ordinal.qtree import MEASURES, MeasureName, QTree
from ordsel.ordinal.rules import Cuts, MonotoneCuts, PathCuts, TreeCuts, adjacent_sides


class FrankAndHallClassifier(Decomposition, kind="frank_hall"):
    """One binary learner per cut; a class scores the product of its two neighbouring cuts.

    Frank and Hall (2001): class i scores (1 - L[i-1]) * L[i].

    The scores need not sum to 1; `predict_proba` rescales them only with `normalize`.
    """

    params_fit: Any = None
    class_order: Any = None
    normalize: Any = False

    def _directions(self) -> list[int]:
        if any(directions := super()._directions()):
            raise ValueError(
                "FrankAndHallClassifier cannot keep monotone constraints, since it rescales its "
                "scores. FrankAndHallMonotoneClassifier and the other decompositions can."
            )
        return directions

    def _output(self, X: Any, name: str) -> Matrix:
        raw = name == "probabilities" and not self.normalize
        return super()._output(X, "scores" if raw else name)

    def _rule(self, X: Any, splitter: Splitter, **fields: Any) -> Cuts:
        return PathCuts(**fields, sides=adjacent_sides(len(fields["present"])))


class FrankAndHallMonotoneClassifier(Decomposition, kind="frank_hall_monotone"):
    """Frank-Hall with the cuts repaired into a cumulative distribution.

    The repair is that of Destercke and Yang (2014).
    """

    params_fit: Any = None
    class_order: Any = None

    def _rule(self, X: Any, splitter: Splitter, **fields: Any) -> Cuts:
        return MonotoneCuts(**fields)


class FrankAndHallTreeClassifier(Decomposition, kind="frank_hall_tree"):
    """Frank-Hall with the cuts in a tree, the best quantifier at the root.

    Da San Martino, Gao and Sebastiani (2016): the cuts form `tree_`, best quantifier first.

    `performance_measure` compares the true share of a cut's lower group with the mean of L:
    "binary_kld", "l1", "l2", or a function of those two numbers. Lower is better. L is taken out
    of fold, since on their own training rows most learners match the share exactly.
    """

    performance_measure: MeasureName | Callable[[float, float], float] = "binary_kld"
    params_fit: Any = None
    class_order: Any = None

    def _rule(self, X: Any, splitter: Splitter, **fields: Any) -> Cuts:
        measure, cuts = self._measure(), len(self.estimators_)
        fits = [
            partial(fit_rows, learner, *self._cut_rows(cut, X, splitter))
            for cut, learner in enumerate(self._learners(cuts))
        ]
        folds, joblib = inner_folds(splitter), {"n_jobs": self.n_jobs, "verbose": self.verbose}
        rows, held_out, _ = out_of_fold(fits, partial(_lower_share, X), folds, None, **joblib)
        # With times the earliest rows are not tested, so they are no part of the true share.
        tested, weight = splitter.subset(np.sort(rows)), subset_of(splitter.weight, rows)
        true = [np.average(tested.y <= cut, weights=tested.weight) for cut in range(cuts)]
        ratings = [
            measure(true[cut], np.average(L, weights=weight), len(L))
            for cut, L in enumerate(held_out)
        ]
        self.tree_ = QTree.grow(ratings)
        return TreeCuts(**fields, sides=self.tree_.sides(cuts + 1), ratings=ratings)

    def _measure(self) -> Callable[..., float]:
        measure = self.performance_measure
        if callable(measure):
            return lambda true, estimated, _: float(measure(true, estimated))
        return MEASURES[measure]


def _lower_share(X: Any, fitted: Any, rows: Indices) -> Vector:
    return np.asarray(ask(fitted, _safe_indexing(X, rows)) @ (fitted.classes_ == 1))
