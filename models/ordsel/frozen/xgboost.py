"""XGBoost's estimators, read from their models as JSON. The library itself is not imported."""

from itertools import pairwise
from typing import Any

import numpy as np
import orjson

from ordsel.core.arrays import Vector
from ordsel.frozen.block import Block
from ordsel.frozen.categories import by_position, recoded
from ordsel.frozen.inputs import Inputs, Source, Unfrozen, chained
from ordsel.frozen.missing import Blanks
from ordsel.frozen.nodes import Nodes, among, as_float64
from ordsel.frozen.trees import Trees

_CLASSIFYING = "binary:logistic", "multi:softprob", "multi:softmax"
_REGRESSING = "reg:squarederror", "reg:absoluteerror", "reg:pseudohubererror"


def from_xgboost(model: Any, inputs: Inputs) -> Block:
    learner = orjson.loads(memoryview(model.get_booster().save_raw("json")))["learner"]
    booster, objective = learner["gradient_booster"], learner["objective"]["name"]
    if booster["name"] == "gblinear":
        raise Unfrozen("its booster is gblinear, and only trees are read")
    if objective not in (_CLASSIFYING if hasattr(model, "predict_proba") else _REGRESSING):
        raise Unfrozen(f"its objective is {objective}")
    forest = booster.get("gbtree", booster)["model"]
    # After early stopping, the rounds past the best are kept but not asked.
    best = learner["attributes"].get("best_iteration")
    count = forest["iteration_indptr"][-1 if best is None else int(best) + 1]
    # dart's, which releases of XGBoost keep in either place.
    weights = forest.get("weight_drop") or booster.get("weight_drop") or [1] * count
    trees = [*map(_nodes, forest["trees"][:count], weights[:count], strict=True)]

    stored = forest.get("cats", {}).get("enc") or [{}] * len(inputs)
    codings = {
        j: by_position(levels)
        for j, kind in enumerate(learner["feature_types"])
        if kind == "c" and (levels := _levels(stored[j], inputs.sources[j]))
    }
    blanks = _blanks(model, inputs)
    codes, coded = recoded(codings, inputs)
    start = _start(learner["learner_model_param"], objective)
    # As leaves, since the sums are rounded to float32 from their very start.
    stumps = [Nodes.leaf(value) for value in start]
    slots = np.array([*range(len(start)), *forest["tree_info"][:count]])
    boosted = Trees.boosted(
        model, stumps + trees, slots, coded, np.zeros(len(start)), gaps=bool(blanks), single=True
    )
    return chained([codes, *blanks, boosted])


def _blanks(model: Any, inputs: Inputs) -> list[Block]:
    """Beside NaN, its own `missing` is missing, and so are the zeros of a sparse matrix."""
    markers = [model.missing] * (model.missing is not None and np.isfinite(model.missing).item())
    blocks: list[Block] = []
    for marker in [*markers, *[0] * inputs.sparse]:
        same = np.full(len(inputs), marker, np.float32)
        low = np.nextafter(as_float64(np.nextafter(same, -np.inf)), np.inf)
        blocks.append(Blanks(low=low, high=as_float64(same)))
    return blocks


def _start(parameters: dict[str, str], objective: str) -> Vector:
    """Each score before the first tree."""
    base = np.array(orjson.loads(parameters["base_score"]), np.float32)
    if objective == "binary:logistic":
        base = -np.log(1 / base - 1)
    return np.asarray(base + np.zeros(max(int(parameters["num_class"]), 1)))


def _nodes(tree: dict[str, Any], weight: float) -> Nodes:
    """A row goes left if it is below the condition, as float32, or not among the categories."""
    if int(tree["tree_param"]["size_leaf_vector"]) > 1:
        raise Unfrozen('its multi_strategy is "multi_output_tree"')
    left, right = tree["left_children"], tree["right_children"]
    conditions = np.array(tree["split_conditions"], np.float32)  # in a leaf, its value
    nodes = Nodes(
        np.array(left),
        np.array(right),
        np.array(tree["split_indices"]),
        as_float64(np.nextafter(conditions, -np.inf)),
        np.array(tree["default_left"]) == 0,
        (conditions * np.float32(weight)).astype(np.float64)[:, None],
    )
    # Pruning frees nodes, whose places may be taken by children of later ones.
    order = [0]
    for node in order:
        order += [left[node], right[node]] * (left[node] >= 0)
    place = {node: i for i, node in enumerate(order)}
    spans = (tree[f"categories_{name}"] for name in ("nodes", "segments", "sizes"))
    sides = {
        place[node]: among(tree["categories"][first : first + size])
        for node, first, size in zip(*spans, strict=True)
        if node in place and left[node] >= 0
    }
    return nodes.in_order(np.array(order)).with_categories(sides)


def _levels(stored: dict[str, Any], source: Source | None) -> list[Any] | None:
    """A column's categories in the order of their codes, or None if it holds the codes."""
    values, declared = stored.get("values"), source.categories if source else None
    if not values or "offsets" not in stored:
        return values or declared
    text = np.array(values).astype(np.uint8).tobytes()
    if text.isascii():
        return [text[start:end].decode() for start, end in pairwise(stored["offsets"])]
    # XGBoost counts characters where it means bytes, and so cuts such names short.
    names = [*map(str, declared or ())]
    if len(names) + 1 != len(stored["offsets"]) or not "".join(names).encode().startswith(text):
        raise Unfrozen("it has not kept the names of its categories, which are not ASCII. Give X")
    return declared
