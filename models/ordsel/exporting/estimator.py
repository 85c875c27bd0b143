"""From an estimator that was fitted in Python to a file that a service can import."""

import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from ordsel.auto_estimator import Auto, as_value_errors
from ordsel.core.arrays import Array, sample_of
from ordsel.core.files import replacing
from ordsel.core.validation import any_table, check_fitted, feature_names
from ordsel.evaluation.peaks import cause_of_peaks
from ordsel.exporting import archive
from ordsel.exporting.columns import encoded, with_encoder
from ordsel.exporting.description import describe
from ordsel.features import Target
from ordsel.frozen.freeze import TOLERANCE
from ordsel.frozen.inputs import Inputs, Source, Unfrozen
from ordsel.frozen.prepared import Prepared
from ordsel.frozen.transformers import steps_of
from ordsel.model import MODEL_FORMAT, FittedModel

CHECKED_ROWS = 1000
# Ties between neighbours may fall either way. More rows than this share differ for another cause.
TIED_SHARE = 0.05

Steps = list[tuple[str, Any]]


def export(
    estimator: Any, path: str | os.PathLike[str], X: Any = None, *, target: str | None = None
) -> None:
    """Write a fitted Ordsel estimator, or a pipeline that ends in one, for `ordsel import`.

    - `X`: rows like those of the fit, on which the file's answers are compared with the
      estimator's. An Ordsel estimator has made-up rows of its own, but a pipeline has none.
    - `target`: the name of the column with the classes. Default: that of the fit's y, or "target".

    Raises `ValueError`, and writes nothing, if some part of the estimator has no frozen form.
    """
    path = Path(path)
    if not path.resolve().parent.is_dir() or (path.exists() and not path.is_file()):
        raise ValueError(f"{path} is not a file in a folder that exists.")
    estimator = getattr(estimator, "best_estimator_", estimator)
    steps, last = _unpacked(estimator)
    try:
        with as_value_errors():
            model = _model_of(estimator, X, target or last._sketch.target or "target")
    except Unfrozen as error:
        raise ValueError(f"This {type(estimator).__name__} cannot be exported: {error}.") from None
    export = archive.Export(
        format=MODEL_FORMAT, description=describe(last, steps, model), model=model.dump()
    )
    # For its owner alone, since it may hold training rows.
    with replacing(path, 0o600) as file:
        file.writelines(archive.write(dict(export))[1])


def _unpacked(estimator: Any) -> tuple[Steps, Any]:
    """The steps that come first, and the Ordsel estimator."""
    if isinstance(estimator, Pipeline):
        steps, last = _unpacked(estimator[-1])
        return [*estimator.steps[:-1], *steps], last
    if not hasattr(type(estimator), "predictor_for"):
        raise TypeError(
            f"{type(estimator).__name__} is not an Ordsel estimator. To serve one fitted "
            "classifier, export SingleBest([classifier]).fit(X, y)."
        )
    check_fitted(estimator)
    return [], estimator


def _model_of(estimator: Any, X: Any, target: str) -> FittedModel:
    steps, last = _unpacked(estimator)
    if isinstance(last, Auto) and not steps:
        return last.model_.but(target=last.model_.target.but(name=target))
    first = next(step for _, step in [*steps, ("", last)] if step not in (None, "passthrough"))
    sources = [Source(name) for name in feature_names(first)]
    inputs = Inputs([*sources], np.full(len(sources), np.nan), raw=True)
    table = None if X is None else any_table(first, X, reset=False, accept_sparse="csr")
    if table is None and first is last:
        table = last._sketch.table
    before = steps_of(steps, inputs if table is None else inputs.seen_in(table))
    predictor = last.predictor_for(before.outputs)
    encoder, predictor = with_encoder(Prepared.of(before.block, predictor), sources, table)
    model = FittedModel(
        encoder=encoder,
        target=_target(last, target),
        predictor=predictor,
        decision=last.model_.decision if isinstance(last, Auto) else "mode",
        peaked=cause_of_peaks(predictor) is not None,
    )
    if table is None:
        _model_of(last, None, target)  # which checks the part that has rows of its own
    else:
        _check(model, estimator, table)
    return model


def _target(estimator: Any, name: str) -> Target:
    """As in a fit request, numbers order themselves."""
    if isinstance(estimator, Auto):
        return estimator.model_.target.but(name=name)
    order: Array = getattr(estimator, "class_order_", estimator.classes_)
    classes = [label.item() if isinstance(label, np.generic) else label for label in order]
    if len(classes) < 2 or not all(isinstance(label, int | float | str) for label in classes):
        raise Unfrozen(f"its classes are {classes}, and not two or more numbers or texts")
    ordered = hasattr(estimator, "class_order_") or not isinstance(classes[0], str)
    return Target(name=name, classes=classes, ordered=ordered)


def _check(model: FittedModel, estimator: Any, table: Any) -> None:
    """So that no library upgrade, or unusual setting, can silently change the answers."""
    _, last = _unpacked(estimator)
    table = _safe_indexing(table, sample_of(np.arange(table.shape[0]), CHECKED_ROWS))
    output = "probabilities" if getattr(last, "normalize", True) else "scores"
    served = model.predict(encoded(model.encoder, table), [output])[output]
    served = served[:, getattr(last, "_sorting", slice(None))]
    errors = np.abs(served - estimator.predict_proba(table)).max(axis=1)
    if count := np.count_nonzero(~(errors <= TOLERANCE)):
        found = f"differs from it on {count} of {len(errors)} rows, by up to {errors.max():.2g}"
        cause = "A learner or an imputer may have to choose among neighbours at equal distances"
        if count > TIED_SHARE * len(errors):
            raise Unfrozen(f"its frozen form {found}. {cause}")
        warnings.warn(f"The export of this estimator {found}. {cause}.", stacklevel=4)
