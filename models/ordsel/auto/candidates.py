"""The members that a search fits: cheap, and as unlike each other as possible."""

from dataclasses import dataclass, replace

import numpy as np

from ordsel.auto.folds import BRIEF_SECONDS
from ordsel.core.training import Outline
from ordsel.evaluation.peaks import NARROW_GAMMA
from ordsel.learners.base import Learner
from ordsel.learners.catalogue import Average, default_extra_trees
from ordsel.learners.gaussian_process import GaussianProcess
from ordsel.learners.linear import LogisticRegression, NaiveBayes
from ordsel.learners.nonlinear import Knn, Mlp, Svm
from ordsel.learners.trees import GradientBoosting, RandomForest
from ordsel.methods.base import Method
from ordsel.methods.ordinal import SPECS

SMALL_ROWS, LARGE_ROWS = 5000, 10_000
PROCESS_SAMPLE, SVM_SAMPLE = 3000, 10_000
# With less of either, a search has one round.
SEQUEL_ROWS, SEQUEL_SECONDS = 100, 30
# Above this many rows, one wide network does better than several narrow ones.
NARROW_ROWS = 2000
# That a wide network learns from, over all its epochs.
WIDE_ROWS = 800_000


@dataclass(frozen=True)
class Candidate:
    name: str
    member: Learner | Method
    overhead: float  # rough seconds for a fit
    per_cell: float  # and for each value in the table
    growth: float = 1.1  # time grows as this power of the rows
    max_rows: int = 10**9
    share: float = 0.4  # of the time left when its turn comes
    sequels: tuple[Candidate, ...] = ()  # slower ones, to try if this one helps

    def guess(self, features: int, tested: int, rows: int) -> float:
        """Seconds to fit and test, until one fit has been timed."""
        cells = features * (rows + tested / 10)
        return float(self.overhead + self.per_cell * cells * (rows / 500) ** (self.growth - 1))


def candidates(outline: Outline, budget: float, variance: float = 0) -> list[Candidate]:
    """In the order that they are tried. The first is fitted whatever the budget.

    `variance` is the sum of the features' own.
    """
    classes, small = len(outline.class_counts), outline.rows <= SMALL_ROWS
    scores = classes if classes > 2 else 1
    trees = 40 if budget < BRIEF_SECONDS else 200 if small else 100
    booster = _booster(outline, scores, budget)
    rounds = booster.max_iter * scores
    logistic = LogisticRegression(max_iter=300)
    if small:
        network = Mlp(hidden_layer_sizes=[32], solver="lbfgs", alpha=1, max_iter=150)
        mlp = Candidate("MLP", network, 0.1, 3e-6, 1)
    else:
        mlp = _annealed("MLP", outline, 32, 200_000)
    randomised = default_extra_trees().model_copy(
        update={"n_estimators": trees, "max_features": 0.5}
    )
    voters = Knn(n_neighbors=5, p=1)

    linear = Candidate("logistic regression", logistic, 0.01, 1e-7 * scores, 1, 50_000, 0.1)
    boosting = Candidate("gradient boosting", booster, 1e-3 * rounds, 1e-8 * rounds, 1, share=0.7)
    extra_trees = Candidate("extra trees", randomised, 1e-3 * trees, 3e-8 * trees)
    forest = Candidate(
        "random forest", RandomForest(n_estimators=trees // 2), 1e-3 * trees, 3e-8 * trees
    )
    process = _process("Gaussian process", GaussianProcess(length_spread=0.15))
    svm = Candidate("SVM", Svm(C=5), 0.03 + 1e-4 * classes**2, 1e-6, 2, max_rows=SVM_SAMPLE)
    large, ample = outline.rows > LARGE_ROWS, budget >= SEQUEL_SECONDS
    if outline.rows >= SEQUEL_ROWS and ample:
        slow = (_slow_boosting(outline, scores),)
        networks = (_slow_network(outline),) * (not large)
        # On many rows the quick network stops too early to show what a wide one can do.
        after_trees = slow + networks * (outline.rows > NARROW_ROWS)
        boosting = replace(boosting, sequels=after_trees)
        extra_trees = replace(extra_trees, sequels=(forest,) * outline.ordered + after_trees)
        mlp = replace(mlp, sequels=networks)
        # Up to their limit, the Gaussian processes find the kernel's width themselves.
        if outline.rows > PROCESS_SAMPLE and 1e-6 < variance < 1e6:
            narrow = Svm(C=5, gamma=NARROW_GAMMA / 2 / variance)
            svm = replace(svm, sequels=(replace(svm, name="narrow SVM", member=narrow, share=1),))
    rest = [
        Candidate("kNN", voters, 0.01, 1e-7, max_rows=100_000),
        _process("Gaussian process, own lengths", GaussianProcess()),
    ]
    if outline.ordered:
        cuts = 0.01 * classes, 1e-7 * classes, 1, 50_000, 0.2
        regression, rounds = SPECS["threshold_regression"](learner=booster), 4 * booster.max_iter
        first = [
            Candidate("proportional odds", SPECS["proportional_odds"](), *cuts),
            Candidate(
                "Frank-Hall, logistic", SPECS["frank_hall_monotone"](learner=logistic), *cuts
            ),
            _process("Gaussian process, positions", GaussianProcess(targets="positions")),
        ]
        rest += [
            Candidate("boosted regression, thresholds", regression, 1e-3 * rounds, 1e-8 * rounds),
            Candidate("continuation ratio", SPECS["continuation_ratio"](learner=logistic), *cuts),
        ]
    else:
        first = [Candidate("naive Bayes", NaiveBayes(var_smoothing=0.01), 0.01, 1e-8, 1, 50_000)]
        rest += [forest]
    if small:
        return [linear, *first, extra_trees, process, svm, boosting, mlp, *rest]
    if not large:
        return [linear, boosting, extra_trees, mlp, *first, process, svm, *rest]
    # The first round takes most of the time here, so the networks cannot wait for a second.
    wide, wider = (
        [replace(_annealed(name, outline, width, WIDE_ROWS), share=0.7)] * ample
        for name, width in (("wide MLP", 128), ("wider MLP", 192))
    )
    field = [linear, mlp, replace(boosting, share=0.9), *wide, extra_trees, *first, *wider, *rest]
    # A kernel method could see only a small part of the rows.
    return [one for one in field if not isinstance(one.member, GaussianProcess)]


def _booster(outline: Outline, scores: int, budget: float) -> GradientBoosting:
    if outline.rows <= SMALL_ROWS:
        rounds = 30 if budget < BRIEF_SECONDS else 60
        return GradientBoosting(
            max_iter=rounds,
            learning_rate=6 / rounds,
            max_leaf_nodes=8,
            min_samples_leaf=10,
            max_features=0.4,
            max_bins=63,
            l2_regularization=1,
        )
    # When time is short, a few long steps over all rows beat many short ones over a sample.
    seconds = scores * (2e-3 + 4e-9 * outline.rows * outline.n_features)
    rounds = int(np.clip(0.15 * budget / seconds, 15, 200))
    return GradientBoosting(
        max_iter=rounds, learning_rate=min(round(12 / rounds, 3), 0.3), l2_regularization=1
    )


def _slow_boosting(outline: Outline, scores: int) -> Candidate:
    rounds, leaves = (200, 32) if outline.rows <= SMALL_ROWS else (300, 64)
    booster = GradientBoosting(
        max_iter=rounds,
        learning_rate=0.04,
        max_leaf_nodes=leaves,
        min_samples_leaf=10,
        max_features=0.3,
        l2_regularization=3,
    )
    trees = rounds * scores
    return Candidate("slow boosting", booster, 1e-3 * trees, 1e-8 * trees, 1, share=1)


def _slow_network(outline: Outline) -> Candidate:
    if outline.rows <= NARROW_ROWS:
        smooth = Mlp(
            hidden_layer_sizes=[16], activation="tanh", solver="lbfgs", alpha=0.1, max_iter=150
        )
        return Candidate("smooth MLPs", Average(of=[smooth] * 3), 0.2, 5e-6, 1, share=1)
    return replace(_annealed("wide MLP", outline, 128, WIDE_ROWS), share=1)


def _annealed(name: str, outline: Outline, width: int, rows: int) -> Candidate:
    """A network of two layers, which learns from about so many `rows` in all its epochs."""
    epochs = int(np.clip(rows // outline.rows, 3, rows // 8000))
    network = Mlp(
        hidden_layer_sizes=[width, width],
        solver="annealed",
        alpha=0.01,
        batch_size=128 if outline.rows <= SMALL_ROWS else 256,
        learning_rate_init=0.01,
        max_iter=epochs,
    )
    per_cell = 2e-10 * epochs * width * (1 + width / outline.n_features)
    return Candidate(name, network, 0.1, per_cell, 1)


def _process(name: str, learner: GaussianProcess) -> Candidate:
    return Candidate(name, learner, 0.15, 2e-6, growth=2, max_rows=PROCESS_SAMPLE)
