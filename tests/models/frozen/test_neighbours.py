import numpy as np
import pytest

from ordsel.frozen.neighbours import Points


def brute_force(points, X, k, manhattan):
    distances = np.linalg.norm(X[:, None] - points, 1 if manhattan else 2, axis=2)
    found = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return found, np.take_along_axis(distances, found, axis=1)


KINDS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "duplicates": lambda rng, shape: rng.integers(3, size=shape) * 0.1,
    "all equal": lambda rng, shape: np.full(shape, 2.5),
    "one-hot": lambda rng, shape: np.eye(shape[1])[rng.integers(shape[1], size=shape[0])],
    "large offset": lambda rng, shape: 1.7e9 + rng.random(shape),
    "distant clusters": lambda rng, shape: 1e9 * rng.integers(2, size=shape) + rng.random(shape),
    "mixed scales": lambda rng, shape: rng.normal(size=shape) * np.logspace(-8, 8, shape[1]),
    "near ties": lambda rng, shape: rng.integers(2, size=shape) + rng.normal(size=shape) * 1e-9,
    "outliers": lambda rng, shape: rng.normal(size=shape) * 1e140 ** (rng.random(shape) < 0.002),
    "tiny": lambda rng, shape: rng.normal(size=shape) * 1e-162,
}


@pytest.mark.parametrize("manhattan", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_equals_float64_brute_force(kind, manhattan):
    rng = np.random.default_rng(0)
    for rows in 1, 15, 17, 256, 257, 700, 4500:
        features, queries = rng.choice([1, 2, 5, 33]), rng.choice([1, 3, 70])
        k = min(rows, rng.choice([1, 7, 300]))
        points, X = np.split(KINDS[kind](rng, (rows + queries, features)), [rows])
        X[::5] = points[0]
        found, distances = Points(points=points, manhattan=manhattan).nearest(X, k)
        expected, expected_distances = brute_force(points, X, k, manhattan)
        np.testing.assert_array_equal(found, expected)
        np.testing.assert_array_equal(distances, expected_distances)


@pytest.mark.parametrize("far", [1e15, 1e25, 1e150])
def test_a_query_beyond_float32(far):
    points = np.random.default_rng(0).normal(size=(600, 3))
    X = np.array([[far, 0, 1], [-far, far, 0]])
    found, _ = Points(points=points).nearest(X, 5)
    np.testing.assert_array_equal(found, brute_force(points, X, 5, False)[0])


def test_refuses_more_neighbours_than_points():
    with pytest.raises(ValueError, match="4 neighbours"):
        Points(points=np.eye(3)).nearest(np.eye(3), 4)


def test_a_row_with_nan_gets_points_that_exist():
    found, _ = Points(points=np.eye(3)).nearest(np.array([[np.nan, 0, 0]]), 2)
    assert set(found.ravel()) <= {0, 1, 2}
