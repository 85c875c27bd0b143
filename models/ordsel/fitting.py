"""A whole fit: encoding, the method or the search for one, then calibration and sets."""

import time
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from pydantic import Field, StrictBool

from ordsel.auto.search import AutoSpec, search
from ordsel.auto.summary import Summary
from ordsel.coefficients.schemas import CoefficientTable
from ordsel.core.arrays import Flags
from ordsel.core.decision import Costs, Decision, default_decision
from ordsel.core.parallel import stage
from ordsel.core.schemas import Either, Schema
from ordsel.core.splits import FOLDS, Splitter
from ordsel.core.training import Training
from ordsel.evaluation.calibration import Calibration, CumulativeCalibration, Recalibrated, Scaling
from ordsel.evaluation.conformal import Conformal, CoverageBy
from ordsel.evaluation.contradictions import constraint_warnings
from ordsel.evaluation.held_out import HeldOut, cross_validate
from ordsel.evaluation.peaks import cause_of_peaks, peak_warning
from ordsel.evaluation.prevalence.quantifier import Quantifier
from ordsel.features import Encoder, Labelled, Plan
from ordsel.features.target_encoding import encode_training
from ordsel.frozen.predictor import Predictor
from ordsel.methods.base import Method
from ordsel.methods.linear import coefficient_table, is_linear, plan_for
from ordsel.model import FittedModel
from ordsel.reasons import Reference

# Of the progress bar, for an encoder and for one that also learns from the classes.
ENCODING_SHARE, LEARNING_SHARE = 0.03, 0.3


@dataclass(frozen=True)
class Outcome:
    """`method`, `decision` and `calibrate`, on the same data and seed, give the same predictor."""

    method: Method
    decision: Decision
    predictor: Predictor
    held_out: HeldOut | None = None
    search: Summary | None = None
    conformal: Conformal | None = None
    calibrate: bool | Scaling = False
    coefficient_table: CoefficientTable | None = None


class FitOptions(Schema):
    seed: int = Field(0, ge=0, lt=2**32, strict=True)
    decision: Decision | None = Field(
        None,
        description="How probabilities become a label. Default: mode, or median with "
        "`monotone`; auto chooses its own.",
    )
    calibrate: Annotated[StrictBool | Scaling, Either] = Field(
        False, description="Calibrate the probabilities on held-out rows, by five more fits."
    )
    coverage: float | None = Field(
        None, gt=0, lt=1, description="The share of rows whose `sets` are to hold the true class."
    )
    coverage_by: CoverageBy = Field("all", description="Over all rows, or within each true class.")


def fit_model(
    plan: Plan,
    method: Method,
    data: Labelled,
    splitter: Splitter,
    dsel: Labelled | None,
    options: FitOptions,
    spent: float = 0,
    tabulate: bool = False,
) -> tuple[FittedModel, Outcome, list[str]]:
    """The model, how it came about, and warnings. The encoder learns from `data` alone.

    With `tabulate`, a linear model gets its `coefficient_table`.
    """
    started = time.monotonic() - spent
    if plan.monotone:
        method.check_constraints()
    with stage(0, ENCODING_SHARE):
        encoder = Encoder.fit(data.frame, plan_for(method, plan), method.scale)
    learns = any(column.effects is not None for column in encoder.columns)
    with stage(ENCODING_SHARE, share := LEARNING_SHARE if learns else ENCODING_SHARE):
        encoder, training = encode_training(encoder, data.frame, splitter, plan.target_column())
    notes = []
    if dsel:
        encoder.check_stored(dsel.info)
        encoded = encoder.from_frame(dsel.frame, dsel.info)
        notes += [f"DSEL: {note}" for note in (*dsel.warnings, *encoded.warnings)]
        training = replace(training, dsel=(encoded.X, dsel.y))
    with stage(share, 1):
        outcome = fit_outcome(
            method.resolve(training.outline()),
            training,
            ordered=plan.ordered,
            decision=options.decision,
            calibrate=options.calibrate,
            validate=options.coverage is not None or options.coverage_by == "class",
            coverage_by=options.coverage_by,
            spent=time.monotonic() - started,
        )
    if outcome.search and outcome.search.budget_bound:
        notes.append("The time budget cut the search short. A higher `time_budget` may do better.")
    predictor, decision, rows = outcome.predictor, outcome.decision, (dsel or data).rows
    if tabulate and is_linear(outcome.method):
        table = coefficient_table(outcome.method, predictor, encoder, plan, data, training)
        outcome = replace(outcome, coefficient_table=table)
    if cause := cause_of_peaks(predictor):
        notes.append(peak_warning(cause))
    notes += constraint_warnings(encoder, training, decision)
    held = outcome.held_out
    renumbered = not np.array_equal(rows, np.arange(len(rows)))
    model = FittedModel(
        encoder=encoder,
        target=plan.target_column(),
        predictor=predictor,
        decision=decision.costs if isinstance(decision, Costs) else decision,
        source_rows=rows if renumbered and "neighbours" in predictor.outputs else None,
        conformal=outcome.conformal,
        quantifier=held and Quantifier.fit(held.final or held, data.y, data.weight),
        coverage=options.coverage,
        peaked=cause is not None,
        reference=Reference.of(training.X, encoder.spans, training.weight),
    )
    return model, outcome, notes


def fit_outcome(
    method: Method,
    training: Training,
    *,
    ordered: bool,
    decision: Decision | None = None,
    calibrate: bool | Scaling = False,
    validate: bool = False,
    coverage_by: CoverageBy = "all",
    spent: float = 0,
) -> Outcome:
    """Fit a resolved method. With no `decision`, `auto` chooses one and others the default.

    `held_out` and `conformal` come free with `auto`. Other methods are cross-validated for them
    if `validate` or `calibrate` is true, which takes about five times as long. `spent` is the
    seconds that reading the data has taken from `auto`'s budget.
    """
    if isinstance(method, AutoSpec):
        outcome = Outcome(*search(method, training, decision, spent, ordered))
    else:
        share = 1 / FOLDS if validate or calibrate is True else 1
        with stage(0, share):
            decision = decision or default_decision(bool(training.monotone))
            outcome = Outcome(method, decision, method.fit(training))
        if share < 1:
            with stage(share, 1):
                held_out = cross_validate(method, training, outcome.decision, ordered)
            outcome = replace(outcome, held_out=held_out)
    present = np.array(training.outline().class_counts) > 0
    if calibrate:
        form = CumulativeCalibration if training.monotone else Calibration
        outcome = _calibrated(outcome, form, calibrate, present)
    if held := outcome.held_out:
        each_of = present if coverage_by == "class" else None
        answers = replace(held.final or held, known=held.known)
        outcome = replace(outcome, conformal=Conformal.fit(answers, ordered, each_of))
    return outcome


def _calibrated(
    outcome: Outcome, form: type[Calibration], asked: bool | Scaling, present: Flags
) -> Outcome:
    held_out, summary = outcome.held_out, outcome.search

    def calibrated(answers: HeldOut) -> HeldOut:
        known, final = (one and calibrated(one) for one in (answers.known, answers.final))
        answers = answers.answered(calibration(answers.probabilities), outcome.decision)
        return replace(answers, known=known, final=final)

    if isinstance(asked, Scaling):
        calibration = form.of(asked, present)
    else:
        assert held_out
        own = held_out.final or held_out
        calibration = form.fit(own.y, own.probabilities, own.weight, present)
    if held_out:
        held_out = calibrated(held_out)
        summary = summary and summary.scored_on(held_out)
    return replace(
        outcome,
        predictor=Recalibrated.of(outcome.predictor, calibration),
        held_out=held_out,
        search=summary,
        # Only a search has the search's held-out rows, so a refit must be told what they gave.
        calibrate=calibration.scaling if outcome.search else asked,
    )
