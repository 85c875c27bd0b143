"""The method `auto` as a scikit-learn estimator: an upload and a fit request, with no server."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import KW_ONLY
from numbers import Integral
from time import monotonic
from typing import Any, Self

import joblib
import numpy as np
import polars as pl
from sklearn.utils import Tags, check_random_state, column_or_1d

from ordsel.auto.search import AutoSpec
from ordsel.core.arrays import Array, Matrix
from ordsel.core.errors import Problem
from ordsel.core.sketch import Sketch
from ordsel.core.training import Outline
from ordsel.core.validation import any_table, check_fitted, column_names, feature_names, monotone_of
from ordsel.evaluation.grouping import find_splitter
from ordsel.evaluation.leaderboard import Estimate
from ordsel.evaluation.prevalence.quantifier import Prevalence, check_classes, sampled
from ordsel.features import Labelled, Plan, labelled, plan_fit
from ordsel.features.frames import encode_frame
from ordsel.features.labels import Lookup
from ordsel.fitting import FitOptions, fit_model
from ordsel.frozen.inputs import Inputs, chained
from ordsel.frozen.predictor import Predictor
from ordsel.frozen.prepared import Prepared, from_encoder
from ordsel.learners.estimator import Classifier
from ordsel.reasons import Reasons
from ordsel.tables import ReadOptions, TableLimits, convert
from ordsel.tables.frames import as_column, as_file, columns_named
from ordsel.tables.spelling import fold

# The rows are in memory already.
LIMITS = TableLimits(max_bytes=sys.maxsize, max_rows=sys.maxsize)


class Auto(Classifier):
    """Searches for a model of a table, and gives the one that the service would.

    X is a pandas or Polars frame, or an array, with any columns that the service takes.

    - `class_order`: the labels from low to high. An ordered categorical y gives them too.
    - `metric`: what to optimise. Default: "mae" for ordered classes, or else "accuracy".
    - `time_budget`: in seconds.
    - `prefer`: "speed" gives up a little accuracy for much faster predictions.
    - `monotone`: 1 or -1 for the columns that may move a row only toward higher or lower classes.
    - `ordinal`: whether to search the ordinal methods. Default: if an order is given.
    - `n_jobs`: threads. The model depends on them only if the budget cuts the search short.

    After `fit`, `search_` has the winner, its score on held-out rows and the leaderboard,
    `held_out_` every metric on those rows, and `validation_` how they were held out.
    """

    class_order: Any = None
    metric: Any = None
    time_budget: float = 60
    prefer: Any = "accuracy"
    monotone: Any = None
    random_state: Any = 0
    _: KW_ONLY
    ordinal: bool | None = None
    n_jobs: int | None = -1

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Self:
        """`groups` and `time` have a value for each row, or name a column of X.

        Without either, copied rows and repeated subjects are looked for, unless `groups` is False.
        """
        started = monotonic()
        self._check_parameters()
        if self.class_order is not None and np.ndim(self.class_order) != 1:
            raise ValueError(f"class_order is {self.class_order!r}, not a list of labels.")
        if isinstance(X, pl.LazyFrame):
            raise ValueError("X is a LazyFrame. Pass X.collect().")
        spec = AutoSpec(
            metric=self.metric,
            time_budget=self.time_budget,
            prefer=self.prefer,
            ordinal=self.ordinal,
        )
        options = FitOptions(seed=_seed(self.random_state))
        labels = y if hasattr(y, "dtype") and np.ndim(y) == 1 else column_or_1d(y, warn=True)
        with as_value_errors(), joblib.parallel_config("threading", n_jobs=self.n_jobs):
            plan, data = self._read(X, labels, spec, weight=sample_weight, group=groups, time=time)
            splitter, self.validation_ = find_splitter(plan, data, options.seed)
            guess = spec.guessed_family(plan) if self.class_order is None else []
            _warn([*data.info.warnings, *plan.warnings, *guess, *self.validation_.warnings])
            spec = spec.resolve(
                Outline(tuple(plan.class_counts), plan.width, ordered=plan.order_given)
            )
            model, outcome, notes = fit_model(
                plan, spec, data, splitter, None, options, monotonic() - started
            )
        self.classes_ = _own_labels(plan, labels, data, self.class_order)
        assert outcome.search
        assert outcome.held_out
        self.model_, self.search_ = model, outcome.search
        self.held_out_ = Estimate.on(outcome.held_out, outcome.search.metric)
        _warn(notes)
        return self

    def predict(self, X: Any) -> Array:
        """The labels, by the decision rule that the search chose for its metric."""
        positions = self._answer(X, "labels")
        return np.asarray(self.classes_[positions])

    def predict_proba(self, X: Any) -> Matrix:
        return self._answer(X, "probabilities")

    def reasons(self, X: Any) -> Reasons:
        """What each feature adds to each row's answer. A column that the fit left out has none."""
        rows = self._encoded(X)
        return self.model_.reasons(rows)

    def prevalence(self, X: Any) -> Prevalence:
        """Each class's share of the rows, with 95% intervals. It needs no further fit."""
        rows, quantifier = self._encoded(X), self.model_.quantifier
        check_classes(len(self.classes_))
        assert quantifier
        answer = self.model_.predictor.predict(rows[sampled(len(rows), len(self.classes_))])
        return quantifier.estimate(self.classes_, answer["probabilities"], len(rows))

    def predictor_for(self, inputs: Inputs) -> Predictor:
        """For an export in which other steps come first. It may have left columns out."""
        encoder, names = self.model_.encoder, [*map(fold, feature_names(self))]
        used = np.array([names.index(fold(name)) for name in encoder.features])
        picked = inputs.seen_in(self._sketch.table).picking(used)
        steps = chained([picked.block, from_encoder(encoder, picked.outputs)])
        return Prepared.of(steps, self.model_.predictor)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _read(self, X: Any, y: Any, spec: AutoSpec, **roles: Any) -> tuple[Plan, Labelled]:
        """X, y and the arrays among `roles` as one table, and what a fit will take from it."""
        table = any_table(self, X, reset=True, accept_sparse=False)
        self._sketch = Sketch.of(X, table, y)
        names = feature_names(self)
        arrays = {"target": y} | {
            role: values
            for role, values in roles.items()
            if not (isinstance(values, str | None) or (role == "group" and values is False))
        }
        directions: dict[str, Any] = dict(zip(names, monotone_of(self), strict=True))
        columns = columns_named(table, names)
        for role, values in arrays.items():
            values = values if hasattr(values, "dtype") else np.asarray(values, object)
            if np.shape(values) != (len(table),):
                raise ValueError(
                    f"The {role} needs one value for each of the {len(table)} rows, "
                    f"not {np.shape(values)}."
                )
            roles[role] = role
            while roles[role] in map(fold, names):
                roles[role] += "_"
            columns.append(as_column(values, roles[role]))
        with as_file(columns) as source:
            info = convert(source, typed := source.with_name("table"), ReadOptions(), LIMITS)
            rows = pl.read_parquet(typed, glob=False).lazy()
        plan = plan_fit(
            rows,
            info,
            **roles,
            ignore=[roles[role] for role in arrays],
            class_order=None if self.class_order is None else np.asarray(self.class_order).tolist(),
            monotone={name: one for name, one in directions.items() if one},
            needs_order=spec.needs_order,
        )
        return plan, labelled(rows, info, plan.target_column(), plan.weight)

    def _answer(self, X: Any, output: str) -> Array:
        rows = self._encoded(X)
        return self.model_.predict(rows, [output])[output]

    def _encoded(self, X: Any) -> Matrix:
        """Named columns may come in any order and beside others, as in a request."""
        check_fitted(self)
        if not (hasattr(self, "feature_names_in_") and (names := column_names(X))):
            X = X if self._is_ready(X) else any_table(self, X, reset=False, accept_sparse=False)
            names = feature_names(self)
        with as_value_errors():
            encoded = encode_frame(self.model_.encoder, X, tuple(names))
        _warn(encoded.warnings)
        return encoded.X


def _seed(random_state: Any) -> int:
    whole = isinstance(random_state, Integral)
    return int(random_state if whole else check_random_state(random_state).randint(2**31))


def _own_labels(plan: Plan, y: Any, data: Labelled, class_order: Any) -> Array:
    """The classes with the type that they have in y. One with no rows is as its order gave it."""
    found, firsts = np.unique(data.y, return_index=True)
    labels = np.asarray(y, object)[data.rows[firsts]]
    own = dict(zip(found.tolist(), labels.tolist(), strict=True))
    declared = list(getattr(y.dtype, "categories", ()) if class_order is None else class_order)
    lookup = Lookup(declared)
    for position, label in enumerate(plan.classes):
        own.setdefault(position, label if (i := lookup.find(label)) is None else declared[i])
    return np.array([own[position] for position in range(len(plan.classes))])


def _warn(notes: list[str]) -> None:
    for note in notes:
        warnings.warn(note, stacklevel=3)


@contextmanager
def as_value_errors() -> Iterator[None]:
    try:
        yield
    except Problem as problem:
        raise ValueError(problem.detail) from None
