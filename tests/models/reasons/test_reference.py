from itertools import product

import numpy as np
import pytest
from scipy.sparse import csr_matrix
from scipy.stats import norm

from ordsel.reasons import Reference
from ordsel.reasons.typical import Typical
from tests.models.reasons.brute_force import reference_of

rng = np.random.default_rng(0)
TABLES = {
    "two rows": np.array([[1.0, 5], [2, 3]]),
    "three evenly spaced": np.arange(3.0)[:, None] * [1, 2],
    "one column": rng.normal(size=(41, 1)),
    "every combination": np.array([*product(range(5), repeat=4)], float),
    "flags": rng.random((5000, 3)) < 0.5,
    "rare flags": rng.random((300, 3)) < 0.02,
    "copies": np.repeat(rng.normal(size=(3, 4)), 50, axis=0),
    "a constant column": np.column_stack([np.ones(60), np.arange(60) % 2]),
}


@pytest.mark.parametrize("X", TABLES.values(), ids=TABLES)
def test_no_typical_row_is_a_training_row(X):
    rows = reference_of(X).rows
    assert len(rows) == np.clip(len(X) // 5, 1, 8)
    assert np.abs(rows[:, None] - X).max(axis=2).min() > 1e-4
    assert ((X.min(axis=0) <= rows) & (rows <= X.max(axis=0))).all()


def test_the_values_say_nothing_of_which_were_in_one_row():
    X = rng.integers(50, size=(200, 5))
    rows, of_shuffled = (reference_of(one).rows for one in (X, rng.permuted(X, axis=0)))
    assert np.array_equal(np.sort(rows, axis=0), np.sort(of_shuffled, axis=0))


def test_the_values_are_quantiles_that_no_outlier_moves():
    X = rng.normal(size=(5000, 1))
    X[::100] = 1e12
    expected = norm.ppf((np.arange(8) + 0.5) / 8)
    np.testing.assert_allclose(np.sort(reference_of(X).rows[:, 0]), expected, atol=0.2)


def test_features_that_go_together_still_do():
    a, b = rng.normal(size=(2, 500))
    rows = reference_of(np.column_stack([a, a, -a, b])).rows
    assert np.array_equal(rows[:, 0], rows[:, 1])
    together = np.corrcoef(rows.T)[0]
    assert together[2] < -0.99
    assert abs(together[3]) < 0.8


def test_a_category_has_its_levels_in_their_shares():
    X = np.eye(3)[rng.permutation(np.repeat([0, 1, 2], [50, 25, 25]))]
    rows = Reference.of(X, [slice(0, 3)]).rows
    assert rows.round().sum(axis=0).tolist() == [4, 2, 2]
    assert (rows.max(axis=1) >= 0.99).all()


def test_sparse_rows_and_rows_of_no_weight_change_nothing():
    X = rng.integers(3, size=(60, 4)).astype(float)
    expected = reference_of(X[:50]).rows
    assert np.array_equal(Typical.of(csr_matrix(X[:50])).numbers, expected)
    assert np.array_equal(reference_of(X, np.arange(60) < 50).rows, expected)


@pytest.mark.parametrize(("rows", "owners"), [(9, [0, 1]), (0, [0, 1]), (2, [0, 2]), (2, [0])])
def test_an_unsound_one_is_refused(rows, owners):
    with pytest.raises(ValueError, match="do not fit"):
        Reference(rows=np.zeros((rows, 2)), owners=np.array(owners))
