import numpy as np
import pytest

from ordsel.core.decision import Costs, decide, follows_order

PROBABILITIES = np.array([[0.4, 0.15, 0.1, 0.35], [0.5, 0, 0, 0.5], [0.1, 0.1, 0.1, 0.7]])


@pytest.mark.parametrize(("decision", "expected"), [("mode", [0, 0, 3]), ("median", [1, 0, 3])])
def test_mode_and_median(decision, expected):
    assert decide(PROBABILITIES, decision).tolist() == expected


def test_costs_are_indexed_by_true_then_predicted_class():
    missing_the_sick = Costs(costs=[[0, 1], [10, 0]])
    assert decide(np.array([[0.8, 0.2], [0.95, 0.05]]), missing_the_sick).tolist() == [1, 0]


@pytest.mark.parametrize(
    "decision",
    [
        "mode",
        "median",
        Costs(costs=[[0, 1, 4], [1, 0, 1], [4, 1, 0]]),
        Costs(costs=[[0, 1, 2], [5, 0, 1], [10, 5, 0]]),
        Costs(costs=[[0, 1, 2], [9, 0, 9], [2, 1, 0]]),
    ],
)
def test_which_decisions_follow_the_order(decision):
    rng = np.random.default_rng(0)
    before = np.sort(rng.random((2000, 2)))
    after = np.minimum(before, np.sort(rng.random((2000, 2))))
    lower, higher = (decide(np.diff(one, prepend=0, append=1), decision) for one in (before, after))
    assert (lower <= higher).all() == follows_order(decision, 3)
