"""The members that a search fits: cheap, and as unlike each other as possible."""

from dataclasses import dataclass

from models.learners.base import Learner
from models.learners.linear import LogisticRegression, NaiveBayes
from models.learners.nonlinear import Knn, Mlp, Svm
from models.learners.process import GaussianProcess
from models.learners.trees import ExtraTrees, GradientBoosting, RandomForest
from models.methods.base import Method
from models.methods.ordinal.decomposed import ContinuationRatio, FrankHallMonotone
from models.methods.ordinal.thresholded import ProportionalOdds, ThresholdRegression
from models.training import Outline

SMALL_ROWS = 5000


@dataclass(frozen=True)
class Candidate:
    """`overhead` and `per_cell` are rough seconds, used only until a first fit has been timed."""

    name: str
    member: Learner | Method
    overhead: float
    per_cell: float
    growth: float = 1.1  # time grows as this power of the rows
    max_rows: int = 10**9


def candidates(outline: Outline, brief: bool) -> list[Candidate]:
    """Most promising first. The very first is fitted whatever the budget.

    A `brief` search grows smaller ensembles.
    """
    classes = len(outline.class_counts)
    scores = classes if classes > 2 else 1
    trees = 40 if brief else 200
    if outline.rows <= SMALL_ROWS:
        boosting = GradientBoosting(
            max_iter=30 if brief else 60,
            learning_rate=0.2 if brief else 0.1,
            max_leaf_nodes=8,
            min_samples_leaf=10,
            max_features=0.4,
            max_bins=63,
            l2_regularization=1,
        )
        mlp = Mlp(hidden_layer_sizes=[32], solver="lbfgs", alpha=1, max_iter=150)
    else:
        trees //= 2
        boosting = GradientBoosting(
            max_iter=30 if brief else 200,
            learning_rate=0.25 if brief else 0.07,
            max_features=0.5,
            l2_regularization=1,
        )
        mlp = Mlp(hidden_layer_sizes=[64, 64], learning_rate_init=0.003, alpha=1e-3, max_iter=20)
    extra_trees = ExtraTrees(n_estimators=trees, max_features=0.5)
    rounds = boosting.max_iter * scores
    linear = LogisticRegression(max_iter=300)
    found = [
        Candidate("logistic regression", linear, 0.01, 1e-7 * scores),
        Candidate("extra trees", extra_trees, 1e-3 * trees, 3e-8 * trees),
        Candidate("gradient boosting", boosting, 1e-3 * rounds, 3e-8 * rounds),
        _process("Gaussian process", GaussianProcess(length_spread=0.15)),
        Candidate("SVM", Svm(C=5), 0.03 + 1e-4 * classes**2, 1e-6, growth=2, max_rows=10_000),
        Candidate("MLP", mlp, 0.1, 3e-6),
        Candidate("kNN", Knn(n_neighbors=10, weights="distance", p=1), 0.01, 1e-7, 1.1, 100_000),
        _process("Gaussian process, own lengths", GaussianProcess()),
    ]
    if not outline.ordered:
        forest = RandomForest(n_estimators=trees // 2)
        return [
            *found,
            Candidate("naive Bayes", NaiveBayes(var_smoothing=0.01), 0.01, 1e-8 * scores),
            Candidate("random forest", forest, 1e-3 * trees, 3e-8 * trees),
        ]
    cuts = 0.01 * classes, 1e-7 * classes
    regression = ThresholdRegression(learner=boosting)
    rounds = 4 * boosting.max_iter
    return [
        found[0],
        Candidate("proportional odds", ProportionalOdds(), 0.01, 1e-7),
        Candidate("Frank-Hall, logistic regression", FrankHallMonotone(learner=linear), *cuts),
        _process("Gaussian process, positions", GaussianProcess(targets="positions")),
        *found[1:],
        Candidate("continuation ratio", ContinuationRatio(learner=linear), *cuts),
        Candidate("boosted regression, thresholds", regression, 1e-3 * rounds, 3e-8 * rounds),
    ]


def _process(name: str, learner: GaussianProcess) -> Candidate:
    return Candidate(name, learner, 0.25, 1e-6, growth=2, max_rows=3000)
