"""From an estimator that was fitted in Python to a file that a service can import."""

import os
from pathlib import Path
from typing import Any

from ordsel.auto_estimator import as_value_errors
from ordsel.core.files import replacing
from ordsel.exporting import archive
from ordsel.exporting.description import describe
from ordsel.exporting.models import assessed, model_of, with_quantifier
from ordsel.exporting.parts import parts_of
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
    path, parts = Path(path), parts_of(estimator)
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
