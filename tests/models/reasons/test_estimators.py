import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_matrix
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from ordsel import (
    KNORAU,
    APosteriori,
    Auto,
    FrankAndHallTreeClassifier,
    OrdinalSelection,
    ProportionalOdds,
    StackedClassifier,
    ThresholdRegression,
)
from tests.catalogue.tiny import table
from tests.models.reasons.brute_force import as_matrix, shapley

X, POSITIONS = table()
ORDER = ["low", "medium", "high"]
y = np.array(ORDER)[POSITIONS.clip(max=2)]
POOL = [LogisticRegression(), GaussianNB(), DecisionTreeClassifier(max_depth=2, random_state=0)]
ESTIMATORS = [
    ProportionalOdds(class_order=ORDER),
    FrankAndHallTreeClassifier(LogisticRegression(), class_order=ORDER),
    ThresholdRegression(Ridge(), class_order=ORDER),
    OrdinalSelection([ProportionalOdds(), GaussianNB()], class_order=ORDER),
    APosteriori(POOL, random_state=0),
    StackedClassifier(POOL, random_state=0),
]


def worth(model, row):
    """From `predict_proba`, whose columns are sorted."""
    if hasattr(model, "class_order_"):
        return lambda rows: model.predict_proba(rows) @ [*map(ORDER.index, model.classes_)]
    return lambda rows: model.predict_proba(rows) @ (model.classes_ == model.predict(row))


@pytest.mark.parametrize("model", ESTIMATORS, ids=lambda model: model.kind)
def test_reasons_are_shapley_values_of_the_estimators_own_answers(model):
    with pytest.raises(NotFittedError):
        model.reasons(X)
    reasons = model.fit(X, y).reasons(X[:3])
    assert [*reasons.contributions] == ["x0", "x1", "x2"]
    for row, found in zip(X, as_matrix(reasons), strict=False):
        expected = shapley(worth(model, row[None]), row, model.typical_rows_)
        np.testing.assert_allclose(found, expected, atol=1e-12)
    with pytest.raises(ValueError, match="features"):
        model.reasons(X[:, :2])


@pytest.mark.parametrize("model", [ProportionalOdds(), KNORAU(random_state=0)])
def test_a_frame_gives_its_names(model):
    frame = pd.DataFrame(X[:40], columns=["a", "base", "c"])
    assert [*model.fit(frame, POSITIONS[:40] > 0).reasons(frame[:2]).contributions] == [
        "a",
        "base",
        "c",
    ]


@pytest.mark.parametrize("model", [ESTIMATORS[0], ESTIMATORS[3]], ids=lambda model: model.kind)
def test_sparse_rows(model):
    sparse = as_matrix(model.fit(csr_matrix(X), y).reasons(csr_matrix(X[:3])))
    np.testing.assert_allclose(sparse, as_matrix(model.fit(X, y).reasons(X[:3])), atol=1e-6)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("levels", [["own", "rent"], [3, 7]])
def test_a_pipeline_gets_only_cells_that_it_can_read(kind, levels):
    columns = {
        "home": np.array(levels)[(X[:, 1] > 0) * 1],
        "debt": X[:, 0].copy(),
        "spare": X[:, 2],
    }
    columns["debt"][::7] = np.nan
    frame = kind(columns)
    read = make_column_transformer((OneHotEncoder(), ["home"]), (SimpleImputer(), ["debt"]))
    member = make_pipeline(read, LogisticRegression()).fit(frame, y)
    cuts = FrankAndHallTreeClassifier(member, class_order=ORDER)
    for model in KNORAU([member, member], voting="soft"), cuts:
        found = as_matrix(model.fit(frame, y).reasons(frame[:4]))
        values = [worth(model, frame[i : i + 1])(frame[i : i + 1])[0] for i in range(4)]
        np.testing.assert_allclose(found[:, 1], values)
        np.testing.assert_allclose(found[:, 2:].sum(axis=1), found[:, 1] - found[:, 0])
        assert (np.abs(found[:, 2:4]) > 1e-4).all()
        np.testing.assert_allclose(found[:, 4], 0, atol=1e-12)
        np.testing.assert_allclose(as_matrix(model.reasons(frame[2:3])), found[2:3], atol=1e-12)


def test_none_in_a_column_of_objects_stays_none():
    home = pd.Series(np.array(["own", None, "rent"])[POSITIONS.clip(max=2)], dtype=object)
    frame = home.to_frame("home")
    member = make_pipeline(OneHotEncoder(), LogisticRegression())
    model = FrankAndHallTreeClassifier(member, class_order=ORDER).fit(frame, y)
    np.testing.assert_allclose(model.reasons(frame).value, worth(model, None)(frame))


def test_auto_has_one_contribution_for_a_column_of_any_type():
    rng = np.random.default_rng(0)
    moods = np.array(["awful slow rude", "plain fair usual", "lovely quick kind"])
    said = moods[POSITIONS.clip(max=2)]
    frame = pl.DataFrame(
        {
            "review": [f"the staff were {mood} on visit {i}" for i, mood in enumerate(said)],
            "shop": rng.choice([*"abcd"], len(y)),
            "id": np.arange(len(y)),
            "day": np.datetime64("2024-01-01") + rng.integers(700, size=len(y)),
            "spent": [None if i % 5 == 0 else rng.random() for i in range(len(y))],
        }
    )
    with pytest.warns(UserWarning):  # noqa: PT030
        model = Auto(ORDER, time_budget=1).fit(frame, y)
    reasons = model.reasons(frame[:6])
    sizes = {name: np.abs(own).mean() for name, own in reasons.contributions.items()}
    assert [*sizes] == ["review", "shop", "day", "spent"]
    assert sizes["review"] > 3 * sorted(sizes.values())[-2]
    np.testing.assert_allclose(reasons.value, model.predict_proba(frame[:6]) @ [0, 1, 2])
    np.testing.assert_allclose(sum(reasons.contributions.values()), reasons.value - reasons.base)
