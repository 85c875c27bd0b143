"""What a search tries when the model must keep monotone constraints."""

from dataclasses import replace

from ordsel.auto.candidates import SMALL_ROWS, Candidate
from ordsel.auto.folds import BRIEF_SECONDS
from ordsel.core.decision import Decision, follows_order
from ordsel.core.training import Outline
from ordsel.learners.base import Learner
from ordsel.learners.catalogue import default_extra_trees
from ordsel.learners.linear import LogisticRegression
from ordsel.learners.out_of_fold import INNER_FOLDS
from ordsel.learners.trees import GradientBoosting
from ordsel.methods.ordinal import SPECS


def constrained_candidates(outline: Outline, budget: float) -> list[Candidate]:
    """As `candidates`. A blend of them keeps the constraints, since each does."""
    cuts, small = len(outline.class_counts) - 1, outline.rows <= SMALL_ROWS
    count = 40 if budget < BRIEF_SECONDS else 150
    trees = default_extra_trees().model_copy(update={"n_estimators": count, "max_features": 1.0})
    boosting = GradientBoosting(
        max_iter=count,
        learning_rate=12 / count,
        max_leaf_nodes=6 if small else 31,
        min_samples_leaf=10,
        l2_regularization=1,
    )

    def linear(name: str, kind: str, **parameters: object) -> Candidate:
        return Candidate(name, SPECS[kind](**parameters), 0.01 * cuts, 1e-7 * cuts, 1, 50_000, 0.2)

    def of_trees(name: str, kind: str, learner: Learner, fits: int) -> Candidate:
        per_cell = 1e-8 if learner is boosting else 3e-8
        seconds = 1e-3 * count * fits, per_cell * count * fits
        return Candidate(name, SPECS[kind](learner=learner), *seconds)

    logistic, regressions = LogisticRegression(), INNER_FOLDS + 1
    by_cut = of_trees("Frank-Hall, boosting", "frank_hall_monotone", boosting, cuts)
    return [
        linear("proportional odds", "proportional_odds"),
        linear("Frank-Hall, logistic", "frank_hall_monotone", learner=logistic),
        replace(by_cut, share=0.7),
        of_trees("extra trees, thresholds", "threshold_regression", trees, regressions),
        of_trees("boosted regression, thresholds", "threshold_regression", boosting, regressions),
        of_trees("Frank-Hall, extra trees", "frank_hall_monotone", trees, cuts),
        linear("continuation ratio", "continuation_ratio", learner=logistic),
    ]


def constrained_decisions(rules: list[Decision], classes: int) -> list[Decision]:
    """Those under which the label keeps the constraints too."""
    return [rule for rule in rules if follows_order(rule, classes)] or ["median"]
