"""The model that the service is to make of an estimator that was fitted in Python."""

import warnings
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing, column_or_1d
from sklearn.utils.validation import check_consistent_length

from ordsel.auto_estimator import Auto
from ordsel.core.arrays import Array, Matrix, sample_of, slices
from ordsel.core.cells import columns_of
from ordsel.core.metrics import default_metric
from ordsel.core.splits import Splitter
from ordsel.core.validation import decision_of, feature_names, monotone_of
from ordsel.evaluation.conformal import Conformal
from ordsel.evaluation.held_out import HeldOut
from ordsel.evaluation.leaderboard import Estimate
from ordsel.evaluation.peaks import cause_of_peaks
from ordsel.evaluation.prevalence.quantifier import Quantifier
from ordsel.evaluation.quality import Sets
from ordsel.exporting.columns import dense_table, encoded, with_encoder
from ordsel.exporting.parts import Parts
from ordsel.features import Encoder, Target
from ordsel.frozen.freeze import TOLERANCE
from ordsel.frozen.inputs import Inputs, Source, Unfrozen
from ordsel.frozen.predictor import Predictor
from ordsel.frozen.prepared import Prepared
from ordsel.frozen.transformers import steps_of
from ordsel.frozen.trees import Trees
from ordsel.kernels.cuts import rescale
from ordsel.model import FittedModel
from ordsel.ordinal.classes import positions_in
from ordsel.prevalence_estimator import PrevalenceEstimator
from ordsel.reasons.reference import Reference, owners_of
from ordsel.reasons.typical import Typical

CHECKED_ROWS = 1000
CHUNK_VALUES = 1 << 22
# Ties between neighbours may fall either way. More rows than this share differ for another cause.
TIED_SHARE = 0.05


def model_of(parts: Parts, X: Any, target: str) -> FittedModel:
    last = parts.last
    if parts.has_model:
        own: FittedModel = last.model_
        return own.but(target=_target(parts, target))
    if not hasattr(parts.first, "n_features_in_"):
        # No step with a frozen form lacks it, so this raises the error that names the step.
        steps_of(parts.steps[:1], Inputs.finite(0))
    sources = [Source(name) for name in feature_names(parts.first)]
    table = None if parts.steps else last._sketch.table
    if X is not None:
        table = parts.table(X)
        table = _safe_indexing(table, sample_of(np.arange(table.shape[0]), CHECKED_ROWS))
    predictor = _predictor(parts, sources, table)
    # Other steps may turn a constraint round, or hide the column that it is about.
    constrained = not parts.steps and hasattr(last, "monotone")
    monotone = monotone_of(last) if constrained else [0] * len(sources)
    encoder, predictor = with_encoder(predictor, sources, monotone, table)
    model = FittedModel(
        encoder=encoder,
        target=_target(parts, target),
        predictor=predictor,
        decision=last.model_.decision if isinstance(last, Auto) else decision_of(last),
        peaked=cause_of_peaks(predictor) is not None,
        reference=None if table is None else _reference(parts, encoder, table),
    )
    if table is None:
        model_of(Parts(last, [], last), None, target)  # checks the part that has rows of its own
    else:
        _check(model, parts, table)
    return model


def assessed(model: FittedModel, parts: Parts, X: Any, y: Any) -> tuple[FittedModel, Estimate]:
    """With all that held-out rows give a model."""
    check_consistent_length(X := parts.table(X), y := column_or_1d(y))
    rows, ordered = np.arange(len(y)), model.target.ordered
    labelled = Splitter(positions_in(parts.order, y))
    answers = HeldOut.of(labelled, rows, _answers(model, parts, X), model.rule, ordered)
    conformal = Conformal.fit(answers, ordered)
    metric = default_metric(hasattr(parts.last, "class_order_"), False)
    if search := getattr(parts.last, "search_", None):
        metric = search.metric
    estimate = Estimate.on(answers, metric, sets=Sets.of(answers, conformal, None))
    # A class that these rows lack may still come, if the model ever names it.
    known = np.append(answers.y, np.flatnonzero(answers.probabilities.any(axis=0)))
    return model.but(conformal=conformal, quantifier=Quantifier.fit(answers, known, None)), estimate


def with_quantifier(model: FittedModel, parts: Parts, source: PrevalenceEstimator) -> FittedModel:
    """The source may have its classes in another order, and scores that do not sum to 1."""
    if (own := source.model_) is None or len(source.classes_) != len(parts.order):
        raise Unfrozen("its classes are not those of its estimator")
    columns = positions_in(source.classes_, parts.order)
    rescale(probabilities := own.probabilities.take(columns, axis=1))
    quantifier = own.but(
        ordered=own.ordered and bool((np.diff(columns) == 1).all()),
        usual=own.usual[columns],
        y=columns.argsort()[own.y],
        probabilities=probabilities,
    )
    return model.but(quantifier=quantifier)


def _predictor(parts: Parts, sources: list[Source], table: Any) -> Predictor:
    """Without a table, only what reached the last step shows if the first read float32."""
    last, width = parts.last._sketch.table, len(sources)
    single = table is None and getattr(last, "dtype", None) == np.float32
    dtype = np.float32 if single else np.float64
    inputs = Inputs([*sources], np.full(width, np.nan), [dtype] * width, raw=True)
    before = steps_of(parts.steps, inputs if table is None else inputs.seen_in(table))
    predictor = parts.last.predictor_for(before.outputs)
    splits = any(isinstance(part, Trees) for part in predictor.parts())
    unsure = table is None and splits and not single
    if unsure and any(map(_was_float32, columns_of(dense_table(last)))):
        raise Unfrozen("its trees split on float32, and it does not say in which columns. Give X")
    return Prepared.of(before.block, predictor)


def _was_float32(cells: Array) -> bool:
    """Whether they all fit one, and not just for being round numbers."""
    if cells.dtype.kind != "f":
        return False
    values = cells[np.abs(cells) < 1e30].astype(np.float64)
    return bool((values == values.astype(np.float32)).all() and (values * 4096 % 1).any())


def _target(parts: Parts, name: str) -> Target:
    """As in a fit request, numbers order themselves."""
    if isinstance(parts.last, Auto):
        return Target.but(parts.last.model_.target, name=name)
    classes = [one.item() if isinstance(one, np.generic) else one for one in parts.order]
    if len(classes) < 2 or not all(isinstance(label, int | float | str) for label in classes):
        raise Unfrozen(f"its classes are {classes}, and not two or more numbers or texts")
    ordered = hasattr(parts.last, "class_order_") or not isinstance(classes[0], str)
    return Target(name=name, classes=classes, ordered=ordered)


def _reference(parts: Parts, encoder: Encoder, table: Any) -> Reference:
    """The rows that the estimator's own reasons compare with. A pipeline has none."""
    if parts.steps:
        rows = Typical.of(table).cells
    else:
        numeric = set(encoder.types) == {"number"}
        rows = parts.last.typical_rows_ if numeric else parts.last._typical.cells
    return Reference(rows=encoded(encoder, rows), owners=owners_of(encoder.spans))


def _answers(model: FittedModel, parts: Parts, table: Any, name: str = "probabilities") -> Matrix:
    if parts.has_model:
        return np.asarray(parts.whole.predict_proba(table))
    rows, encoder = np.arange(table.shape[0]), model.encoder
    size = CHUNK_VALUES // encoder.width
    chunks = (_safe_indexing(table, rows[at]) for at in slices(len(rows), size))
    return np.concatenate([model.predict(encoded(encoder, one), [name])[name] for one in chunks])


def _check(model: FittedModel, parts: Parts, table: Any) -> None:
    """So that no library upgrade, or unusual setting, can silently change the answers."""
    output = "probabilities" if getattr(parts.last, "normalize", True) else "scores"
    columns = positions_in(parts.order, parts.last.classes_)
    served = _answers(model, parts, table, output)[:, columns]
    errors = np.abs(served - parts.whole.predict_proba(table)).max(axis=1)
    if count := np.count_nonzero(~(errors <= TOLERANCE)):
        found = f"differs from it on {count} of {len(errors)} rows, by up to {errors.max():.2g}"
        cause = "A learner may be choosing among neighbours that are equally near"
        if count > TIED_SHARE * len(errors):
            raise Unfrozen(f"its frozen form {found}. {cause}")
        warnings.warn(f"The export of this estimator {found}. {cause}.", stacklevel=4)
