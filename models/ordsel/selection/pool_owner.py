"""How an estimator fits or takes its pool, and puts the caller's rows to it."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, replace
from functools import partial
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags
from sklearn.utils.validation import validate_data

from ordsel.core.arrays import Cube, Indices, Matrix, slices
from ordsel.core.parallel import spread
from ordsel.core.splits import Splitter
from ordsel.core.training import Training
from ordsel.core.validation import any_table, as_matrix
from ordsel.frozen import Block
from ordsel.frozen.freeze import frozen_throughout
from ordsel.frozen.inputs import Inputs
from ordsel.frozen.predictor import CHUNK_ROWS, Answer, Predictor, in_chunks, joined
from ordsel.frozen.prepared import Prepared
from ordsel.learners.fitting import fit_learner
from ordsel.learners.reasons import WithReasons
from ordsel.selection.dsel import Dsel
from ordsel.selection.frames import Numbers, Rows, reader_of
from ordsel.selection.own_pool import FittedMember, OwnPool, learnt_from
from ordsel.selection.pools import Member, fit_and_judge, fit_members
from ordsel.selection.prefit_pool import check_columns, is_fitted, members_of


class PoolOwner(WithReasons):
    """It takes whatever tables its `pool_classifiers` take. The default pool takes finite numbers.

    - `DSEL_perc`: the share of the rows that an unfitted pool is judged on, and does not learn
      from. By default it is judged out of fold.
    - `n_jobs`: joblib's, for fitting the members and for answering many rows.
    - `knn_classifier`: DESlib's "knn" and "faiss" are both exact searches, as is the one here.
    """

    accept_sparse: ClassVar[str | bool] = False

    pool_classifiers: Any = None
    _: KW_ONLY
    DSEL_perc: Any = None
    n_jobs: Any = None
    knn_classifier: Any = "knn"

    def __sklearn_clone__(self) -> Self:
        """Shares the pool, which `clone` would otherwise reset. Fitting never changes it."""
        return type(self)(**self.get_params(deep=False))

    def __sklearn_tags__(self) -> Any:
        tags, pool = super().__sklearn_tags__(), self.pool_classifiers
        kinds = {type(one): one for one in (pool if isinstance(pool, list | tuple) else [pool])}
        tags.input_tags.allow_nan = all(
            isinstance(one, BaseEstimator) and get_tags(one).input_tags.allow_nan
            for one in kinds.values()
        )
        return tags

    def predictor_for(self, inputs: Inputs) -> Predictor:
        """`model_` as an export serves it: it takes missing values, and needs no Python object."""
        inputs = inputs.seen_in(self._sketch.table)
        if self._own is None:
            inputs.require_numbers()
            return Prepared.of(inputs.fill, frozen_throughout(self.model_))
        pool = self._own.block_for(replace(inputs, sparse=False))
        changes = {"pool": pool, "n_features": len(inputs)}
        if "locator" in type(self.model_).model_fields:
            changes["locator"] = self._reader.block_for(inputs)
        predictor: Predictor = frozen_throughout(self.model_.but(**changes))
        return predictor

    def _check_parameters(self) -> None:
        super()._check_parameters()
        share = self.DSEL_perc
        if share is not None and not (isinstance(share, Real) and 0 < float(share) < 1):
            raise ValueError(f"DSEL_perc is {share!r}. It should be between 0 and 1, or None.")
        if self.knn_classifier not in ("knn", "faiss", None):
            raise ValueError(
                f'knn_classifier is {self.knn_classifier!r}. It should be "knn" or "faiss". To '
                "change the search, set knn_metric or knne."
            )

    def _table(self, X: Any, reset: bool) -> Any:
        if self.pool_classifiers is None:
            sparse = self.accept_sparse
            return validate_data(self, X, reset=reset, accept_sparse=sparse, dtype=np.float64)
        table = any_table(self, X, reset, self.accept_sparse)
        # After a DSEL without names, only the members know the order of a frame's columns.
        unchecked = reset or (hasattr(X, "columns") and "feature_names_in_" not in vars(self))
        if unchecked and self._is_prefit():
            check_columns(self.pool_classifiers, table)
        return table

    def _is_prefit(self) -> bool:
        return self.pool_classifiers is not None and is_fitted(self.pool_classifiers)

    def _read(self, table: Any) -> Rows:
        """The rows of a fit. Their points are a copy, since a DSEL may keep them."""
        self._reader = reader_of(table)
        rows = self._reader(table)
        return rows._replace(points=rows.points.copy())

    def _judge(self, pool: OwnPool, rows: Rows, y: Indices) -> tuple[Block, Dsel]:
        """A fitted pool, with these rows as its DSEL."""
        self._own: OwnPool | None = pool
        return pool.block, Dsel.of(rows.points, y, np.arange(len(y)), pool(rows))

    def _fit_pool(self, rows: Rows, splitter: Splitter) -> tuple[Block, Dsel]:
        """Fit the members, and find their DSEL among the same rows."""
        training = Training(rows.points, n_classes=len(self.classes_), **vars(splitter))
        if self.DSEL_perc and self.DSEL_perc * len(rows.points) < 1:
            raise ValueError(f"DSEL_perc is {self.DSEL_perc}, which leaves the DSEL no rows")
        if self.pool_classifiers is None:
            self._own = None
            members = self._default_members(training)
            self._default_kinds = list(members)
            return fit_members([*members.values()], training, self.DSEL_perc, self.n_jobs)
        learners = members_of(self.pool_classifiers)
        pool, dsel = fit_and_judge(
            [partial(self._fit_member, learner, rows, splitter) for learner in learners],
            lambda pool, test: pool(rows.subset(test)),
            OwnPool.joined,
            training,
            self.DSEL_perc,
            self.n_jobs,
        )
        self._own = pool
        return pool.block, dsel

    @abstractmethod
    def _default_members(self, training: Training) -> Mapping[str, Member]:
        """By kind."""

    def _fit_member(self, learner: Any, rows: Rows, splitter: Splitter, train: Indices) -> OwnPool:
        rows = rows.subset(train)
        fitted = fit_learner(learner, learnt_from(learner, rows), splitter.subset(train))
        member = FittedMember(fitted, np.asarray(fitted.classes_))
        return OwnPool.of(member, member.freeze(rows, len(self.classes_)))

    def _query(self, X: Any) -> tuple[Matrix, Cube | None]:
        """The rows' points, and the members' probabilities if the points cannot give them."""
        if self._is_ready(X) and isinstance(self._reader, Numbers):
            return X, None
        table = self._table(X, reset=False)
        if self._own is None:
            return as_matrix(table), None
        rows = self._reader(table)
        return rows.points, None if self._own.block_takes(rows) else self._own(rows)

    def _answer(self, X: Any, *outputs: str) -> Answer:
        X, members = self._query(X)
        if members is not None:
            given = self.model_.answer_from
            return self._in_chunks(lambda rows: given(X[rows], members[rows], outputs), len(X))
        if self.n_jobs is not None:
            return self._in_chunks(lambda rows: self.model_.answer(X[rows], outputs), len(X))
        answer: Answer = self.model_.predict(X, outputs)
        return answer

    def _in_chunks(self, answer: Callable[[Indices], Answer], count: int) -> Answer:
        rows = np.arange(count)
        if self.n_jobs is None:
            return in_chunks(answer, rows, self.model_.cost)
        chunks = [partial(answer, rows[chunk]) for chunk in slices(count, CHUNK_ROWS)]
        return chunks[0]() if len(chunks) == 1 else joined(spread(chunks, self.n_jobs), count)
