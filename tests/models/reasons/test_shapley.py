import tracemalloc

import numpy as np
import pytest
from scipy.special import expit, softmax

from ordsel.core.decision import Costs
from ordsel.reasons import Reference, find_reasons, shapley
from ordsel.reasons.coalitions import coalitions, count_coalitions
from tests.models.reasons.brute_force import as_matrix, reference_of
from tests.models.reasons.brute_force import shapley as brute_force


def tangled(X):
    """Three classes, in which every column but the first interacts with all the others."""
    rest = X[:, 1:]
    score = np.sin(rest * np.arange(1, X.shape[1])).sum(axis=1) / 2
    return softmax(np.column_stack([0 * score, score, X[:, -1] * score]), axis=1)


def reasons(probabilities, X, reference, **options):
    names = [f"x{j}" for j in range(reference.n_features)]
    options = {"ordered": True} | options
    return as_matrix(find_reasons(probabilities, X, reference, names, **options))


def table(width, rows=100):
    X = np.random.default_rng(width).normal(size=(rows, width))
    return X, reference_of(X)


@pytest.mark.parametrize("width", [2, 5, 10])
def test_up_to_ten_features_are_exact(width):
    X, reference = table(width)
    expected = brute_force(lambda rows: tangled(rows) @ [0, 1, 2], X[0], reference.rows)
    np.testing.assert_allclose(reasons(tangled, X[:1], reference)[0], expected, atol=1e-12)


def test_the_columns_of_a_feature_move_together():
    X, _ = table(6)
    reference = Reference.of(X, [slice(3, 6), slice(0, 1), slice(1, 3)])
    owners = np.array([1, 2, 2, 0, 0, 0])
    expected = brute_force(lambda rows: tangled(rows) @ [0, 1, 2], X[0], reference.rows, owners)
    np.testing.assert_allclose(reasons(tangled, X[:1], reference)[0], expected, atol=1e-12)


def test_without_an_order_it_is_the_probability_of_the_label_that_was_decided():
    X, reference = table(4)
    costs = [[0, 1, 1], [1, 0, 1], [3, 3, 0]]
    labels = (tangled(X[:10]) @ costs).argmin(axis=1)
    assert (labels != tangled(X[:10]).argmax(axis=1)).any()
    found = reasons(tangled, X[:10], reference, ordered=False, decision=Costs(costs=costs))
    for row, label, own in zip(X, labels, found, strict=False):
        expected = brute_force(lambda rows, k=label: tangled(rows)[:, k], row, reference.rows)
        np.testing.assert_allclose(own, expected, atol=1e-12)


def test_sampled_reasons_are_near_the_exact_ones():
    X, reference = table(11)
    expected = brute_force(lambda rows: tangled(rows) @ [0, 1, 2], X[0], reference.rows)
    found = reasons(tangled, X[:1], reference)[0]
    assert np.abs(found - expected).max() < 0.1 * np.abs(expected[2:]).max()


def test_sampled_reasons_are_exact_if_features_interact_only_in_pairs():
    X, reference = table(40)

    def pairwise(X):
        high = 0.5 + (X[:, 0] * X[:, 1] + X[:, 2]) / 100
        return np.column_stack([1 - high, high])

    expected = brute_force(lambda rows: pairwise(rows)[:, 1], X[0, :3], reference.rows[:, :3])
    found = reasons(pairwise, X[:1], reference)[0]
    np.testing.assert_allclose(found, np.pad(expected, (0, 37)), atol=1e-12)


@pytest.mark.parametrize("ordered", [True, False])
@pytest.mark.parametrize("width", [1, 3, 11, 30])
def test_they_add_up_and_depend_on_no_batch(width, ordered, monkeypatch):
    X, reference = table(width)
    whole = reasons(tangled, X[:7], reference, ordered=ordered)
    np.testing.assert_allclose(whole[:, 2:].sum(axis=1), whole[:, 1] - whole[:, 0], atol=1e-12)
    assert not whole[:, 2].any(), "a feature that the model ignores gets exactly nothing"
    coalitions.cache_clear()
    monkeypatch.setattr(shapley, "TURN_VALUES", 5000)
    assert np.array_equal(reasons(tangled, X[[5, 2]], reference, ordered=ordered), whole[[5, 2]])


@pytest.mark.parametrize("features", [1, 10, 11, 500])
def test_the_stated_count_is_what_is_asked(features):
    assert len(coalitions(features, 8).order) == count_coalitions(features, 8)


def test_a_wide_table_takes_little_memory():
    X, reference = table(1000)

    def first(X):
        return np.column_stack([expit(-X[:, 0]), expit(X[:, 0])])

    reasons(first, X[:1, :2], reference_of(X[:, :2]))
    tracemalloc.start()
    found = reasons(first, X[:2], reference)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(found[:, 2], found[:, 1] - found[:, 0])
    assert peak < 25e6  # all the mixtures of one row would be 128 MB
