"""An evaluation, as the worker process runs it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from ordsel.core.decision import Decision, decide
from ordsel.core.errors import Fault, Invalid
from ordsel.core.metrics import HIGHER_IS_BETTER
from ordsel.core.parallel import reporting, spread, ticking
from ordsel.core.splits import HELD_OUT_ROWS, Split, Splitter, tested
from ordsel.evaluation.conformal import Conformal
from ordsel.evaluation.dependence import dependences
from ordsel.evaluation.grouping import find_splitter
from ordsel.evaluation.held_out import HeldOut
from ordsel.evaluation.leaderboard import Leaderboard, Placing
from ordsel.evaluation.members import Answers
from ordsel.evaluation.prevalence.quantifier import Quantifier
from ordsel.evaluation.prevalence.recovery import Recovery
from ordsel.evaluation.quality import Sets
from ordsel.evaluation.trust import trust_in_members
from ordsel.features import Labelled
from ordsel.methods.base import Method
from ordsel_server.evaluation.reasons import reason_sizes
from ordsel_server.evaluation.schemas import (
    Assessment,
    Evaluation,
    EvaluationPayload,
    Importance,
    Refused,
    SetSize,
)
from ordsel_server.evaluation.trials import Trial, majority, make_folds, run_trial
from ordsel_server.jobs.kinds import Finished, Work
from ordsel_server.jobs.worker_main import report
from ordsel_server.registry.fitting.task import explained, read_labelled
from ordsel_server.registry.versions import Version
from ordsel_server.storage.files import FileStore

# The shares of the progress bar for reading and for the folds. Ranking has the rest.
READING, FITTING = 0.03, 0.92
SHOWN_COVERAGES = (0.8, 0.9, 0.95)
COVERAGE_STEPS = 1000
MAJORITY, AVERAGE = "majority_class", "pool_average"


@dataclass(frozen=True)
class Contender:
    name: str
    baseline: bool
    method: Method | None
    # One for each fold.
    trials: Sequence[Trial]


@dataclass(frozen=True)
class Comparison:
    evaluation: Evaluation
    warnings: list[str]
    # Of the request's first method.
    trials: Sequence[Trial]
    answers: HeldOut
    data: Labelled


def run_evaluation(work: Work) -> Finished:
    found = compare(EvaluationPayload.model_validate(work.payload), work.files, assess=False)
    return Finished(found.evaluation.model_dump(mode="json"), found.warnings)


def run_assessment(work: Work) -> Assessment:
    """The evaluation of a version's own method."""
    payload = EvaluationPayload.model_validate(work.payload["order"])
    found = compare(payload, work.files, assess=True)
    answers = found.answers
    conformal = _conformal(payload, answers)
    sets = partial(conformal.sets, answers.probabilities, answers.labels)
    steps = np.arange(1, COVERAGE_STEPS + 1) / COVERAGE_STEPS
    importances = _importances(payload.plan.features, found.trials)
    quantifier = Quantifier.fit(answers, found.data.y, found.data.weight)
    return Assessment(
        evaluation=found.evaluation,
        importances=importances,
        **_behaviour(work, payload, found, importances),
        set_sizes=[
            SetSize(coverage=asked, size=np.average(sets(asked).sum(1), weights=answers.weight))
            for asked in SHOWN_COVERAGES
        ],
        thresholds=conformal.thresholds[np.searchsorted(conformal.coverages, steps)].tolist(),
        quantifier=quantifier.to_json() if quantifier else None,
        recovery=Recovery.of(answers),
        warnings=[*payload.plan.warnings, *found.warnings],
    )


def _behaviour(
    work: Work, payload: EvaluationPayload, found: Comparison, importances: list[Importance]
) -> dict[str, Any]:
    """What the version itself shows. A job that format 1 queued names no version."""
    if "version" not in work.payload:
        return {}
    model = TypeAdapter(Version).validate_python(work.payload["version"]).read(work.files)
    ranks = {one.feature: rank for rank, one in enumerate(importances)}
    features = sorted(model.encoder.columns, key=lambda one: ranks.get(one.name, 0))
    data, fields = found.data, dict[str, Any]()
    fields["reasons"] = reason_sizes(model, data, payload.request.seed)
    if model.target.ordered and importances:
        fields["dependences"] = dependences(
            model.encoder, model.predictor, data, features, payload.request.seed
        )
    if led := [trial.leading for trial in found.trials if trial.leading]:
        rows, leading = map(np.concatenate, zip(*led, strict=True))
        fields["trust"] = trust_in_members(leading, data.frame[rows], features, model.target.name)
    return fields


def compare(payload: EvaluationPayload, files: FileStore, assess: bool) -> Comparison:
    """To `assess` is to find importances too, and to test only the folds that a report needs."""
    target = payload.plan.target_column()
    data = read_labelled(files, payload.dataset, target, payload.request.weight)
    plan = payload.plan.model_copy(update={"group": payload.group})
    splitter, validation = find_splitter(plan, data, payload.request.seed)
    with explained([]):
        new, notes = make_folds(payload, splitter)
    count, notes, known = len(new), validation.warnings + notes, splitter.for_known_subjects
    new, of_known = (
        some[: -(-HELD_OUT_ROWS // len(some[0].test))] if assess and some else some
        for some in (new, known.folds(count, test_lone=False) if known else [])
    )
    folds = new + of_known
    tasks = []
    for entrant in payload.entrants:
        dsel = read_labelled(files, entrant.dsel, target, None) if entrant.dsel else None
        trial = partial(run_trial, payload, entrant, data, splitter, dsel)
        explain = assess and not entrant.baseline
        tasks += [partial(trial, explain and i < len(new), fold) for i, fold in enumerate(folds)]
    report(READING)
    with reporting(lambda done: report(READING + FITTING * done)), ticking(), explained(notes):
        results = iter(spread(tasks))

    contenders, refused = [], list(payload.refused)
    for entrant in payload.entrants:
        own = [next(results) for _ in folds]
        trials = [result for result in own if isinstance(result, Trial)]
        if len(trials) == len(own):
            contenders.append(Contender(entrant.name, entrant.baseline, entrant.method, trials))
        else:
            cause = next(result for result in own if not isinstance(result, Trial))
            refused.append(Refused(name=entrant.name, detail=str(cause)))
    if all(contender.baseline for contender in contenders):
        raise all_refused(refused)
    contenders += _averages(contenders, payload.request.decision or "mode")
    # One answer for all folds, as in a fit. Each fold's own would be worse than chance with groups.
    guess = partial(majority, data, len(target.classes), tested(new))
    guesses = [guess(len(fold.test)) for fold in folds]
    contenders.append(Contender(MAJORITY, True, None, guesses))
    # A method must beat a baseline to stand above it.
    contenders.sort(key=lambda one: not one.baseline)
    board, placings = _rank(payload, splitter, folds, len(new), contenders)
    evaluation = Evaluation(
        dataset=payload.dataset.name,
        target=target.name,
        classes=target.classes,
        ordered=target.ordered,
        rows=len(splitter.rows),
        held_out_rows=len(tested(new)),
        folds=count,
        **dict(validation),
        metric=payload.metric,
        higher_is_better=payload.metric in HIGHER_IS_BETTER,
        leaderboard=placings,
        refused=refused,
    )
    notes += [f"Left out {one.name}. {one.detail}" for one in refused]
    first = [one.baseline for one in contenders].index(False)
    return Comparison(evaluation, notes, contenders[first].trials, board.entries[first], data)


def _rank(
    payload: EvaluationPayload,
    splitter: Splitter,
    folds: list[Split],
    new: int,
    contenders: list[Contender],
) -> tuple[Leaderboard, list[Placing]]:
    """The first `new` folds give the ranking. Any others test known subjects."""
    request, ordered = payload.request, payload.plan.ordered

    def held_out(one: Contender, which: slice) -> HeldOut:
        rows, trials = tested(folds[which]), one.trials[which]
        probabilities = np.concatenate([trial.answers.probabilities for trial in trials])
        answers = HeldOut.of(splitter, rows, probabilities, request.decision or "mode", ordered)
        return replace(answers, labels=np.concatenate([trial.labels for trial in trials]))

    entries = [
        replace(
            held_out(one, slice(new)),
            known=held_out(one, slice(new, None)) if folds[new:] else None,
        )
        for one in contenders
    ]

    def fields(i: int) -> dict[str, object]:
        one = contenders[i]
        members = one.method and not one.baseline and one.method.describe().get("members")
        answers = [trial.answers for trial in one.trials[:new]]
        return {
            "name": one.name,
            "baseline": one.baseline,
            "method": one.method and one.method.model_dump(mode="json"),
            "fold_scores": [
                held_out(one, slice(f, f + 1)).score(payload.metric) for f in range(new)
            ],
            "fit_seconds": float(np.mean([trial.seconds for trial in one.trials])),
            "sets": Sets.of(entries[i], _conformal(payload, entries[i]), request.coverage),
            # A method that names no members, such as `auto`, may have others in every fold.
            **(Answers.joined(answers).member_fields(members) if members else {}),
        }

    board = Leaderboard(entries, payload.metric, payload.request.seed)
    return board, board.placings(fields)


def _conformal(payload: EvaluationPayload, answers: HeldOut) -> Conformal:
    by_class = payload.request.coverage_by == "class"
    each_of = np.array(payload.plan.class_counts) > 0 if by_class else None
    return Conformal.fit(answers, answers.ordered, each_of)


def _averages(contenders: Sequence[Contender], decision: Decision) -> list[Contender]:
    """The plain average of each distinct pool, from the very members that its method had."""
    pools: dict[str, Contender] = {}
    for one in contenders:
        if one.method and (recipe := pool_recipe(one.method)):
            pools.setdefault(recipe, one)
    return [
        Contender(
            AVERAGE if len(pools) == 1 else f"{AVERAGE} of {one.name}",
            True,
            None,
            [
                Trial(Answers(average), decide(average, decision), trial.seconds)
                for trial in one.trials
                if (average := trial.answers.average) is not None
            ],
        )
        for one in pools.values()
    ]


def _importances(features: Sequence[str], trials: Sequence[Trial]) -> list[Importance]:
    """The most important first, with the standard error between folds."""
    losses = np.array([trial.importances for trial in trials if trial.importances is not None])
    if not len(losses):
        return []
    errors = losses.std(axis=0) / np.sqrt(max(len(losses) - 1, 1))
    found = [
        Importance(feature=feature, loss=loss, standard_error=error)
        for feature, loss, error in zip(features, losses.mean(axis=0), errors, strict=True)
    ]
    return sorted(found, key=lambda one: -one.loss)


def all_refused(refused: Sequence[Refused]) -> Invalid:
    faults = [Fault(field="methods", message=f"{one.name}: {one.detail}") for one in refused]
    causes = " ".join(fault.message for fault in faults[:3])
    return Invalid(
        f"No method can be evaluated on this data. {causes}", *faults, code="method_refused"
    )


def pool_recipe(method: Method) -> str | None:
    """Equal for methods that fit the same pool, and `None` for one that has no `pool`."""
    if "pool" not in type(method).model_fields:
        return None
    return method.model_dump_json(include={"pool", "dsel", "scale", "class_weight"})
