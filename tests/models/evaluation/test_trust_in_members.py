from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from ordsel.evaluation.trust import leaders, trust_in_members
from ordsel.features.category import Category
from ordsel.features.quantity import Quantity

NUMBER = {"type": "number", "style": ".", "unit": "", "fill": 0, "centre": 0, "spread": 1}
FEATURES = [
    *(Quantity(name=name, **NUMBER) for name in ("noise", "x")),
    Category(name="town", type="category", levels=[*"abc"], fill=0),
]


def table(random, rows=1000):
    numbers = {"noise": random.normal(size=rows), "x": np.arange(rows)}
    levels = {"town": random.choice([*"abc"], rows), "y": random.integers(2, size=rows)}
    return pl.DataFrame(numbers | levels)


def test_equals_share_the_lead_and_only_those_selected_can_have_it():
    answer = {
        "competences": np.array([[0.9, 0.5, 0.5], [-2, -1, -3], [1, 1, 1]]),
        "selected": np.array([[0, 1, 1], [1, 1, 0], [0, 0, 0]], bool),
    }
    predictor = SimpleNamespace(outputs=answer, predict=lambda *_: answer)
    assert leaders(predictor, None).tolist() == [[0, 0.5, 0.5], [0, 1, 0], [0, 0, 0]]


def test_planted_regions_are_found():
    frame = table(np.random.default_rng(0))
    member = np.where(frame["x"] >= 800, 0, np.where(frame["town"] == "b", 1, 2))
    high, town, _ = trust_in_members(np.eye(3)[member], frame, FEATURES, "y")
    clear = [
        [(part.column, part.relation, part.value) for part in one.parts if part.clear]
        for one in (high, town)
    ]
    assert clear == [[("x", "≥", "800")], [("town", "is", "b"), ("x", "≤", "800")]]
    assert (high.share, high.parts[0].share) == pytest.approx((0.2, 1))


@pytest.mark.parametrize("share", [0.002, 0.5])
def test_chance_is_seldom_called_clear(share):
    random = np.random.default_rng(0)
    leading = 1.0 * (random.random((1000, 100)) < share)
    members = trust_in_members(leading, table(random), FEATURES, "y")
    assert sum(any(part.clear for part in one.parts) for one in members) <= 2
