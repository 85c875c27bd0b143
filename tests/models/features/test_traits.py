"""Large and ordered categories, codes, the parts of dates, gaps and extreme values."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from ordsel.core.errors import Invalid
from ordsel.features import Encoder
from ordsel.learners.linear import Perceptron


def accuracy(learn, table, learner=None, **request):
    """Of a learner on the last quarter of the rows."""
    cut = 3 * table.height // 4
    encoder, training = learn(table[:cut], **request)
    learner = (learner or LogisticRegression(max_iter=500)).fit(training.X, training.y)
    return learner.score(encoder.from_frame(table[cut:]).X, table[cut:, "y"].to_numpy())


@pytest.mark.parametrize(
    ("spell", "classes", "fields"),
    [("p{}".format, 4, {"class_order": range(4)}), ("p{}".format, 40, {}), (int, 4, {})],
    ids=["ordered", "many classes", "whole numbers"],
)
def test_each_of_400_codes_is_learnt(learn, spell, classes, fields):
    random = np.random.default_rng(0)
    codes, own = random.integers(400, size=3200), random.integers(classes, size=400)
    table = pl.DataFrame({"product": [spell(code + 1000) for code in codes], "y": own[codes]})
    assert accuracy(learn, table, **fields) > 0.97


def test_a_whole_number_with_a_trend_is_no_code(learn):
    age = np.random.default_rng(0).integers(18, 80, 2000)
    assert learn(pl.DataFrame({"age": age, "y": age // 20}))[0].width == 1


def test_a_large_category_weighs_as_one_column_and_flags_new_levels(learn):
    codes = np.arange(3000) % 300
    table = pl.DataFrame({"c": [f"c{code}" for code in codes], "y": codes % 3})
    encoder, training = learn(table, group=False)
    assert training.X.var(axis=0).sum() == pytest.approx(1, abs=0.1)
    encoded = encoder.from_rows([["new"], [" C7"], ["c7"]])
    assert encoded.X[0].tolist() == [0] * 6 + [1]
    assert_array_equal(*encoded.X[1:])
    assert "'new'" in encoded.warnings[0]


def test_identifiers_that_are_named_as_features_are_not_stored(learn):
    table = pl.DataFrame({"mail": [f"u{i}@example.com" for i in range(99)], "y": np.arange(99) % 2})
    encoder, training = learn(table, features=["mail"])
    assert "example" not in str(encoder.dump())
    assert not training.X.any()


SIZES = pl.DataFrame({"size": ["M", "S", "L", None] * 20, "y": [1, 0, 2, 1] * 20})


def test_an_ordered_level_without_rows_is_one_step_from_its_neighbour(learn):
    order = ["s", "m", "l", "xl"]
    encoder, _ = learn(SIZES, ordered={"size": order})
    X, warnings = (encoded := encoder.from_rows([[level] for level in order])).X, encoded.warnings
    assert_allclose(X[:, -1], np.array([-1, 0, 1, 2]) * 1.5**0.5)
    assert (X[3, :-1].tolist(), warnings) == (X[2, :-1].tolist(), [])


def test_a_files_own_order_counts(upload, fit):
    rows = "".join(f"{size},{y}\n" for size, y in SIZES.drop_nulls().iter_rows())
    header = "@relation r\n@attribute size {S,M,L,XL}\n@attribute y numeric\n@data\n"
    encoder = fit(upload(header + rows))[2]
    assert (np.diff(encoder.from_rows([["S"], ["M"], ["L"], ["XL"]]).X[:, -1]) > 0).all()


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"ordered": {"size": ["S", "M"]}}, "lacks 'L'"),
        ({"ordered": {"size": ["S", "M", "L", "S"]}}, "'S' twice"),
        ({"ordered": {"y": [0, 1, 2]}}, "class_order"),
        ({"ordered": {"sise": ["S", "M", "L"]}}, "Did you mean 'size'"),
        ({"ordered": {"size": ["S", "M", "L"]}, "text": ["size"]}, "both"),
    ],
)
def test_a_bad_order_is_refused(learn, fields, cause):
    with pytest.raises(Invalid, match=cause):
        learn(SIZES, **fields)


@pytest.mark.parametrize(
    "rule",
    [
        lambda moment: moment.weekday() == 2,
        lambda moment: 9 <= moment.hour < 17,
        lambda moment: moment.day > 25,
        lambda moment: moment.month in (12, 1, 2),
    ],
    ids=["weekday", "hour", "day", "month"],
)
def test_the_parts_of_a_date_are_learnt(learn, rule):
    hours = np.random.default_rng(0).integers(24 * 1500, size=1200).tolist()
    moments = [datetime(1968, 1, 1) + timedelta(hours=hour) for hour in hours]
    table = pl.DataFrame({"at": moments, "y": [int(rule(moment)) for moment in moments]})
    table = table.with_columns(pl.col("at").dt.to_string("%F %T"))
    assert accuracy(learn, table, DecisionTreeClassifier(random_state=0)) == 1


@pytest.mark.parametrize("spread", [1, 0], ids=["numbers", "ticks"])
def test_being_missing_is_learnt(learn, spread):
    y = np.arange(200) % 2
    x = np.where(y, np.nan, 1 + spread * np.random.default_rng(0).normal(size=200))
    assert accuracy(learn, pl.DataFrame({"x": x, "y": y}).fill_nan(None)) == 1


@pytest.mark.parametrize("extreme", [99, 99999, -1e30, 1e150])
def test_an_extreme_value_costs_little(learn, extreme):
    X = np.random.default_rng(0).normal(size=(1200, 2))
    y = np.digitize(X.sum(axis=1), [-1, 1])
    clean = accuracy(learn, pl.DataFrame(X).with_columns(y=y))
    X[0, 0] = extreme
    assert accuracy(learn, pl.DataFrame(X).with_columns(y=y)) > clean - 0.02


def test_a_perceptron_does_not_follow_its_last_rows_where_classes_overlap(learn):
    random = np.random.default_rng(0)
    X = random.normal(size=(1200, 2))
    table = pl.DataFrame(X).with_columns(y=1 * (X.sum(axis=1) > random.normal(size=1200)))
    scores = [accuracy(learn, table, Perceptron().build(seed)) for seed in range(4)]
    assert min(scores) > accuracy(learn, table) - 0.02


def test_only_long_tails_are_bent_and_they_keep_their_order(learn):
    random = np.random.default_rng(0)
    tame = {
        "normal": random.normal(size=500),
        "exponential": random.exponential(size=500),
        "rare": (random.random(500) < 0.02) * 1.0,
        "two clusters": random.normal(size=500) + 1000 * (random.random(500) < 0.3),
    }
    table = pl.DataFrame(tame | {"wild": random.standard_cauchy(500), "y": np.arange(500) % 2})
    X, values = learn(table)[1].X, table.to_numpy()[:, :-1]
    assert_allclose(X[:, :4], ((values - values.mean(axis=0)) / values.std(axis=0))[:, :4])
    assert (np.diff(X[values[:, 4].argsort(), 4]) > 0).all()
    assert np.abs(X[:, 4]).max() < 4
    assert_array_equal(learn(table, scale=False)[1].X, values)


@pytest.mark.parametrize(
    ("j", "damage"),
    [
        (0, {"bend": [1, 0, 1]}),
        (0, {"bend": [0, 1, 0]}),
        (0, {"codes": np.zeros(2)}),
        (0, {"codes": np.zeros(2), "effects": np.zeros((3, 3))}),
        (1, {"indicators": np.array([0, 1, 2, 9])}),
        (1, {"indicators": np.full(4, -1)}),
        (1, {"positions": np.zeros(3)}),
        (1, {"effects": np.zeros((4, 3))}),
    ],
)
def test_damaged_parts_do_not_load(learn, j, damage):
    state = learn(SIZES.select(pl.col("y").alias("x"), pl.all()))[0].dump()
    state["columns"][j] |= damage
    with pytest.raises(ValueError, match="do not fit together"):
        Encoder.load(state)
