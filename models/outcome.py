"""A whole fit: the method or the search for one, then calibration and conformal sets."""

from dataclasses import dataclass, replace

import numpy as np

from models.decision import Decision, decide
from models.held_out import FOLDS, HeldOut, cross_validate, outline_of
from models.methods.auto import Auto
from models.methods.base import Method
from models.parallel import stage
from models.predictor import Predictor
from models.search.summary import Summary
from models.training import Training
from models.uncertainty import Calibration, Conformal, Recalibrated


@dataclass(frozen=True)
class Outcome:
    """`method` and `decision`, with the same data, seed and options, give the same predictor."""

    method: Method
    decision: Decision
    predictor: Predictor
    held_out: HeldOut | None = None
    conformal: Conformal | None = None
    search: Summary | None = None


def fit_outcome(
    method: Method,
    training: Training,
    *,
    ordered: bool,
    decision: Decision | None = None,
    calibrate: bool = False,
    validate: bool = False,
    spent: float = 0,
) -> Outcome:
    """Fit a resolved method. With no `decision`, `auto` chooses one and others take the mode.

    `held_out` and `conformal` come free with `auto`. Other methods are cross-validated for them
    if `validate` or `calibrate` is set, which takes about five times as long. `spent` is the
    seconds that reading the data has taken from `auto`'s budget.
    """
    if isinstance(method, Auto):
        found = method.search(training, decision, spent)
        outcome = Outcome(
            found.method, found.decision, found.predictor, found.held_out, search=found.summary
        )
    else:
        share = 1 / FOLDS if validate or calibrate else 1
        with stage(0, share):
            outcome = Outcome(method, decision or "mode", method.fit(training))
        if share < 1:
            with stage(share, 1):
                held_out = cross_validate(method, training, outcome.decision)
            outcome = replace(outcome, held_out=held_out)
    if outcome.held_out and calibrate:
        outcome = _calibrated(outcome, outcome.held_out, training)
    if outcome.held_out:
        outcome = replace(outcome, conformal=Conformal.fit(outcome.held_out, ordered))
    return outcome


def _calibrated(outcome: Outcome, held_out: HeldOut, training: Training) -> Outcome:
    present = np.array(outline_of(training).class_counts) > 0
    calibration = Calibration.fit(held_out.y, held_out.probabilities, held_out.weight, present)
    probabilities = calibration(held_out.probabilities)
    labels = decide(probabilities, outcome.decision)
    return replace(
        outcome,
        predictor=Recalibrated.of(outcome.predictor, calibration),
        held_out=replace(held_out, probabilities=probabilities, labels=labels),
    )
