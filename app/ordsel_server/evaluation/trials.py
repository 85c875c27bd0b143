"""An evaluation's folds, and one method on one of them."""

import time
from dataclasses import dataclass

import numpy as np

from ordsel.core.arrays import Flags, Indices, Matrix, Vector, subset_of
from ordsel.core.decision import decide
from ordsel.core.errors import Invalid, Refusal
from ordsel.core.splits import Split, Splitter
from ordsel.evaluation.held_out import HeldOut
from ordsel.evaluation.importance import importances
from ordsel.evaluation.members import Answers, answer_with_members
from ordsel.evaluation.trust import MOST_ROWS, leaders
from ordsel.features import Labelled
from ordsel.fitting import FitOptions, fit_model
from ordsel.tables.spelling import listing
from ordsel_server.evaluation.schemas import Entrant, EvaluationPayload
from ordsel_server.registry.fitting.task import refusal_of


@dataclass(frozen=True)
class Trial:
    answers: Answers
    labels: Indices
    seconds: float = 0
    importances: Vector | None = None
    # Some of the tested rows, and the members that led on each.
    leading: tuple[Indices, Matrix] | None = None


def make_folds(payload: EvaluationPayload, splitter: Splitter) -> tuple[list[Split], list[str]]:
    """The folds that every method gets, and warnings about them."""
    request, classes, y = payload.request, payload.plan.classes, splitter.y
    folds = splitter.folds(request.folds, test_lone=False)
    counts = np.bincount(y[splitter.rows], minlength=len(classes))
    warnings = []

    def warn(which: Flags, message: str) -> None:
        if which.any():
            warnings.append(f"{message}: {listing([classes[i] for i in np.flatnonzero(which)])}.")

    if splitter.independent:
        warn(counts == 1, "Classes with one row are learnt in every fold and never tested")
    else:
        unlearnt = np.concatenate([np.setdiff1d(y[test], y[train]) for train, test in folds])
        where = "one fold" if splitter.time is None else "the latest rows"
        message = f"Classes that lie in {where} are tested without having been learnt"
        warn(np.isin(np.arange(len(classes)), unlearnt), message)
    if len(folds) < 2 and splitter.independent:
        weighty = " of weight above 0" if request.weight else ""
        raise Invalid(f"Cross-validation needs at least a class with two rows{weighty}. Add rows.")
    if len(folds) < request.folds:
        unit = "rows to test" if splitter.time is None else "periods"
        unit = unit if splitter.groups is None else "groups"
        warnings.append(f"There are only {len(folds)} {unit}, so there are {len(folds)} folds.")
    rare = (counts > 1) & (counts < len(folds))
    warn(rare, "Classes with fewer rows than folds make the class-averaged metrics uncertain")
    return folds, warnings


def run_trial(
    payload: EvaluationPayload,
    entrant: Entrant,
    data: Labelled,
    splitter: Splitter,
    dsel: Labelled | None,
    explain: bool,
    fold: Split,
) -> Trial | Refusal:
    request, started = payload.request, time.perf_counter()
    if np.ptp(data.y[fold.train]) == 0:  # the other classes lie in the tested groups or period
        return majority(data, len(payload.plan.classes), fold.train, len(fold.test))
    # Sets are made from all the folds' answers together, so no fold needs its own.
    calibrate = not entrant.baseline and request.calibrate
    options = FitOptions(seed=request.seed, decision=request.decision, calibrate=calibrate)
    known = data.subset(fold.train), splitter.subset(fold.train)
    # Baselines are free of constraints, and so show what those cost.
    plan = payload.plan.model_copy(update={"monotone": {}}) if entrant.baseline else payload.plan
    try:
        model, *_ = fit_model(plan, entrant.method, *known, dsel, options)
    except ValueError as error:
        return Refusal(f"In a fold of {len(fold.train):,} training rows: {refusal_of(error)}")
    seconds, test = time.perf_counter() - started, data.subset(fold.test)
    X = model.encoder.from_frame(test.frame).X
    answers = answer_with_members(model.predictor, X, test.y, test.weight)
    if not np.isfinite(answers.probabilities).all():
        return Refusal("It overflows on a fold. Leave scale on, or drop extreme values.")
    labels, losses, leading = decide(answers.probabilities, model.rule), None, None
    if explain:
        decision, ordered = request.decision or model.rule, payload.plan.ordered
        own = HeldOut.of(splitter, fold.test, answers.probabilities, decision, ordered)
        spans = model.encoder.spans
        losses = importances(
            model.predictor, model.rule, X, spans, own, payload.metric, request.seed
        )
        some = np.random.default_rng(request.seed).permutation(len(X))[:MOST_ROWS]
        if (members := leaders(model.predictor, X[some])) is not None:
            leading = fold.test[some], members
    return Trial(answers, labels, seconds, losses, leading)


def majority(data: Labelled, classes: int, rows: Indices, times: int) -> Trial:
    """The commonest class among `rows`, so many times, with the shares as probabilities."""
    counts = np.bincount(data.y[rows], subset_of(data.weight, rows), classes)
    probabilities = np.tile(counts / counts.sum(), (times, 1))
    return Trial(Answers(probabilities, average=probabilities), decide(probabilities))
