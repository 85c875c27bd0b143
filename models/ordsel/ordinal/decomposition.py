"""Fit one binary learner for each cut between neighbouring classes."""

import re
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import field, replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import clone
from sklearn.utils import get_tags

from ordsel.core.arrays import Matrix
from ordsel.core.parallel import spread
from ordsel.core.splits import Splitter
from ordsel.core.validation import any_table, as_matrix, monotone_of, with_copies
from ordsel.frozen import Block, Opaque, freeze, pool_of
from ordsel.frozen.freeze import form_of
from ordsel.frozen.inputs import Inputs, inside
from ordsel.frozen.opaque import ask
from ordsel.learners.constraints import constrained
from ordsel.learners.fitting import fit_learner
from ordsel.ordinal.binarizer import FHLabelBinarizer
from ordsel.ordinal.estimator import OrdinalClassifier
from ordsel.ordinal.rules import Cuts

# As scikit-learn names them, and as XGBoost, LightGBM and CatBoost do.
CONSTRAINTS = "monotonic_cst", "monotone_constraints"


class Decomposition(OrdinalClassifier):
    """Finite numeric rows go through the frozen learners.

    Whatever else the learner accepts (sparse rows, missing values, text) is passed on to it.
    In its `monotonic_cst`, 1 means toward higher classes.
    """

    estimator: Any = None
    n_jobs: Any = None
    verbose: Any = 0
    class_weight: Any = field(default=None, kw_only=True)
    monotone: Any = field(default=None, kw_only=True)
    model_: Cuts = field(init=False)

    @classmethod
    def build(cls, seed: int, **parameters: Any) -> Self:
        return cls(parameters.pop("learner").build(seed), **parameters)

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Self:
        """Fit the cuts between the classes that have rows."""
        if self.estimator is None:
            raise ValueError("estimator is None: pass a binary classifier to fit for each cut")
        X, splitter = self._rows(X, y, sample_weight, groups, time)
        present, ranks = np.unique(splitter.y, return_inverse=True)
        splitter = with_copies(replace(splitter, y=ranks), X, groups)
        self.label_binarizer_ = FHLabelBinarizer().fit(None, self.class_order_[present])

        learners = self._learners(len(present) - 1)
        tasks = [
            partial(_fit_cut, learner, *self._cut_rows(cut, X, splitter))
            for cut, learner in enumerate(learners)
        ]
        fitted = spread(tasks, self.n_jobs, self.verbose)
        self.estimators_ = [learner for learner, _ in fitted]
        blocks = [block for _, block in fitted]
        self._frozen = not any(isinstance(part, Opaque) for b in blocks for part in b.parts())
        self.model_ = self._rule(
            X,
            splitter,
            n_features=self.n_features_in_,
            n_classes=len(self.classes_),
            present=present,
            cuts=pool_of(blocks),
        )
        return self

    def predictor_for(self, inputs: Inputs) -> Cuts:
        inputs = inputs.seen_in(self._sketch.table)
        with inside("estimator", self.estimator):
            cuts = pool_of([form_of(learner, inputs) for learner in self.estimators_])
        return self.model_.but(cuts=cuts)

    @abstractmethod
    def _rule(self, X: Any, splitter: Splitter, **fields: Any) -> Cuts:
        """The fitted model. The splitter numbers only the classes that have rows."""

    def _cut_rows(self, cut: int, X: Any, splitter: Splitter) -> tuple[Any, Splitter]:
        """What a cut learns from. Its lower group is the positive one."""
        return X, replace(splitter, y=(splitter.y <= cut).astype(np.int64))

    def _learners(self, cuts: int) -> list[Any]:
        params = [{}] * cuts if self.params_fit is None else self.params_fit
        if len(params) != cuts:
            raise ValueError(f"params_fit has {len(params)} entries, but there are {cuts} cuts")
        learners = (clone(self.estimator).set_params(**entry) for entry in params)
        directions = self._directions()
        return [_toward_higher(constrained(learner, directions)) for learner in learners]

    def _directions(self) -> list[int]:
        return monotone_of(self)

    def _table(self, X: Any, reset: bool) -> Any:
        return any_table(self, X, reset, accept_sparse="csr")

    def _output(self, X: Any, name: str) -> Matrix:
        matrix = X if self._is_ready(X) else _numbers(X := self._table(X, reset=False))
        if matrix is not None and self._frozen:
            return self.model_.predict(matrix, (name,))[name]
        cuts = np.stack([ask(learner, X) for learner in self.estimators_], axis=1)
        return self.model_.complete(self.model_.combine(as_matrix(cuts)), (name,))[name]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        learner = get_tags(self.estimator).input_tags if self.estimator is not None else None
        tags.input_tags.sparse = learner is None or learner.sparse
        tags.input_tags.allow_nan = learner is not None and learner.allow_nan
        return tags


def _toward_higher(learner: Any) -> Any:
    """A learner's constraints are about its positive group, which in a cut is the lower one."""
    opposite = {
        name: _opposite(signs)
        for name, signs in learner.get_params().items()
        if name.endswith(CONSTRAINTS) and signs is not None
    }
    # A clone, since `params_fit` may have put the caller's own objects into the learner.
    return clone(learner).set_params(**opposite)


def _opposite(signs: Any) -> Any:
    if isinstance(signs, Mapping):
        return {feature: -sign for feature, sign in signs.items()}
    if isinstance(signs, str):  # "(1,0,-1)" or "debt:1"
        return re.sub(r"(?<![\w+-])[+-]?1(?=\s*(,|\)|$))", lambda one: str(-int(one[0])), signs)
    negated = np.negative(signs).tolist()
    return tuple(negated) if isinstance(signs, tuple) else negated


def _numbers(X: Any) -> Matrix | None:
    """X as a matrix, if it holds finite numbers alone."""
    if issparse(X) or (values := np.asarray(X)).dtype.kind not in "biuf":
        return None
    return as_matrix(values) if np.isfinite(values).all() else None


def _fit_cut(learner: Any, X: Any, splitter: Splitter) -> tuple[Any, Block]:
    fitted, matrix = fit_learner(learner, X, splitter), _numbers(X)
    if matrix is None:
        return fitted, Opaque(learner=fitted, n_features=X.shape[1])
    return fitted, freeze(fitted, matrix, X)
