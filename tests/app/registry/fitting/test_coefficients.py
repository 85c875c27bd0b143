"""A linear model's coefficient table, in the user's own columns."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import ordsel
from ordsel_server import demo
from tests.app.harness import PATIENCE, ok

SIZES = ["S", "M", "L"]
PLAIN = {"kind": "proportional_odds", "alpha": 0}


def shop(rows=500):
    """With long tails, gaps, a percentage, a date, an ordered and a plain category."""
    random = np.random.default_rng(0)
    spend, age = random.lognormal(5, 1.5, rows).round(), random.integers(18, 80, rows)
    cut, days = random.integers(0, 60, rows), random.integers(0, 900, rows)
    size, town = random.integers(0, 3, rows), random.choice(["Ulm", "Aue", "Hof"], rows)
    score = spend / 900 - age / 30 + cut / 40 + days / 900 + size / 2 + (town == "Hof")
    return pl.DataFrame(
        {
            "spend": spend,
            "age": pl.Series(age).scatter(range(0, rows, 10), None),
            "cut": [f"{one}%" for one in cut],
            "day": [date(2020, 1, 1) + timedelta(int(one)) for one in days],
            "size": np.array(SIZES)[size],
            "town": town,
            "grade": np.digitize(score + random.logistic(size=rows), [-0.5, 0.7, 2]),
        }
    )


SHOP = shop()
BY_HAND = SHOP.select(
    "spend",
    pl.col("age").fill_null(pl.col("age").median()),
    pl.col("age").is_null().alias("age=(missing)"),
    pl.col("cut").str.strip_suffix("%"),
    pl.col("day").cast(pl.Int32),
    *((pl.col("size") == one).alias(f"size={one}") for one in ("M", "L")),
    *((pl.col("town") == one).alias(f"town={one}") for one in ("Hof", "Ulm")),
).cast(pl.Float64)


def fitted(api, name, table=SHOP, **fields):
    ok(api.upload(name, table), 201)
    request = {"target": "grade", "ordered": {"size": SIZES}, "method": PLAIN} | fields
    ok(api.fit(name, dataset=name, **request), 201)
    return ok(api.get(f"/v1/models/{name}"))["coefficient_table"]


def column(table, field, part="terms"):
    return np.array([one[field] for one in table[part]], float)


@pytest.mark.peers
@pytest.mark.parametrize(
    ("link", "group"), [("logit", None), ("probit", None), ("logit", "customer")]
)
def test_statsmodels(api, name, link, group):
    from statsmodels.miscmodels.ordinal_model import OrderedModel

    customers = np.arange(len(SHOP)) % 70
    rows = SHOP.with_columns(customer=customers) if group else SHOP
    table = fitted(api, name, rows, method=PLAIN | {"link": link}, group=group)
    # Its derivatives are numerical, and need columns of a moderate size.
    X = BY_HAND.to_numpy()
    spread = X.std(axis=0)
    errors = {"cov_type": "cluster", "cov_kwds": {"groups": customers}} if group else {}
    model = OrderedModel(SHOP["grade"].to_numpy(), (X - X.mean(axis=0)) / spread, distr=link)
    peer, own = model.fit(method="newton", disp=False, **errors), slice(len(spread))
    assert_allclose(column(table, "coefficient") * spread, peer.params[own], atol=1e-4)
    assert_allclose(column(table, "standard_error") * spread, peer.bse[own], rtol=1e-3)
    assert_allclose(column(table, "p_value"), peer.pvalues[own], atol=1e-4)
    assert_allclose(column(table, "interval") * spread[:, None], peer.conf_int()[own], atol=1e-3)
    shift = X.mean(axis=0) / spread @ peer.params[own]
    thresholds = model.transform_threshold_params(peer.params)[1:-1] + shift
    assert_allclose(column(table, "threshold", "thresholds"), thresholds, atol=2e-3)


def test_without_a_penalty_it_is_the_model_of_the_columns_as_written(api, name):
    table = fitted(api, name)
    expected = ordsel.ProportionalOdds(alpha=0).fit_coefficients(BY_HAND, SHOP["grade"])
    assert [term["name"] for term in table["terms"]] == BY_HAND.columns
    for field in ("coefficient", "standard_error", "odds_ratio"):
        assert_allclose(column(table, field), column(expected.model_dump(), field), rtol=1e-3)
    assert [term["unit"] for term in table["terms"][3:5]] == ["%", "day"]
    assert [term["reference"] for term in table["terms"][5:]] == ["S", "S", "Aue", "Aue"]
    assert table["brant"]["statistic"] == pytest.approx(expected.brant.statistic, rel=1e-3)
    assert column(table["brant"], "degrees_of_freedom", "features").tolist() == [2, 4, 2, 2, 4, 4]

    assert "town=Hof" in api.get(f"/v1/models/{name}/report?wait=0").text
    export = api.get(f"/v1/models/{name}/export").content
    ok(api.post(f"/v1/models/{name}-copy/import?wait={PATIENCE}", content=export), 201)
    assert ok(api.get(f"/v1/models/{name}-copy"))["coefficient_table"] == table


@pytest.mark.parametrize(
    "fields",
    [{"method": "all_threshold"}, {"monotone": {"size": 1, "cut": -1}}],
    ids=["penalised", "constrained"],
)
def test_the_table_gives_the_models_own_probabilities(api, name, fields):
    table = fitted(api, name, **fields)
    row = {"spend": 150, "age": 40, "cut": "12%", "day": "2021-03-09", "size": "L", "town": "Ulm"}
    values = {"spend": 150, "age": 40, "cut": 12, "day": 18695, "day (day of the month)": 8}
    values |= dict.fromkeys(["size=L", "town=Ulm", "day (weekday)=Tue", "day (month)=Mar"], 1)
    score = sum(term["coefficient"] * values.get(term["name"], 0) for term in table["terms"])
    served = ok(api.predict(name, [row], outputs=["cumulative"]))["cumulative"][0][:-1]
    assert_allclose(expit(column(table, "threshold", "thresholds") - score), served, atol=1e-6)
    notes = {term["name"]: term["note"] for term in table["terms"]}
    assert "monotone" in notes["cut"] if "monotone" in fields else "Holds from" in notes["spend"]


def test_learnt_scores_have_no_p_values_and_weightless_rows_no_levels(api, name):
    shops = [f"s{grade}-{i % 25}" for i, grade in enumerate(SHOP["grade"].clip(0, 2))]
    rows = SHOP.with_columns(shop=pl.Series(shops), w=(pl.col("town") != "Aue") * pl.col("spend"))
    table = fitted(api, name, rows, weight="w", method="proportional_odds", calibrate=True)
    learnt = [term for term in table["terms"] if term["feature"] == "shop"]
    assert {(term["p_value"], "learnt" in term["note"]) for term in learnt} == {(None, True)}
    assert [term["reference"] for term in table["terms"] if term["feature"] == "town"] == ["Hof"]
    assert table["errors"] == "robust"
    assert "calibration" in table["notes"][-1]


def test_a_table_that_was_made_in_python_is_exported(api, name, tmp_path):
    model = ordsel.ProportionalOdds()
    table = model.fit_coefficients(BY_HAND, SHOP["grade"])
    ordsel.export(model, tmp_path / "model")
    ok(
        api.post(
            f"/v1/models/{name}/import?wait={PATIENCE}", content=(tmp_path / "model").read_bytes()
        ),
        201,
    )
    assert ok(api.get(f"/v1/models/{name}"))["coefficient_table"] == table.model_dump(mode="json")
    assert "coefficient_table" not in ok(api.get(f"/v1/models/{demo.ORDINAL}"))
