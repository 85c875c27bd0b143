import pickle
from dataclasses import replace
from datetime import date
from threading import Barrier, get_ident

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone

from ordsel import Auto, auto_estimator
from ordsel.auto import search, trials
from ordsel.auto.candidates import Candidate
from ordsel.core.training import Outline
from ordsel.features.frames import FEW_ROWS
from ordsel.fitting import fit_model
from ordsel.learners.linear import LogisticRegression
from ordsel.methods.blend import OrdinalBlend

pytestmark = pytest.mark.usefixtures("quick")

ORDER = ["low", "medium", "high"]


def shop(rows=120, seed=0):
    rng = np.random.default_rng(seed)
    size, colour = rng.normal(size=rows), rng.choice(["red", "green", "blue"], rows)
    X = pd.DataFrame(
        {
            "size": np.where(rng.random(rows) < 0.1, np.nan, size),
            "colour": pd.Categorical(colour),
            "price": [f"${dollars:,}.50" for dollars in rng.integers(900, 2000, rows)],
            "sold": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 99, rows), "D"),
            "new": rng.random(rows) < 0.5,
        }
    )
    return X, np.array(ORDER)[np.searchsorted([-0.2, 0.8], size + (colour == "red"))]


def test_pandas_polars_and_objects_give_one_model_that_clones_and_pickles():
    (X, y), (new, truth) = shop(), shop(seed=1)
    model = Auto(ORDER).fit(X, y)
    expected = model.predict_proba(new)
    assert model.classes_.tolist() == ORDER
    assert model.score(new, truth) > 0.7
    assert model.held_out_.score == model.search_.score < 0.3
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict_proba(new), expected)
    assert np.array_equal(model.predict_proba(new.iloc[:, ::-1].assign(other=1j)), expected)
    for convert in pl.from_pandas, lambda frame: frame.astype(object):
        assert np.array_equal(clone(model).fit(convert(X), y).predict_proba(convert(new)), expected)


@pytest.mark.parametrize("labels", [[30, 20, 10], [0.5, 1.0, 1.5], ["3", "2", "1"], ORDER])
def test_labels_keep_their_type_and_declared_order_even_without_rows(labels):
    X, y = shop()
    y = pd.Categorical.from_codes((y == "high") * 2, labels, ordered=True)
    with pytest.warns(UserWarning, match="searches the ordinal methods"):
        model = Auto().fit(X, pd.Series(y))
    assert [*map(repr, model.classes_.tolist())] == [*map(repr, labels)]
    assert (model.predict(X) == np.asarray(y)).mean() > 0.8


def test_a_member_on_a_sample_is_reproduced_when_columns_are_learnt_from_the_classes(monkeypatch):
    (X, y), sampled = shop(600), replace(search.candidates(Outline((9, 9), 1), 60)[0], max_rows=200)
    X["shop"] = [f"{label} {i % 40}" for i, label in enumerate(np.roll(y, 1))]
    monkeypatch.setattr(search, "candidates", lambda *_: [sampled])
    fits = []
    monkeypatch.setattr(auto_estimator, "fit_model", lambda *a: fits.append(a) or fit_model(*a))
    model = Auto(ORDER).fit(X, y, groups=False)
    plan, _, *rest = fits[0]
    twin, *_ = fit_model(plan, OrdinalBlend(**model.search_.request.method), *rest)
    rows = twin.encoder.from_frame(rest[0].frame).X
    assert np.array_equal(twin.predictor.predict(rows)["probabilities"], model.predict_proba(X))


def test_groups_and_times_split_the_rows_and_are_no_features():
    X, y = shop()
    model = Auto(ORDER).fit(X, y, groups=[f"g{i // 4}" for i in range(120)])
    assert (model.validation_.group, model.model_.encoder.features) == ("group", list(X))
    days = [date(2024, 1 + i // 10, 1) for i in range(120)]
    assert 0 < model.fit(X, y, time=days).search_.held_out_rows <= 60
    assert model.model_.encoder.features == list(X)
    assert model.fit(X, y, time="sold").validation_.time == "sold"


def test_the_services_warnings_reach_the_caller():
    X, y = shop()
    with pytest.warns(UserWarning, match="row identifiers"):
        model = Auto(ORDER).fit(X.assign(id=range(120)), y)
    with pytest.warns(UserWarning, match="pink"):
        model.predict(X.assign(colour="pink"))


@pytest.mark.parametrize(
    ("parameters", "change", "words"),
    [
        ({"metric": "speed"}, {}, "metric"),
        ({"metric": "mae"}, {}, "no known order"),
        ({"time_budget": 0}, {}, "time_budget"),
        ({"class_order": ORDER[:2]}, {}, "lacks"),
        ({}, {"y": ["a", "b"]}, "one value for each"),
        ({}, {"sample_weight": [-1] * 120}, "none negative"),
        ({"class_order": 3}, {}, "not a list"),
        ({}, {"time": False}, "one value for each"),
        ({}, {"X": pl.LazyFrame({"x": [1]})}, "collect"),
        ({}, {"groups": "nobody"}, "nobody"),
        ({}, {"X": pd.DataFrame({"cells": [[1]] * 120})}, "holds list"),
        ({}, {"X": pl.DataFrame({"Target ": [1] * 120})}, "No column is left"),
    ],
)
def test_bad_input_is_a_value_error(parameters, change, words):
    X, y = shop()
    with pytest.raises(ValueError, match=words):
        Auto(**parameters).fit(**{"X": X, "y": y} | change)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_the_search_runs_on_as_many_threads_as_it_is_given(monkeypatch, n_jobs):
    together, threads, attempt = Barrier(n_jobs), set(), trials._try
    field = [Candidate(f"line {C}", LogisticRegression(C=C), 0.01, 1e-7) for C in (1, 2)]

    def watched(*arguments):
        together.wait(60)
        threads.add(get_ident())
        return attempt(*arguments)

    monkeypatch.setattr(search, "candidates", lambda *_: field)
    monkeypatch.setattr(trials, "_try", watched)
    Auto(n_jobs=n_jobs).fit(np.random.default_rng(0).normal(size=(40, 2)), np.arange(40) % 2)
    assert len(threads) == n_jobs


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pd.DataFrame.convert_dtypes])
@pytest.mark.parametrize(
    "columns", [["size"], ["size", "code"], ["single", "size"], ["size", "colour", "price", "new"]]
)
def test_a_row_is_read_alike_alone_and_in_a_large_frame(convert, columns):
    X, y = shop(2 * FEW_ROWS)
    X["code"] = pd.Categorical(np.arange(len(X)) % 3)
    X["single"] = np.arange(len(X), dtype=np.float32) % 7 / 10
    X = convert(X[columns])
    model = Auto(ORDER).fit(X, y)
    alone = [model.predict_proba(X[i : i + 1][columns[::-1]])[0] for i in range(20)]
    assert np.array_equal(alone, model.predict_proba(X)[:20])
    with pytest.raises(ValueError, match="no data rows"):
        model.predict(X[:0])


@pytest.mark.parametrize("dtype", [object, "float32[pyarrow]"])
@pytest.mark.parametrize("rows", [1, FEW_ROWS + 1])
def test_a_number_is_itself_to_a_model_that_learnt_decimal_commas(dtype, rows):
    sizes = np.linspace(0, 3, 60)
    X = pd.DataFrame({"size": [f"{size:.2f}".replace(".", ",") for size in sizes]})
    model = Auto().fit(X, sizes + np.arange(60) % 3 > 2.3)
    found = model.predict_proba(pd.DataFrame({"size": pd.Series([1.234] * rows, dtype=dtype)}))
    assert np.array_equal(found[:1], model.predict_proba(pd.DataFrame({"size": [1.234]})))
