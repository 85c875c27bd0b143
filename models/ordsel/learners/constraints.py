"""A learner in the form whose output never moves against given directions."""

from collections.abc import Sequence
from typing import Any

from sklearn import preprocessing
from sklearn.base import clone
from sklearn.ensemble import VotingClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import Pipeline

from ordsel.core.errors import Refusal
from ordsel.learners.monotone_linear import MonotoneLogistic, MonotoneRidge

# Each leaves every column in its place and in its order.
_SCALERS = (
    preprocessing.StandardScaler,
    preprocessing.RobustScaler,
    preprocessing.MinMaxScaler,
    preprocessing.MaxAbsScaler,
)


def constrained(learner: Any, directions: Sequence[int]) -> Any:
    """For a regressor's prediction, or a binary classifier's chance of its second class."""
    if not any(directions):
        return learner
    # A list, because a tree classifier negates an array of int8 in place.
    directions, own = list(directions), learner.get_params(deep=False)
    if own.get("monotonic_cst") is not None:
        raise Refusal("Give either `monotone` or the learner's monotonic_cst, not both.")
    if "monotonic_cst" in own:
        return clone(learner).set_params(monotonic_cst=directions)
    if type(learner) is VotingClassifier and learner.voting == "soft":
        parts = [(name, constrained(part, directions)) for name, part in learner.estimators]
        return clone(learner).set_params(estimators=parts)
    if type(learner) is Pipeline and all(type(one) in _SCALERS for _, one in learner.steps[:-1]):
        name, last = learner.steps[-1]
        return clone(learner).set_params(**{name: constrained(last, directions)})
    if type(learner) is LogisticRegression and _is_plain(own):
        alpha = own["alpha"] if own["C"] == "deprecated" else 1 / own["C"]
        # scikit-learn's default of 100 is for a looser tolerance than that of `solve`.
        return MonotoneLogistic(alpha, max(own["max_iter"], 1000), own["class_weight"], directions)
    if type(learner) is Ridge and _is_plain(own):
        return MonotoneRidge(own["alpha"], directions)
    raise Refusal(
        f"{type(learner).__name__} cannot keep monotone constraints. These can: scikit-learn's "
        "trees, forests and histogram boosting; LogisticRegression and Ridge with an intercept "
        "and an L2 penalty; a soft vote of those; and a pipeline of scalers before one."
    )


def _is_plain(parameters: dict[str, Any]) -> bool:
    extras = parameters.get("l1_ratio") or parameters.get("positive")
    return bool(parameters["fit_intercept"] and not extras)
