"""What a fit of a linear threshold model does so that its coefficients can be read."""

from dataclasses import replace
from typing import Any

from ordsel.coefficients.schemas import CoefficientTable
from ordsel.coefficients.table import tabulate
from ordsel.coefficients.terms import Terms
from ordsel.core.training import Training
from ordsel.features import Encoder, Labelled, Plan
from ordsel.features.shared_values import ranks_of
from ordsel.features.traits import Trait
from ordsel.frozen.predictor import Predictor
from ordsel.frozen.thresholds import LinearThresholds
from ordsel.methods.base import Method
from ordsel.ordinal.linear import ThresholdModel

_STRAIGHT: set[Trait] = {"missing", "constant"}


def is_linear(method: Method) -> bool:
    return issubclass(getattr(method, "estimator", object), ThresholdModel)


def plan_for(method: Any, plan: Plan) -> Plan:
    """Without a penalty it is the textbook's model: a number or a date is one straight term."""
    if not is_linear(method) or method.alpha:
        return plan
    straight = {
        column.name: [trait for trait in plan.traits.get(column.name, ()) if trait in _STRAIGHT]
        for column in plan.columns
        if column.type in ("number", "date")
    }
    return plan.model_copy(update={"traits": plan.traits | straight})


def coefficient_table(
    method: Any,
    predictor: Predictor,
    encoder: Encoder,
    plan: Plan,
    data: Labelled,
    training: Training,
) -> CoefficientTable:
    """Of a linear method, whose `predictor` was fitted on `training`."""
    model = next(part for part in predictor.parts() if isinstance(part, LinearThresholds))
    weighted = method.weighted(training)
    # Groups that were only noticed are a guess, which must not change a published figure.
    groups = None if plan.group is None else ranks_of(data.frame[plan.group])
    rows = replace(weighted.splitter, groups=groups)
    fit = method.build(training).linear_fit(model, training.X, rows, data.weight, training.monotone)
    terms = Terms.of_encoder(encoder, plan, data.frame[rows.rows])
    table = tabulate(fit, terms, [plan.classes[position] for position in model.present])
    if groups is None and training.groups is not None:
        table.notes.append(
            "Some rows seem to be copies or to share a subject, but the standard errors take all "
            "as independent. To allow for subjects, name their column as `group`."
        )
    if model is not predictor:
        table.notes.append("The table describes the model before its calibration.")
    return table
