"""A caller who climbs the replies of the test's own service must not arrive at training rows."""

import os

import numpy as np
import polars as pl
import pytest
from scipy.spatial import KDTree

from ordsel.catalogue import METHODS
from ordsel_server.api.keys import Keys, Scope
from tests.app.harness import Client, in_thread, ok, refused
from tests.catalogue.tiny import LEARNERS

rng = np.random.default_rng(0)
X = rng.normal(size=(300, 4))
# Noisy classes leave many rows among those of other classes, where a peak stands out most.
y = np.digitize(np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + rng.normal(size=300), [-0.6, 0.6])
# In standard deviations. Rows are about 0.5 apart.
EXACT = 1e-3
STEPS, TRIES = 60, 8
QUICK, FULL = 20_000, int(os.environ.get("PRIVACY_PROBES", "40000"))
KNN = {"kind": "knn", "weights": "distance"}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with in_thread(tmp_path_factory.mktemp("privacy"), api_key="admin") as service:
        service.headers["Authorization"] = "Bearer admin"
        for scope in (Scope.PREDICT, Scope.INSPECT):
            Keys(service.services.storage.catalogue).add(scope, scope, scope)
        ok(service.upload("secret", pl.DataFrame(X, [*"abcd"]).with_columns(grade=y)), 201)
        fit(service, "posterior", {"kind": "a_posteriori"})
        yield service


@pytest.fixture
def low(service):
    with Client(service.port, headers={"Authorization": "Bearer predict"}) as client:
        yield client


@pytest.fixture
def high(service):
    with Client(service.port, headers={"Authorization": "Bearer inspect"}) as client:
        yield client


def fit(service, name, method, **fields):
    data = {"dataset": "secret", "target": "grade", "class_order": [0, 1, 2]}
    return ok(service.fit(name, method=method, **data, **fields), 201)


def climb(client, name, output, probes):
    """Each climber raises one number of the output. Gives each row's distance to the nearest."""

    def heights(rows):
        values = ok(client.predict(name, rows.reshape(-1, 4).tolist(), outputs=[output]))[output]
        if output == "selected":
            values = [[member in chosen for member in range(5)] for chosen in values]
        values = np.array(values, float).reshape(*rows.shape[:2], -1)
        return values[climbers, :, climbers % values.shape[2]]

    rng, climbers = np.random.default_rng(1), np.arange(probes // (STEPS * TRIES))
    at = rng.normal(size=(len(climbers), 1, 4))
    height, stride = heights(at)[:, 0], np.full(len(climbers), 0.2)
    for _ in range(STEPS):
        tried = at + stride[:, None, None] * rng.normal(size=(len(climbers), TRIES, 4))
        found = heights(tried)
        up = found.max(axis=1) > height
        at[up, 0] = tried[climbers, found.argmax(axis=1)][up]
        height = np.maximum(height, found.max(axis=1))
        stride *= np.where(up, 1.1, 0.6)
    return KDTree(at[:, 0]).query(X)[0]


def recovered(client, name, probes):
    """How many rows the caller finds from all the numbers that it gets."""
    readable = ok(client.predict(name, [[0] * 4])).keys()
    outputs = readable & {"competences", "probabilities", "selected"}
    return (np.min([climb(client, name, one, probes) for one in outputs], axis=0) < EXACT).sum()


def test_a_posteriori_gives_rows_away_to_an_inspect_key_alone(low, high):
    assert (climb(high, "posterior", "competences", QUICK) < EXACT).sum() >= 3
    assert recovered(low, "posterior", QUICK) == 0


@pytest.mark.tools
@pytest.mark.parametrize("kind", METHODS)
def test_no_default_method_gives_a_row_away(service, low, name, kind):
    assert not any("inspect" in note for note in fit(service, name, {"kind": kind})["warnings"])
    assert recovered(low, name, FULL) == 0


def test_every_way_of_asking_keeps_to_the_scope(service, low, high):
    path, v2 = "/v1/models/posterior/predict", "/v2/models/posterior"
    rows, file = {"rows": X[:3].tolist()}, "a,b,c,d\n1,0,0,1\n"
    tensors = [{"name": n, "shape": [1], "datatype": "FP64", "data": [0.5]} for n in "abcd"]
    whole = ok(service.post(path, json=rows))
    assert ok(high.post(path, json=rows)) == whole
    del whole["competences"]
    assert ok(low.post(path, json=rows)) == whole
    for client in (low, high):
        csv = client.post(path, content=file, headers={"Accept": "text/csv"}).text
        assert ("competence_0" in csv) == (client is high)
        for reply in (client.post(f"{v2}/infer", json={"inputs": tensors}), client.get(v2)):
            names = {tensor["name"] for tensor in ok(reply)["outputs"]}
            assert {"labels", "probabilities", "selected", "route"} <= names
            assert ("competences" in names) == (client is high)
    for output in ("competences", "neighbours", "reasons"):
        refused(low.post(path, json=rows | {"outputs": [output]}), 403, output, "`inspect`")
        refused(low.post(path, content=file, params={"outputs": output}), 403, "`inspect`")
    for output in ("competences", "neighbours", "distances", "reasons", "base", "value"):
        request = {"inputs": tensors, "outputs": [{"name": output}]}
        assert "`inspect`" in ok(low.post(f"{v2}/infer", json=request), 403)["error"]
        ok(high.post(f"{v2}/infer", json=request))


@pytest.mark.parametrize(("kind", "shown"), [("lca", True), ("mla", False)])
def test_calibration_changes_no_scope(service, low, name, kind, shown):
    fit(service, name, {"kind": kind, "pool": LEARNERS}, calibrate=True)
    assert ("competences" in ok(low.predict(name, X[:1].tolist()))) == shown
    ok(low.predict(name, X[:1].tolist(), outputs=["reasons"]), 200 if shown else 403)


@pytest.mark.parametrize(
    ("method", "cause"),
    [
        ({"kind": "frank_hall", "learner": {"kind": "average", "of": [KNN]}}, "knn"),
        ({"kind": "blend", "of": [{"member": {"kind": "svm", "gamma": 10}}]}, "gamma"),
        ({"kind": "a_priori", "pool": LEARNERS, "mode": "weighting"}, "weighting"),
    ],
)
@pytest.mark.slow
def test_probabilities_that_peak_at_rows_need_the_scope(service, low, high, name, method, cause):
    (warning,) = fit(service, name, method)["warnings"]
    assert cause in warning
    assert "`inspect`" in warning
    rows = X[:1].tolist()
    reply = ok(low.predict(name, rows))
    assert reply["labels"] == ok(high.predict(name, rows, outputs=["labels"]))["labels"]
    assert not reply.keys() & {"probabilities", "competences"}
    ok(high.predict(name, rows, outputs=["probabilities"]))
    refused(low.predict(name, rows, outputs=["probabilities"]), 403, "`inspect`")
    refused(low.predict(name, rows, outputs=["reasons"]), 403, "`inspect`")
    refused(low.predict(name, rows, coverage=0.9), 403, "sets", "`inspect`")
