"""scikit-learn's trees, forests and boosted trees."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor

from ordsel.frozen.block import Block
from ordsel.frozen.categories import ordinal_codings, recoded
from ordsel.frozen.inputs import Inputs, Unfrozen, chained
from ordsel.frozen.nodes import Nodes, as_float64
from ordsel.frozen.trees import Trees


def from_forest(forest: Any, inputs: Inputs) -> Trees:
    """A decision tree or a forest, for classification or regression."""
    if forest.is_categorical_ is not None:
        raise Unfrozen("it has categorical_features. Put an encoder before it instead")
    trees = [_nodes(member.tree_) for member in getattr(forest, "estimators_", [forest])]
    width = trees[0].values.shape[1]
    divisor = np.full(width, float(len(trees)))
    return Trees.of(trees, [0] * len(trees), inputs, np.zeros(width), divisor=divisor)


def from_gradient_boosting(model: Any, inputs: Inputs) -> Block:
    if model.init_ != "zero" and not (
        type(model.init_) in (DummyClassifier, DummyRegressor) and model.init is None
    ):
        raise Unfrozen("its `init` is an estimator")
    rate = model.learning_rate
    bias = model._raw_predict_init(np.zeros((1, model.n_features_in_), np.float32))[0]
    if model.loss == "exponential":
        rate, bias = 2 * rate, 2 * bias
    trees = [_nodes(member.tree_) for member in model.estimators_.ravel()]
    trees = [tree._replace(values=rate * tree.values) for tree in trees]
    slots = np.arange(len(trees)) % len(bias)
    return inputs.for_numbers(Trees.boosted(model, trees, slots, replace(inputs, raw=False), bias))


def from_histogram_boosting(model: Any, inputs: Inputs) -> Block:
    """It shows its trees only in private attributes. They read the categories first."""
    if model.loss in ("poisson", "gamma"):
        raise Unfrozen(f"its loss is {model.loss}")
    order, codings = np.arange(len(inputs)), {}
    if model.is_categorical_ is not None:
        order = np.argsort(~model.is_categorical_, kind="stable")
        encoder = model._preprocessor.named_transformers_["encoder"]
        codings = dict(zip(order.tolist(), ordinal_codings(encoder), strict=False))
    codes, inputs = recoded(codings, inputs)
    trees = [_binned(tree, order) for iteration in model._predictors for tree in iteration]
    slots = np.arange(len(trees)) % model.n_trees_per_iteration_
    bias = model._baseline_prediction.ravel()
    return chained([codes, Trees.boosted(model, trees, slots, inputs, bias)])


def _nodes(tree: Any) -> Nodes:
    sides = tree.children_left, tree.children_right
    missing_right = tree.missing_go_to_left == 0
    return Nodes(*sides, tree.feature, as_float64(tree.threshold), missing_right, tree.value[:, 0])


def _binned(tree: Any, features: Any) -> Nodes:
    nodes = tree.nodes
    is_split = nodes["is_leaf"] == 0
    left, right = (np.where(is_split, nodes[side].astype(int), -1) for side in ("left", "right"))
    sides = {
        node: np.unpackbits(bits.view(np.uint8), bitorder="little") == 0
        for node in np.flatnonzero(is_split & (nodes["is_categorical"] == 1)).tolist()
        for bits in [tree.raw_left_cat_bitsets[nodes["bitset_idx"][node]]]
    }
    split = features[nodes["feature_idx"]], nodes["num_threshold"], nodes["missing_go_to_left"] == 0
    return Nodes(left, right, *split, nodes["value"][:, None]).with_categories(sides)
