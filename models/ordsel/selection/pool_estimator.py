"""What every estimator over a pool shares."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, validate_data

from ordsel.core.arrays import Matrix
from ordsel.core.sketch import Sketch
from ordsel.core.splits import Splitter
from ordsel.core.training import Training
from ordsel.core.validation import splitter_of, with_copies
from ordsel.frozen import Block
from ordsel.learners.catalogue import default_pool
from ordsel.learners.estimator import Classifier
from ordsel.ordinal.classes import positions_in
from ordsel.reasons.typical import Typical
from ordsel.selection.dsel import Dsel
from ordsel.selection.pool_owner import PoolOwner
from ordsel.selection.pools import LearnerMember
from ordsel.selection.prefit_pool import freeze_pool


class PoolEstimator(PoolOwner):
    """Given a fitted pool, `fit` takes the selection set (DSEL).

    Given unfitted classifiers or none, it fits them or the default pool on all rows, and takes
    their out-of-fold predictions for the DSEL.
    """

    @abstractmethod
    def assemble(self, pool: Block, dsel: Dsel, splitter: Splitter) -> Any:
        """This method over a frozen pool and its DSEL, as a `Predictor`."""

    def check_dsel(self, rows: int) -> None:
        """Refuse a DSEL that is too small for this method."""

    def fit(self, X: Any, y: Any, groups: Any = None, time: Any = None) -> Self:
        """Every split inside keeps each of the `groups` on one side, and tests rows of a later
        `time` than it learns from.

        Given neither, a row's copies are its group; `groups=False` says that rows are independent.
        """
        y, given = validate_data(self, y=y), y
        table = self._table(X, reset=True)
        check_consistent_length(table, y)
        check_classification_targets(y)
        self._sketch = Sketch.of(X, table, given)
        self._check_parameters()
        self.check_dsel(len(y))
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        rows, own, self.classes_ = self._read(table), None, np.unique(y)
        if self._is_prefit():
            own, self.classes_ = freeze_pool(self.pool_classifiers, rows, y)
        elif len(y) == 1:
            raise ValueError("1 sample cannot both fit a pool and judge it. Give more rows.")
        splitter = splitter_of(positions_in(self.classes_, y), None, groups, time)
        splitter = with_copies(replace(splitter, seed=seed), rows.table, groups)
        pool, dsel = self._judge(own, rows, splitter.y) if own else self._fit_pool(rows, splitter)
        self.n_classifiers_, self._typical = pool.shape.members, Typical.of(table)
        self.model_ = self.assemble(pool, dsel, splitter.subset(dsel.rows))
        return self

    def predict_proba(self, X: Any) -> Matrix:
        """Rows x `classes_`."""
        return self._answer(X, "probabilities")["probabilities"]

    def _default_members(self, training: Training) -> dict[str, LearnerMember]:
        outline, members = training.outline(), {}
        for spec in default_pool(outline):
            learner = spec.resolve(outline).build(training.seed)
            members[spec.kind] = LearnerMember(make_pipeline(StandardScaler(), learner))
        return members


class Seeded(Classifier, kw_only=True):
    """Apart from the other parameters, because `APosteriori` takes it by position."""

    random_state: Any = None
