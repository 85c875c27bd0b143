"""The input checks of the estimators."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from scipy.sparse import issparse
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_array, validate_data

from ordsel.core.arrays import Array, Indices, Matrix, Vector
from ordsel.core.cells import columns_of, is_missing
from ordsel.core.copies import copy_groups
from ordsel.core.decision import default_decision
from ordsel.core.splits import Splitter


def check_fitted(estimator: Any) -> None:
    if "model_" not in estimator.__dict__:
        raise NotFittedError(f"This {type(estimator).__name__} is not fitted yet. Call fit first.")


def as_matrix(X: Any) -> Matrix:
    return np.require(X, np.float64, ["C", "W", "A", "E"])


def dense(X: Any) -> Matrix:
    return as_matrix(X.toarray() if issparse(X) else X)


def any_table(estimator: Any, X: Any, reset: bool, accept_sparse: str | bool) -> Any:
    """A data frame as it is, or an array of any cells: those are for the learners to check."""
    table = X
    if not hasattr(X, "columns") or 0 in X.shape:
        table = check_array(X, accept_sparse=accept_sparse, dtype=None, ensure_all_finite=False)
    validate_data(estimator, X, reset=reset, skip_check_array=True)
    return table


def column_names(X: Any) -> list[str] | None:
    """As in scikit-learn, names count only if all are text."""
    columns: Any = getattr(X, "columns", [None])
    names = columns.tolist() if hasattr(columns, "tolist") else list(columns)
    return names if all(isinstance(name, str) for name in names) else None


def monotone_of(estimator: Any) -> list[int]:
    """Its `monotone` as 1, -1 or 0 for each column of the X that it is being fitted on."""
    given, width = estimator.monotone, estimator.n_features_in_
    if given is None:
        return [0] * width
    if isinstance(given, Mapping):
        names = list(getattr(estimator, "feature_names_in_", ()))
        places = {key: j for keys in (range(width), names) for j, key in enumerate(keys)}
        if unknown := [key for key in given if key not in places]:
            known = f"The columns are {names}" if names else f"Use positions from 0 to {width - 1}"
            raise ValueError(f"monotone names {unknown}, which X does not have. {known}.")
        by_place = {places[key]: direction for key, direction in given.items()}
        given = [by_place.get(j, 0) for j in range(width)]
    if np.shape(given) != (width,) or not all(one in (1, -1, 0) for one in given):
        raise ValueError(
            f"monotone is {estimator.monotone!r}. Map columns to 1 or -1, or list 1, -1 or 0 for "
            f"each of the {width} columns."
        )
    return [int(direction) for direction in given]


def decision_of(estimator: Any) -> Literal["mode", "median"]:
    check_fitted(estimator)
    return default_decision(hasattr(estimator, "monotone") and any(monotone_of(estimator)))


def feature_names(estimator: Any) -> list[str]:
    """Those of the fit's frame, or else x0, x1 and so on."""
    numbered = (f"x{j}" for j in range(estimator.n_features_in_))
    return list(getattr(estimator, "feature_names_in_", numbered))


def checked_weights(sample_weight: Any, rows: int) -> Vector | None:
    if sample_weight is None:
        return None
    weight: Vector = check_array(sample_weight, ensure_2d=False, dtype=np.float64)
    if weight.shape != (rows,) or weight.min() < 0 or not weight.any():
        raise ValueError("sample_weight needs one weight per row: none below zero, not all zero")
    return weight


def splitter_of(y: Indices, weight: Vector | None, groups: Any, time: Any) -> Splitter:
    """The rows of a fit, with the `groups` and `time` that its caller gave."""
    grouped = groups is not None and groups is not False
    return Splitter(
        y,
        weight=weight,
        groups=_codes(_per_row(groups, "groups", len(y))) if grouped else None,
        time=None if time is None else _moments(_per_row(time, "time", len(y))),
    )


def with_copies(splitter: Splitter, X: Any, groups: Any) -> Splitter:
    """Unless the caller said how the rows are related, the copies of a row are its group."""
    if groups is not None or splitter.time is not None or issparse(X):
        return splitter
    if not (isinstance(X, np.ndarray) and X.dtype == np.float64):
        X = np.column_stack([_comparable(column) for column in columns_of(X)])
    return replace(splitter, groups=copy_groups(as_matrix(X), splitter.y))


def _comparable(column: Array) -> Array:
    return column if column.dtype.kind in "biuf" else _codes(np.fromiter(map(str, column), object))


def _per_row(values: Any, name: str, rows: int) -> Array:
    # Left to itself, NumPy would turn the NaN in a list of texts into the text "nan".
    cells = np.fromiter(values, object) if isinstance(values, list | tuple) else np.asarray(values)
    if cells.shape not in ((rows,), (rows, 1)):
        raise ValueError(f"{name} needs one value for each of the {rows} rows, not {cells.shape}")
    cells = cells.ravel()
    missing = [*map(is_missing, cells)] if cells.dtype == object else cells != cells
    if np.any(missing):
        raise ValueError(
            f"{name} is missing in row {np.argmax(missing)}. Fill it, or drop the row."
        )
    return cells


def _codes(cells: Array) -> Indices:
    """Labels as numbers from 0. Objects of several types cannot be sorted."""
    if cells.dtype != object:
        return np.unique(cells, return_inverse=True)[1]
    seen: dict[object, int] = {}
    return np.array([seen.setdefault(cell, len(seen)) for cell in cells], np.int64)


def _moments(cells: Array) -> Vector:
    """Only their order matters, and a float could not hold every date exactly."""
    try:
        if isinstance(cells[0], str):
            cells = _per_row(cells.astype("datetime64[us]"), "time", len(cells))
        return np.unique(cells, return_inverse=True)[1].astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"time needs numbers, dates, or text like 2024-01-31: {error}") from None
