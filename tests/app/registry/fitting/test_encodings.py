"""Text, large and ordered categories, dates and gaps, from the fit to every way of predicting."""

import io

import numpy as np
import polars as pl
import pytest

from tests.app.harness import ok, refused
from tests.app.prediction.test_drift_and_size import tensors
from tests.models.features.test_text import reviews

SECRET = "my neighbour Quentin Zybalski lent me his ladder"
FIELDS = {"target": "y", "ordered": {"size": ["S", "M", "L", "XL"]}}


def orders(rows, seed=0):
    random = np.random.default_rng(seed)
    table = reviews(rows=rows, seed=seed)
    return table.with_columns(
        review=table["review"].scatter(0, SECRET),
        product=pl.Series([f"p{one}" for one in random.integers(80, size=rows)]),
        size=pl.Series(random.choice(["S", "M", "L"], rows)),
        sent=pl.Series(np.datetime64("2024-01-01") + random.integers(99, size=rows)).cast(str),
        price=pl.Series(random.standard_cauchy(rows).round(2)).scatter([1, 2, 3], None),
    )


@pytest.fixture(scope="module")
def model(api):
    ok(api.upload("orders", orders(400)), 201)
    ok(api.fit("orders", dataset="orders", **FIELDS), 201)
    return "/v1/models/orders"


def test_every_way_in_gives_the_same_answer(api, model, name):
    table = orders(60, seed=1)
    rows = table.drop("y")
    reply = ok(api.predict("orders", rows.to_dicts()))
    expected = reply["probabilities"]
    assert (np.array(reply["labels"]) == table["y"].to_numpy()).mean() > 0.9
    assert ok(api.post(f"{model}/predict", content=rows.write_csv()))["probabilities"] == expected
    outputs = ok(api.post("/v2/models/orders/infer", json=tensors(rows)))["outputs"]
    assert [one["data"] for one in outputs if one["name"] == "probabilities"] == [
        np.ravel(expected).tolist()
    ]
    assert ok(api.get("/v2/models/orders"))["inputs"][0]["datatype"] == "BYTES"
    ok(api.upload(name, rows), 201)
    job = ok(api.post(f"{model}/batch?wait=60", json={"dataset": name}), 201)["result"]
    batch = pl.read_csv(io.BytesIO(api.get(job["download"]).content))
    assert batch[job["columns"]["probabilities"]].to_numpy().tolist() == expected
    ok(api.post(f"/v1/models/{name}/import", content=api.get(f"{model}/export").content), 201)
    assert ok(api.predict(name, rows.to_dicts()))["probabilities"] == expected


@pytest.mark.slow
def test_the_description_and_the_report_say_how_columns_are_read(api, model):
    about, page = ok(api.get(model)), api.get(f"{model}/report?wait=60").text
    assert about["feature_types"]["review"] == "text"
    assert {name: one["traits"] for name, one in about["encodings"].items()} == {
        "review": ["text"],
        "product": ["effects"],
        "size": ["order"],
        "sent": ["weekday", "day"],
        "price": ["tails", "missing"],
    }
    words = about["encodings"]["review"]["words"]
    assert (words["down"][0], words["up"][0]) == ("awful", "superb")
    assert "point <bdi>up</bdi>: <bdi>superb" in page
    assert 'id="importance"' in page
    for told in str(about).encode(), page.encode(), api.get(f"{model}/export").content:
        assert b"zybalski" not in told.lower()


def test_a_refit_takes_up_a_text_only_when_callers_are_to_send_it(api, model, name):
    fields = {"dataset": "orders", **FIELDS}
    ok(api.fit(name, ignore=["review"], **fields), 201)
    job = ok(api.fit(name, **fields), 201)
    assert job["result"]["live"]
    assert any("'review', which callers" in warning for warning in job["warnings"])
    refused(api.fit(name, text=["review"], **fields), 409, "review")
    ok(api.fit(name, promote=True, **fields), 201)
    assert ok(api.fit(name, **fields), 201)["result"]["live"]
    assert "review" in ok(api.get(f"/v1/models/{name}"))["features"]


def test_a_refit_on_reversed_stars_is_held_back(api, model, name):
    ok(api.fit(name, dataset="orders", **FIELDS), 201)
    ok(api.upload(name, orders(400, seed=2).with_columns(y=2 - pl.col("y"))), 201)
    job = ok(api.fit(name, dataset=name, **FIELDS), 201)
    assert not job["result"]["live"]
    assert "reversed" in " ".join(job["warnings"])
