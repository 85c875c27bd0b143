import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingClassifier

from ordsel.frozen.freeze import form_of
from ordsel.frozen.inputs import Inputs
from ordsel.frozen.tree_layouts import SWEEP_RUN, WALK_RUN, Sweep, Walk
from ordsel.kernels.tree_layouts import SPLIT
from ordsel.kernels.trees import ABREAST, LANES, sweep, walk

X = np.random.default_rng(0).normal(size=(600, 2))


def frozen(learner):
    return form_of(learner, Inputs.finite(learner.n_features_in_))


def small(trees):
    return Sweep.of(trees.splits, trees.roots, trees.leaves)


def swept(trees, rows):
    return sweep(rows, *small(trees), trees.slots, trees.divisor, trees.bias, False)


def walked(trees, rows):
    return walk(rows, *trees._walk, trees.slots, trees.divisor, trees.bias, False)


def forest(leaves):
    return ExtraTreesRegressor(4, max_leaf_nodes=leaves, random_state=0).fit(X, X.prod(axis=1))


@pytest.mark.parametrize("leaves", [2, 33, 256])
@pytest.mark.parametrize("rows", [1, LANES, 2 * LANES + 1])
def test_a_sweep_finds_the_leaves_that_scikit_learn_does(leaves, rows):
    learner = forest(leaves)
    trees, new = frozen(learner), np.random.default_rng(1).normal(size=(rows, 2))
    assert (small(trees).runs[:, 2].max() == SWEEP_RUN) == (leaves == 256)
    assert_allclose(swept(trees, new)[:, 0], learner.predict(new), atol=1e-12)
    assert_array_equal(walked(trees, new), swept(trees, new))


def test_a_walk_finds_the_leaves_when_a_feature_has_several_runs():
    learner = ExtraTreesRegressor(5 * ABREAST + 1, random_state=0).fit(X, X.prod(axis=1))
    trees = frozen(learner)
    assert trees._walk.runs[:, 2].max() == WALK_RUN
    edges = trees.splits["threshold"]
    new = np.random.default_rng(1).choice([*edges, *np.nextafter(edges, 9), -9, 9], (2101, 2))
    assert_allclose(walked(trees, new)[:, 0], learner.predict(new), atol=1e-12)
    assert_array_equal(walked(trees, new)[:30], [walked(trees, row[None])[0] for row in new[:30]])


def test_rows_on_a_threshold_get_the_same_bits_alone_as_in_a_batch():
    learner = HistGradientBoostingClassifier(max_iter=10).fit(X, np.digitize(X.sum(1), [-1, 1]))
    trees = frozen(learner)
    edges = trees.splits["threshold"][:300]
    new = np.random.default_rng(1).choice([*edges, *np.nextafter(edges, 9)], (300, 2))
    assert trees._most_walked < len(new)
    assert_allclose(trees(new)[:, 0], learner.predict_proba(new), atol=1e-12)
    assert_array_equal(trees(new), [trees(row[None])[0] for row in new])


def test_a_tree_may_be_one_leaf():
    trees = frozen(ExtraTreesRegressor(2).fit(X, np.full(len(X), 3.0)))
    assert_array_equal([swept(trees, X), walked(trees, X)], 3)


def test_a_larger_tree_is_not_swept():
    assert small(frozen(forest(257))) is None


def test_splits_and_leaves_that_a_file_shares_are_not_multiplied():
    assert Sweep.of(np.zeros(0, SPLIT), np.full(9, -1), np.ones((1, 1))) is None
    ladder = np.zeros(7, SPLIT)
    ladder["children"] = np.array([1, 2, 3, 4, 5, 6, -1])[:, None]
    assert Sweep.of(ladder, np.zeros(9, int), np.ones((1, 1))) is None
    assert len(Walk.of(ladder, np.zeros(9, int), np.ones((1, 1))).nodes) == 15
