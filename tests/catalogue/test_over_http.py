"""A fit and a prediction through the service, for every method."""

import numpy as np
import polars as pl
import pytest

from ordsel.catalogue import METHODS
from tests.app.harness import ok
from tests.catalogue.tiny import request, table

CLASSES = ["poor", "fair", "good", "superb"]
X, y = table()


@pytest.fixture(scope="module")
def dataset(api):
    frame = pl.DataFrame(X, ["a", "b", "c"]).with_columns(grade=np.array(CLASSES)[y])
    ok(api.upload("catalogue", frame), 201)
    return "catalogue"


def test_every_method_is_listed(api):
    items = ok(api.get("/v1/methods"))["items"]
    assert [item["kind"] for item in items] == list(METHODS)
    assert all(item["description"] for item in items)


@pytest.mark.parametrize("kind", METHODS)
def test_fit_and_predict(api, dataset, name, kind):
    fields = {"dataset": dataset, "target": "grade", "class_order": CLASSES, "decision": "mode"}
    ok(api.fit(name, method=request(kind), **fields), 201)
    description = ok(api.get(f"/v1/models/{name}"))
    reply = ok(api.predict(name, X.tolist(), outputs=description["outputs"]))
    assert reply["classes"] == description["classes"] == CLASSES
    best = np.argmax(reply["probabilities"], axis=1)
    assert reply["labels"] == [CLASSES[position] for position in best]
    assert (best == y).mean() > 0.6
    sums = [one["base"] + sum(one["contributions"].values()) for one in reply["reasons"]]
    assert sums == pytest.approx(np.dot(reply["probabilities"], range(len(CLASSES))))
    ok(api.delete(f"/v1/models/{name}"), 204)
