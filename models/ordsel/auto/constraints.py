"""What a search tries when the model must keep monotone constraints."""

from ordsel.auto.candidates import SMALL_ROWS, Candidate
from ordsel.auto.folds import BRIEF_SECONDS
from ordsel.core.decision import Decision, follows_order
from ordsel.core.training import Outline
from ordsel.learners.base import Learner
from ordsel.learners.linear import LogisticRegression
from ordsel.learners.out_of_fold import INNER_FOLDS
from ordsel.learners.trees import GradientBoosting, RandomForest
from ordsel.methods.ordinal import SPECS


def constrained_candidates(outline: Outline, budget: float) -> list[Candidate]:
    """As `candidates`. A blend of them keeps the constraints, since each does."""
    cuts, regressions = len(outline.class_counts) - 1, INNER_FOLDS + 1
    count = 30 if budget < BRIEF_SECONDS else 60 if outline.rows <= SMALL_ROWS else 150
    logistic, forest = LogisticRegression(), RandomForest(n_estimators=count)
    deep = GradientBoosting(
        max_iter=count,
        learning_rate=min(12 / count, 0.3),
        min_samples_leaf=10,
        max_features=0.5,
        l2_regularization=1,
    )
    shallow = deep.model_copy(update={"max_leaf_nodes": 6})

    def linear(name: str, kind: str, **parameters: object) -> Candidate:
        return Candidate(name, SPECS[kind](**parameters), 0.01 * cuts, 1e-7 * cuts, 1, 50_000, 0.2)

    def of_trees(name: str, kind: str, learner: Learner, fits: int) -> Candidate:
        seconds = 1e-3 * count * fits, (3e-8 if learner is forest else 1e-8) * count * fits
        return Candidate(name, SPECS[kind](learner=learner), *seconds, share=0.5)

    boosted = [
        of_trees("boosted regression, thresholds", "threshold_regression", shallow, regressions),
        of_trees("Frank-Hall, boosting", "frank_hall_monotone", deep, cuts),
    ]
    return [
        linear("proportional odds", "proportional_odds"),
        linear("Frank-Hall, logistic", "frank_hall_monotone", learner=logistic),
        *(boosted if outline.rows <= SMALL_ROWS else boosted[::-1]),
        of_trees("Frank-Hall, shallow boosting", "frank_hall_monotone", shallow, cuts),
        of_trees("Frank-Hall, random forest", "frank_hall_monotone", forest, cuts),
        linear("continuation ratio", "continuation_ratio", learner=logistic),
    ]


def constrained_decisions(rules: list[Decision], classes: int) -> list[Decision]:
    """Those under which the label keeps the constraints too."""
    return [rule for rule in rules if follows_order(rule, classes)] or ["median"]
