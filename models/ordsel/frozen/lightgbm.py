"""LightGBM's estimators, read from their models as JSON. The library itself is not imported."""

from typing import Any

import numpy as np

from ordsel.core.arrays import Flags
from ordsel.frozen.block import Block
from ordsel.frozen.categories import Coding, by_position, recoded
from ordsel.frozen.inputs import Inputs, Unfrozen, chained
from ordsel.frozen.missing import Blanks
from ordsel.frozen.nodes import Nodes, among
from ordsel.frozen.trees import Trees

_CLASSIFYING = "binary", "multiclass"
_REGRESSING = "regression", "regression_l1", "huber", "fair", "quantile"
# Anything this small is zero to LightGBM.
_ZERO = float(np.float32(1e-35))


def from_lightgbm(model: Any, inputs: Inputs) -> Block:
    dump = model.booster_.dump_model()  # up to the best round, if it stopped early
    objective, *options = dump.get("objective", "a function").split()
    known = _CLASSIFYING if hasattr(model, "predict_proba") else _REGRESSING
    if objective not in known or "sqrt" in options:
        raise Unfrozen(f"its objective is {' '.join([objective, *options])}")
    scores, roots = dump["num_tree_per_iteration"], dump["tree_info"]
    factor = float(dict(one.split(":") for one in options).get("sigmoid", 1))
    if dump["average_output"]:  # a random forest
        factor /= len(roots) // scores
    zeros = np.zeros(len(inputs), bool)
    trees = [_nodes(root["tree_structure"], factor, zeros) for root in roots]
    codes, coded = recoded(_codings(dump, inputs), inputs)
    blanks = [Blanks(low=np.where(zeros, -_ZERO, 1), high=np.full(len(zeros), _ZERO))]
    slots, gaps = np.arange(len(trees)) % scores, bool(zeros.any())
    boosted = Trees.boosted(model, trees, slots, coded, np.zeros(scores), gaps=gaps)
    return chained([codes, *blanks * gaps, boosted])


def _nodes(root: dict[str, Any], factor: float, zeros: Flags) -> Nodes:
    """Also marks in `zeros` the features in which zero is missing."""
    nodes, sides = [root], {}
    rows: list[tuple[int, int, int, float, bool]] = []
    for i, node in enumerate(nodes):
        if "leaf_coeff" in node:
            raise Unfrozen("it has linear_tree set")
        if "leaf_value" in node:
            rows.append((-1, -1, 0, 0, False))
            continue
        feature, threshold = node["split_feature"], node["threshold"]
        if node["decision_type"] == "==":
            sides[i] = ~among([*map(int, str(threshold).split("||"))])
            threshold, missing_right = 0, True
        elif node["missing_type"] == "None":  # there were none, and one counts as zero
            missing_right = threshold < 0
        else:
            missing_right = not node["default_left"]
            zeros[feature] |= node["missing_type"] == "Zero"
        rows.append((len(nodes), len(nodes) + 1, feature, threshold, missing_right))
        nodes += node["left_child"], node["right_child"]
    left, right, features, thresholds, gaps = map(np.array, zip(*rows, strict=True))
    values = factor * np.array([[node.get("leaf_value", 0.0)] for node in nodes])
    around_zero = np.where(thresholds < 0, np.nextafter(-_ZERO, -1), _ZERO)
    thresholds = np.where(abs(thresholds) <= _ZERO, around_zero, thresholds)
    return Nodes(left, right, features, thresholds, gaps, values).with_categories(sides)


def _codings(dump: dict[str, Any], inputs: Inputs) -> dict[int, Coding]:
    """It keeps the categories of a pandas frame, but not the columns that they belong to."""
    if not (levels := dump["pandas_categorical"]):
        return {}
    inputs.require_raw()
    columns = [j for j, one in enumerate(inputs.sources) if one and one.categories is not None]
    if len(columns) != len(levels):
        infos = (dump["feature_infos"].get(name, {}) for name in dump["feature_names"])
        columns = [j for j, info in enumerate(infos) if info.get("values")]
    if len(columns) != len(levels):
        raise Unfrozen("it does not say which of its columns are categories. Give X")
    return dict(zip(columns, map(by_position, levels), strict=True))
