"""What the dynamic-selection estimators share."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from models.arrays import Array, Matrix
from models.frozen import Block
from models.learners.catalogue import default_pool
from models.ordinal.order import positions_in
from models.selection.dsel import Dsel
from models.selection.given import freeze_pool, is_fitted, members_of
from models.selection.pools import Recipe, opinions, out_of_fold
from models.selection.rules import Rule
from models.selection.selector import Measure, Selector
from models.training import Outline, Refusal, Training
from models.validation import as_matrix, query_matrix


def check_region(dsel_rows: int, **sizes: int | None) -> None:
    for name, size in sizes.items():
        if size is not None and size > dsel_rows:
            raise Refusal(
                f"{name} is {size}, but the selection set (DSEL) has only {dsel_rows} sample(s). "
                f"Lower {name}, or give it more rows."
            )


@dataclass(eq=False, repr=False)
class DynamicSelection(ClassifierMixin, BaseEstimator):
    """Given a fitted pool, `fit` takes the selection set (DSEL).

    Given unfitted classifiers or none, it fits them or the default pool on all rows, and takes
    their out-of-fold predictions for the DSEL.

    - `k`: the size of the region of competence.
    - `DFP`: frienemy pruning, over the `safe_k` nearest rows (default `k`).
    - `with_IH`: the `safe_k` nearest rows answer when their hardness is below `IH_rate`.
    """

    pool_classifiers: Any = None
    k: int = 7
    DFP: bool = False
    with_IH: bool = False
    safe_k: int | None = None
    IH_rate: float = 0.3

    @abstractmethod
    def _measure(self, dsel: Dsel) -> Measure: ...

    @abstractmethod
    def _rule(self, seed: int) -> Rule: ...

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y)
        check_classification_targets(y)
        X = as_matrix(X).copy()
        check_region(len(X), k=self.k, safe_k=self.safe_k)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        if self.pool_classifiers is not None and is_fitted(self.pool_classifiers):
            pool, self.classes_ = freeze_pool(self.pool_classifiers, X, y)
            positions = positions_in(self.classes_, y)
            dsel = Dsel.of(X, positions, np.arange(len(X)), opinions(pool, X))
        else:
            self.classes_, positions = np.unique(y, return_inverse=True)
            training = Training(X, positions, len(self.classes_), seed=seed)
            pool, dsel = out_of_fold(self._recipes(training), training)
        self.n_classifiers_ = pool.shape.members
        self.model_ = self.assemble(pool, dsel, seed)
        return self

    def assemble(self, pool: Block, dsel: Dsel, seed: int) -> Selector:
        """This method over a frozen pool and its DSEL."""
        check_region(len(dsel), k=self.k, safe_k=self.safe_k)
        return Selector(
            n_features=pool.shape.features,
            n_classes=pool.shape.width,
            pool=pool,
            dsel=dsel,
            measure=self._measure(dsel),
            rule=self._rule(seed),
            k=self.k,
            safe_k=self.k if self.safe_k is None else self.safe_k,
            prune=self.DFP,
            hardness=self.IH_rate if self.with_IH else 0,
        )

    def predict_proba(self, X: Any) -> Matrix:
        """Rows x `classes_`."""
        X = query_matrix(self, X)
        return self.model_.predict(X)["probabilities"]

    def predict(self, X: Any) -> Array:
        """The most probable class of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def estimate_competence(self, query: Any, predictions: Any = None) -> Matrix:
        """Rows x members, before pruning. `predictions` are the members' labels, if known."""
        X = query_matrix(self, query)
        asked = self.model_.query(X)
        if predictions is not None:
            labels = np.atleast_2d(predictions)
            if labels.shape != (len(X), self.n_classifiers_):
                raise ValueError("predictions needs one label for each row and member")
            positions = positions_in(self.classes_, labels.ravel())
            asked.labels = positions.reshape(labels.shape).astype(np.int16)
        return self.model_.measure(asked)

    def _recipes(self, training: Training) -> list[Recipe]:
        if self.pool_classifiers is not None:
            return [Recipe(member) for member in members_of(self.pool_classifiers)]
        outline = Outline(tuple(np.bincount(training.y).tolist()), training.X.shape[1])
        learners = (spec.resolve(outline).build(training.seed) for spec in default_pool(outline))
        return [Recipe(make_pipeline(StandardScaler(), learner)) for learner in learners]

    def __sklearn_clone__(self) -> Self:
        """Shares the pool, which `clone` would otherwise reset. Fitting never changes it."""
        return type(self)(**self.get_params(deep=False))
