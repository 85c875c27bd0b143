"""From an estimator that was fitted in Python to a file that a service can import."""

import os
from pathlib import Path
from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from ordsel.auto_estimator import as_value_errors
from ordsel.core.files import replacing
from ordsel.core.validation import check_fitted
from ordsel.exporting import archive
from ordsel.exporting.description import describe
from ordsel.exporting.models import Parts, assessed, model_of, with_quantifier
from ordsel.frozen.inputs import Unfrozen
from ordsel.model import MODEL_FORMAT
from ordsel.prevalence_estimator import PrevalenceEstimator


def export(
    estimator: Any,
    path: str | os.PathLike[str],
    X: Any = None,
    y: Any = None,
    *,
    target: str | None = None,
) -> None:
    """Write a fitted Ordsel estimator, or a pipeline that ends in one, for `ordsel import`.

    - `X`: rows like those of the fit. The file's answers are compared with the estimator's on
      them, and they show what is usual in each column. Only a pipeline knows nothing of that.
    - `y`: their classes, if no part of the estimator has learnt from these rows. The model then
      has held-out scores, prediction sets and prevalence.
    - `target`: the name of the column with the classes. Default: that of y, or "target".

    Raises `ValueError`, and writes nothing, if some part of the estimator has no frozen form.
    """
    path, parts = Path(path), _parts_of(estimator)
    if not path.resolve().parent.is_dir() or (path.exists() and not path.is_file()):
        raise ValueError(f"{path} is not a file in a folder that exists.")
    if y is not None and X is None:
        raise ValueError("y needs the rows that it belongs to, as X.")
    names = target, parts.last._sketch.target, getattr(y, "name", None), "target"
    try:
        with as_value_errors():
            model = model_of(parts, X, next(one for one in names if one and isinstance(one, str)))
            if isinstance(estimator, PrevalenceEstimator):
                model = with_quantifier(model, parts, estimator)
            model, estimate = (model, None) if y is None else assessed(model, parts, X, y)
    except Unfrozen as error:
        raise ValueError(f"This {type(estimator).__name__} cannot be exported: {error}.") from None
    description = describe(parts.last, parts.steps, model, estimate)
    export = archive.Export(format=MODEL_FORMAT, description=description, model=model.dump())
    # For its owner alone, since it may hold training rows.
    with replacing(path, 0o600) as file:
        file.writelines(archive.write(dict(export))[1])


def _parts_of(estimator: Any) -> Parts:
    if isinstance(estimator, PrevalenceEstimator):
        check_fitted(estimator)
        return _parts_of(estimator.estimator_)
    if isinstance(estimator, FrozenEstimator):
        return _parts_of(estimator.estimator)
    if hasattr(estimator, "best_estimator_"):
        return _parts_of(estimator.best_estimator_)
    if isinstance(estimator, Pipeline):
        inner = _parts_of(estimator[-1])
        steps = [one for one in estimator.steps[:-1] if one[1] not in (None, "passthrough")]
        return Parts(estimator, [*steps, *inner.steps], inner.last)
    if not hasattr(type(estimator), "predictor_for"):
        raise TypeError(
            f"{type(estimator).__name__} is not an Ordsel estimator. To serve one fitted "
            "classifier, export SingleBest([classifier]).fit(X, y)."
        )
    check_fitted(estimator)
    return Parts(estimator, [], estimator)
