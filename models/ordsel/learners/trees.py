"""Trees, forests and boosting."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field
from sklearn import ensemble, tree

from ordsel.core.errors import Refusal
from ordsel.core.schemas import Share
from ordsel.core.training import Outline
from ordsel.learners.base import Count, Iterations, Learner

Leaves = Annotated[int, Field(ge=2, le=10**7)]
Depth = Annotated[int, Field(ge=1, le=1000)]

# On noisy data a tree grows about one node per row, so defaults cap both rows and leaves.
TREE_ROWS = 100_000
TREE_LEAVES = 25_000
TREE_OVERHEAD = 20_000


class _Tree(Learner):
    keeps_constraints = True

    criterion: Literal["gini", "entropy", "log_loss"] = "gini"
    max_depth: Depth | None = None
    min_samples_split: Annotated[int, Field(ge=2, le=10**9)] = 2
    min_samples_leaf: Count | None = Field(None, description="Default: 1 per 25,000 rows.")
    max_features: Literal["sqrt", "log2"] | Count | Share | None = None
    max_leaf_nodes: Leaves | None = None
    min_impurity_decrease: float = Field(0, ge=0, le=1)
    ccp_alpha: float = Field(0, ge=0, le=1)
    class_weight: Literal["balanced"] | None = None

    def resolve(self, outline: Outline) -> Self:
        leaf = self.min_samples_leaf or -(-self._rows(outline) // TREE_LEAVES)
        return super().resolve(outline).model_copy(update={"min_samples_leaf": leaf})

    def size(self, outline: Outline) -> float:
        leaves = self._rows(outline) / (self.min_samples_leaf or 1) / 2
        leaves = min(leaves, self.max_leaf_nodes or leaves, 2.0 ** (self.max_depth or 64))
        return TREE_OVERHEAD + leaves * (20 + 4 * len(outline.class_counts))

    def _rows(self, outline: Outline) -> int:
        return outline.rows


class DecisionTree(_Tree):
    estimator = tree.DecisionTreeClassifier
    regressor = tree.DecisionTreeRegressor

    kind: Literal["decision_tree"] = "decision_tree"
    splitter: Literal["best", "random"] = "best"


class _Forest(_Tree):
    n_estimators: int = Field(100, ge=1, le=5000)
    max_features: Literal["sqrt", "log2"] | Count | Share | None = "sqrt"
    bootstrap: bool | None = None
    max_samples: Share | None = Field(
        None, description="Share of rows drawn for each tree. Default: at most 100,000 rows."
    )

    def resolve(self, outline: Outline) -> Self:
        samples = self.max_samples
        if self.bootstrap is False and samples:
            raise Refusal(
                "max_samples needs bootstrap. Set bootstrap to true, or drop max_samples."
            )
        if self.bootstrap is not False and not samples and outline.rows > TREE_ROWS:
            samples = TREE_ROWS / outline.rows
        update = {"max_samples": samples, "bootstrap": bool(self.bootstrap or samples)}
        return super(_Forest, self.model_copy(update=update)).resolve(outline)

    def size(self, outline: Outline) -> float:
        return self.n_estimators * super().size(outline)

    def _rows(self, outline: Outline) -> int:
        return max(round(outline.rows * (self.max_samples or 1)), 1)


class RandomForest(_Forest):
    estimator = ensemble.RandomForestClassifier
    regressor = ensemble.RandomForestRegressor

    kind: Literal["random_forest"] = "random_forest"
    bootstrap: bool | None = True


class ExtraTrees(_Forest):
    estimator = ensemble.ExtraTreesClassifier
    regressor = ensemble.ExtraTreesRegressor

    kind: Literal["extra_trees"] = "extra_trees"
    bootstrap: bool | None = Field(None, description="Default: only above 100,000 rows.")


class GradientBoosting(Learner):
    """Histogram gradient boosting."""

    estimator = ensemble.HistGradientBoostingClassifier
    regressor = ensemble.HistGradientBoostingRegressor
    keeps_constraints = True

    kind: Literal["gradient_boosting"] = "gradient_boosting"
    learning_rate: Share = 0.1
    max_iter: Iterations = 100
    max_leaf_nodes: int = Field(31, ge=2, le=4096)
    max_depth: Depth | None = None
    min_samples_leaf: Count = 20
    l2_regularization: float = Field(0, ge=0, le=1e9)
    max_features: Share = 1.0
    max_bins: int = Field(255, ge=2, le=255)
    class_weight: Literal["balanced"] | None = None

    def parameters(self) -> dict[str, Any]:
        # Early stopping would fail on a class of one row.
        return {**super().parameters(), "early_stopping": False}

    def size(self, outline: Outline) -> float:
        trees = self.max_iter * len(outline.class_counts)
        return trees * (TREE_OVERHEAD + 28 * self.max_leaf_nodes)
