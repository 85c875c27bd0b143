"""A Gaussian process that tunes itself: the strongest single member on small tables."""

from typing import Any, Literal, Self

import numpy as np
from pydantic import Field
from sklearn.linear_model import LogisticRegression

from ordsel.core.arrays import Array, Matrix, Vector
from ordsel.core.errors import Refusal
from ordsel.core.splits import FOLDS, tested
from ordsel.core.training import Outline
from ordsel.core.validation import as_matrix
from ordsel.frozen import Block, Chain, freeze
from ordsel.frozen.predictor import PredictorBlock
from ordsel.frozen.thresholds import LinearThresholds
from ordsel.learners.base import Learner
from ordsel.learners.estimator import SplittingLearner
from ordsel.learners.gaussian_regression import regress
from ordsel.learners.out_of_fold import for_calibration, inner_folds
from ordsel.learners.thresholds import logit, solve

Targets = Literal["classes", "positions"]


class ProcessClassifier(SplittingLearner):
    """Regresses on the class indicators, or on the positions of ordered classes.

    A logistic or proportional-odds model turns the regression into probabilities. It is fitted to
    the leave-one-out predictions, which cost nothing more, or with groups or times to those of
    folds.
    """

    targets: Targets = "classes"
    length_spread: float = 1.0
    random_state: int = 0

    def fit(self, X: Any, y: Array, sample_weight: Vector | None = None) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        weight = np.ones(len(y)) if sample_weight is None else sample_weight / sample_weight.mean()
        weight = weight.clip(1e-9)
        ordinal = self.targets == "positions"
        Y = codes[:, None] * 1.0 if ordinal else np.eye(len(self.classes_))[codes]
        seed, splitter = self.random_state, self.splitter(codes, self.random_state)
        folds = [] if splitter.independent else inner_folds(splitter, FOLDS)
        process, answers = regress(as_matrix(X), Y, weight, self.length_spread, seed, folds)
        rows = tested(folds) if folds else splitter.rows
        rows, left_out = for_calibration(codes, rows, answers[rows], lambda others: answers[others])
        codes, weight = codes[rows], weight[rows]
        head: Block
        if ordinal:
            coefficients, thresholds, _ = solve(logit, left_out, codes, weight, alpha=0.1)
            classes = len(self.classes_)
            odds = LinearThresholds(
                n_features=1,
                n_classes=classes,
                present=np.arange(classes),
                coefficients=coefficients,
                thresholds=thresholds,
                link="logit",
            )
            head = PredictorBlock(predictor=odds)
        else:
            logistic = LogisticRegression(alpha=1 / 3, max_iter=300).fit(left_out, codes, weight)
            head = freeze(logistic, left_out)
        self.block_ = Chain(steps=[process, head])
        return self

    def predict_proba(self, X: Any) -> Matrix:
        return self.block_(as_matrix(X))[:, 0]

    def frozen_form(self) -> Block:
        return self.block_


PROCESS_ROWS = 5000


class GaussianProcess(Learner):
    """A Gaussian process that finds its own noise level and a length for each feature."""

    estimator = ProcessClassifier

    kind: Literal["gaussian_process"] = "gaussian_process"
    targets: Targets = Field("classes", description="Positions suit ordered classes.")
    length_spread: float = Field(
        1.0, ge=0, le=2, description="How far the features' lengths may differ. At 0 none does."
    )

    def resolve(self, outline: Outline) -> Self:
        if outline.rows > PROCESS_ROWS:
            raise Refusal(
                f"A gaussian_process takes at most {PROCESS_ROWS:,} rows, since its time grows "
                f"with their cube; this table has {outline.rows:,}. Use gradient_boosting or a "
                "sample."
            )
        return self

    def size(self, outline: Outline) -> float:
        return 8.0 * outline.rows * (outline.n_features + len(outline.class_counts))
