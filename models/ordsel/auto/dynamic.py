"""Try the dynamic-selection methods on the members' held-out answers, with no further fit."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ordsel.auto.folds import SearchFolds
from ordsel.auto.trials import Trial
from ordsel.core.arrays import Matrix
from ordsel.core.splits import Split
from ordsel.frozen import pool_of
from ordsel.learners.out_of_fold import INNER_FOLDS
from ordsel.methods import selection
from ordsel.methods.selection import Pooled
from ordsel.selection.dsel import Dsel
from ordsel.selection.selector import Selector

REGIONS = 7, 15, 31
# No vote is weighted by a competence that weighs by distance: it would peak at the DSEL's rows.
SETTINGS: dict[str, dict[str, Any]] = {
    "a_posteriori": {"voting": "soft"},
    "a_priori": {"voting": "soft"},
    "ola": {"voting": "soft", "selection_method": "all"},
    "knora_u": {"voting": "soft"},
    "knora_e": {"voting": "soft"},
    "des_p": {"voting": "soft"},
}
_SPECS: dict[str, Any] = {spec.model_fields["kind"].default: spec for spec in selection.METHODS}


@dataclass(frozen=True)
class Rival:
    name: str
    method: Pooled
    probabilities: Matrix
    cost: float


def rivals(
    trials: Sequence[Trial], folds: SearchFolds, runs: list[Split], deadline: float
) -> tuple[list[Rival], bool]:
    """Each method's held-out answers, and whether there was no time for them.

    One run of the tested rows at a time is answered with the other runs as the DSEL, so that no
    row is its own neighbour.
    """
    members = [trial for trial in trials if trial.part.rows is None]
    most = min(folds.outline.rows, *(len(run.train) for run in runs))
    regions = [k for k in REGIONS if k <= most]
    if len(members) < 2 or not regions:
        return [], False
    # A winner has to be fitted again, with folds of its own.
    deadline -= (INNER_FOLDS + 1) * sum(trial.seconds for trial in members)
    if time.time() > deadline:
        return [], True
    entries = [trial.candidate.member.model_dump() for trial in members]
    methods: dict[str, Any] = {
        f"{kind}, k={k}": _SPECS[kind](pool=entries, k=k, **settings).resolve(folds.outline)
        for kind, settings in SETTINGS.items()
        for k in regions
    }
    pool = pool_of([trial.block for trial in members])
    X, y = folds.tested_rows, folds.training.y[folds.tested]
    answers = np.stack([trial.probabilities for trial in members], axis=1)
    probabilities = {name: answers.mean(axis=1) for name in methods}
    costs = {}
    for others, run in runs:
        dsel = Dsel.of(X[others], y[others], others, answers[others])
        nearest = dsel.points.nearest(X[run], max(regions))
        for name, method in methods.items():
            if time.time() > deadline:
                return [], True
            selector: Selector = method.assemble(pool, dsel, folds.training.seed)
            query = selector.query(X[run])
            query.probabilities, query.nearest = answers[run], nearest
            probabilities[name][run] = selector.respond(query, ["probabilities"])["probabilities"]
            costs[name] = selector.cost
    return [Rival(name, methods[name], probabilities[name], costs[name]) for name in methods], False
