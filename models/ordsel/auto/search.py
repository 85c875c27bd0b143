"""The method `auto` and its search: trials, rivals, the choice, and the winner's model."""

import time
import warnings
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import Field

from ordsel.auto.candidates import SVM_SAMPLE, candidates
from ordsel.auto.choice import Chooser, decisions
from ordsel.auto.constraints import constrained_candidates, constrained_decisions
from ordsel.auto.dynamic import rivals
from ordsel.auto.folds import SearchFolds
from ordsel.auto.mixes import Mix, Mixer, accurate_mix, fast_mix
from ordsel.auto.rounds import in_rounds
from ordsel.auto.summary import BLEND, Entry, Prefer, Recipe, Summary
from ordsel.auto.trials import Trial
from ordsel.core.arrays import Matrix
from ordsel.core.decision import NO_COSTS, Costs, Decision
from ordsel.core.errors import Refusal
from ordsel.core.metrics import ORDINAL_METRICS, Metric, default_metric
from ordsel.core.parallel import stage
from ordsel.core.splits import FOLDS
from ordsel.core.training import Outline, Training
from ordsel.evaluation.held_out import HeldOut
from ordsel.features import Plan
from ordsel.frozen import Block
from ordsel.frozen.predictor import Predictor
from ordsel.learners.out_of_fold import inner_folds
from ordsel.methods.base import Method
from ordsel.methods.blend import Blend, Blending, OrdinalBlend
from ordsel.tables.spelling import listing

# The rest is for choosing.
TRIAL_SHARE = 0.92


class SearchResult(NamedTuple):
    method: Method
    decision: Decision
    predictor: Predictor
    held_out: HeldOut
    summary: Summary


@dataclass(frozen=True)
class Entrant:
    """A blend of the trials has their `blocks`; any other method must be fitted if it wins."""

    name: str
    method: Method
    probabilities: Matrix
    cost: float
    blocks: list[Block] | None = None


class AutoSpec(Method):
    """Searches the ordinal methods if the classes are ordered, otherwise the selection methods."""

    family = "auto"

    kind: Literal["auto"] = "auto"
    metric: Metric | None = Field(
        None,
        description="Default: cost if there are costs, mae for ordered classes, or accuracy.",
    )
    time_budget: float = Field(60, ge=1, le=86_400, description="In seconds.")
    prefer: Prefer = Field(
        "accuracy",
        description="With speed, answers are much faster and a little less accurate.",
    )
    ordinal: bool | None = Field(
        None, description="Whether to search the ordinal methods. Default: if an order is given."
    )

    @property
    def needs_order(self) -> bool:
        return bool(self.ordinal) or self.metric in ORDINAL_METRICS

    def check_constraints(self) -> None:
        if self.ordinal is False:
            raise Refusal('`monotone` needs the ordinal methods. Drop "ordinal": false.')

    def resolve(self, outline: Outline) -> Self:
        ordinal = (outline.ordered or self.needs_order) if self.ordinal is None else self.ordinal
        if np.count_nonzero(outline.class_counts) < 2:
            raise Refusal("auto needs rows of at least two classes.")
        metric = self.metric or default_metric(ordinal, outline.has_costs)
        return self.model_copy(update={"ordinal": ordinal, "metric": metric})

    def guessed_family(self, plan: Plan) -> list[str]:
        """The warning for ordered classes, when the request has not said which family to search."""
        if (
            self.ordinal is not None
            or self.needs_order
            or plan.monotone
            or not plan.ordered
            or len(plan.classes) < 3
        ):
            return []
        if plan.order_given:
            family, remedy = "ordinal", 'are in no order, set "ordinal": false'
        else:
            family, remedy = "selection", 'go from low to high, set "ordinal": true'
        classes = listing(plan.classes)
        return [f"auto searches the {family} methods. If the classes {classes} {remedy}."]

    def fit(self, training: Training) -> Predictor:
        """The winner alone. `search` also gives its decision and request."""
        return search(self, training).predictor


def search(
    auto: AutoSpec,
    training: Training,
    decision: Decision | None = None,
    spent: float = 0,
    has_order: bool = False,
) -> SearchResult:
    """A given `decision` is kept. `spent` seconds of the budget are already gone.

    The classes may have an order, `has_order`, though the selection methods are searched.
    """
    metric, ordered, budget = auto.metric, auto.ordinal, auto.time_budget
    if metric is None or ordered is None:
        raise ValueError("Resolve the method first")
    if metric == "cost" and not isinstance(decision, Costs):
        raise Refusal(NO_COSTS)
    deadline = time.time() - spent + TRIAL_SHARE * budget
    folds = SearchFolds.of(training, ordered, OrdinalBlend if ordered else Blend, budget)
    tested = folds.tested
    everyone = np.arange(len(tested))
    runs = inner_folds(training.splitter.subset(tested), FOLDS)
    variance = float(training.X[folds.order[:SVM_SAMPLE]].var(axis=0).sum())
    first = candidates(folds.outline, budget, variance)
    if training.monotone:
        first = constrained_candidates(folds.outline, budget)
    # The caller chose none of these learners, so can do nothing about their warnings.
    with warnings.catch_warnings(record=True, action="ignore"), stage(0, TRIAL_SHARE):
        trials, bound = in_rounds(first, folds, budget, deadline)
    entrants = _fixed_blends(trials, folds)
    fast = auto.prefer == "speed"
    if not (ordered or fast):
        # A pool has every member, so the slow ones would have to be served too.
        quick = [trial for trial in trials if trial.candidate in first]
        dynamic, late = rivals(quick, folds, runs, deadline)
        entrants += [Entrant(**vars(rival)) for rival in dynamic]
        bound = bound or late

    counts = np.bincount(training.y, training.weight, training.n_classes)
    rules = [decision] if decision else decisions(metric, counts / counts.sum(), ordered)
    if training.monotone and not decision:
        rules = constrained_decisions(rules, training.n_classes)
    members = [trial.probabilities for trial in trials]
    rows = HeldOut.of(
        training.splitter, tested, members[0], decision or "mode", ordered or has_order
    )
    costs = np.array([trial.block.cost for trial in trials])
    mixer: Mixer = partial(fast_mix, smooth=bool(training.monotone)) if fast else accurate_mix
    # A rival wins by its score alone, whatever it costs.
    contenders = [] if fast else [one.probabilities for one in entrants]
    chooser = Chooser(rows, ordered, metric, rules, members, costs, mixer, contenders)
    chosen, blended = chooser.cross_validate(runs)
    # The choice serves new and known subjects alike, but the figures are for new ones.
    judged = np.sort(np.concatenate([run.test for run in runs]))
    new, known = np.split(judged, [np.searchsorted(judged, folds.new_rows)])
    mix, best = chooser.choose(everyone)
    honest = replace(chosen.subset(new), final=best.answers.subset(new))
    honest = replace(honest, known=chosen.subset(known) if training.noticed else None)
    blend = replace(_entrant(BLEND, mix, trials, folds), probabilities=blended)
    winner = blend if best.rival is None else entrants[best.rival]

    entrants = [blend, *entrants]
    field = [chooser.decided(one.probabilities) for one in entrants]
    shown = [
        min(
            (one for one in options if entrant is not winner or one.decision == best.decision),
            key=lambda one: one.answers.loss(metric),
        )
        for entrant, options in zip(entrants, field, strict=True)
    ]
    methods = [one.method.model_copy(update={"scale": auto.scale}) for one in entrants]
    method = methods[0 if best.rival is None else best.rival + 1]
    board = chooser.rank([one.answers.subset(new) for one in shown])
    leaderboard = [
        Entry(
            name=entrants[i].name,
            method=methods[i].model_dump(mode="json"),
            decision=shown[i].decision,
            score=board.entries[i].score(metric),
            chosen=entrants[i] is winner,
            microseconds=round(1e6 * entrants[i].cost, 3),
        )
        for i in board.ranking
    ]
    summary = Summary(
        family="ordinal" if ordered else "selection",
        metric=metric,
        prefer=auto.prefer,
        held_out_rows=len(honest.y),
        folds=folds.count // (1 + bool(len(known))),
        budget_bound=bound,
        request=Recipe(method=method.model_dump(mode="json"), decision=best.decision),
        leaderboard=leaderboard,
    ).scored_on(honest)
    return SearchResult(method, best.decision, _fitted(winner, training), honest, summary)


def _fixed_blends(trials: list[Trial], folds: SearchFolds) -> list[Entrant]:
    """Each member alone, and their plain average."""
    shares = dict(zip((one.candidate.name for one in trials), np.eye(len(trials)), strict=True))
    if len(trials) > 1:
        shares["plain average"] = np.ones(len(trials))
    return [_entrant(name, Mix(own), trials, folds) for name, own in shares.items()]


def _entrant(name: str, mix: Mix, trials: list[Trial], folds: SearchFolds) -> Entrant:
    used = [
        (trials[i], {"weight": float(shares[i]), "quick": quick})
        for quick, shares in ((True, mix.quick), (False, mix.shares))
        if shares is not None
        for i in shares.nonzero()[0]
    ]
    parts = [trial.part.model_copy(update=update) for trial, update in used]
    method = folds.blending.model_validate({"of": parts, "margin": mix.margin})
    answers = [trial.probabilities for trial in trials], folds.outline.ordered
    cost = mix.cost(*answers, np.array([trial.block.cost for trial in trials]))
    return Entrant(name, method, mix.answer(*answers), cost, [trial.block for trial, _ in used])


def _fitted(winner: Entrant, training: Training) -> Predictor:
    if isinstance(winner.method, Blending) and winner.blocks:
        return winner.method.assemble(winner.blocks)
    with warnings.catch_warnings(record=True, action="ignore"), stage(TRIAL_SHARE, 1):
        return winner.method.fit(training)
