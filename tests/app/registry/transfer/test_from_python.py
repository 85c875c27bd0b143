"""A model that was fitted in Python works wherever one that was fitted here does."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

import ordsel
from tests.app.harness import PATIENCE, ok
from tests.app.registry.transfer.test_transfer import bring, export
from tests.models.exporting.served import ORDER, RISKS, TREE, as_rows, piped, queries, table

X, POSITIONS = table()
y = pd.Series(np.array(RISKS)[POSITIONS], name="risk")
NEW = queries()
ESTIMATORS = {
    "pool": ordsel.KNORAU([piped(TREE), piped(LogisticRegression())], DSEL_perc=0.5),
    "pipeline": piped(ordsel.OrdinalSelection([TREE, TREE], DSEL_perc=0.5, **ORDER)),
}


@pytest.fixture(scope="module", params=ESTIMATORS)
def served(request, api, tmp_path_factory):
    """The model's name, and the estimator's probabilities in the order of the model's classes."""
    name, path = f"python-{request.param}", tmp_path_factory.mktemp("python") / "model.ordsel"
    estimator = clone(ESTIMATORS[request.param]).fit(X, y)
    held, positions = table(seed=3)
    ordsel.export(estimator, path, held, np.array(RISKS)[positions])
    assert path.stat().st_mode & 0o077 == 0
    assert ok(bring(api, name, path.read_bytes()), 201)["result"]["live"]
    labels = np.array(RISKS)[table(len(NEW), seed=1)[1]]
    ok(api.upload(name, pl.from_pandas(NEW.assign(risk=labels)), merge_spellings=False), 201)
    classes = ok(api.get(f"/v1/models/{name}"))["classes"]
    answers = pd.DataFrame(estimator.predict_proba(NEW), columns=estimator.classes_)[classes]
    return name, answers, (estimator.predict(NEW) == labels).mean()


def test_json_csv_and_v2(api, served):
    name, expected, _ = served
    reply = ok(api.predict(name, as_rows(NEW)))
    np.testing.assert_allclose(reply["probabilities"], expected, 0, 1e-9)
    assert any("'unseen'" in warning for warning in reply["warnings"])
    headers = {"Content-Type": "text/csv", "Accept": "application/json"}
    reply = ok(api.post(f"/v1/models/{name}/predict", content=NEW.to_csv(), headers=headers))
    np.testing.assert_allclose(reply["probabilities"], expected, 0, 1e-9)
    cells = ["" if cell is None else str(cell) for row in as_rows(NEW) for cell in row.values()]
    tensor = {"name": "rows", "shape": NEW.shape, "datatype": "BYTES", "data": cells}
    body = {"inputs": [tensor], "outputs": [{"name": "probabilities"}]}
    (found,) = ok(api.post(f"/v2/models/{name}/infer", json=body))["outputs"]
    np.testing.assert_allclose(found["data"], expected.to_numpy().ravel(), 0, 1e-9)


def test_batch_and_score(api, served):
    name, expected, accuracy = served
    job = ok(api.post(f"/v1/models/{name}/batch?wait={PATIENCE}", json={"dataset": name}), 201)
    scored = pd.read_csv(io.BytesIO(api.get(job["result"]["download"]).content))
    np.testing.assert_allclose(scored.filter(like="probability"), expected, 0, 1e-9)
    score = ok(api.post(f"/v1/models/{name}/score", json={"dataset": name}))
    assert score["metrics"]["accuracy"] == pytest.approx(accuracy)
    assert score["members"][0]["kind"] == "DecisionTreeClassifier"


def test_reasons_sets_and_prevalence(api, served):
    name, expected, _ = served
    reply = ok(api.predict(name, as_rows(NEW[:2]), outputs=["labels", "reasons", "sets"]))
    assert list(reply["reasons"][0]["contributions"]) == list(X.columns)
    assert reply["labels"][0] in reply["sets"][0]
    positions = table(len(NEW), seed=1)[1]
    rows = as_rows(NEW[positions > 0])
    found = ok(api.post(f"/v1/models/{name}/prevalence", json={"rows": rows}))
    assert found["classes"] == list(expected.columns)
    assert found["prevalence"][found["classes"].index("low")] < 0.15


def test_the_report_tells_of_the_estimator_and_not_of_the_defaults(api, served):
    page = api.get(f"/v1/models/{served[0]}/report")
    assert page.status_code == 200
    assert "fitted in Python" in page.text
    assert "DecisionTreeClassifier" in page.text
    assert "fits it again" not in page.text


def test_it_can_be_exported_again(api, served, name):
    ok(bring(api, name, export(api, served[0])), 201)
    assert export(api, name) == export(api, served[0])
    assert ok(api.predict(name, as_rows(NEW)))["probabilities"] == pytest.approx(
        served[1].to_numpy()
    )


def test_a_fit_can_take_its_place(api, served, name):
    ok(bring(api, name, export(api, served[0])), 201)
    order = ORDER if served[0].endswith("pipeline") else {}
    method = "proportional_odds" if order else {"kind": "ola", "pool": ["logistic_regression"]}
    job = ok(api.fit(name, dataset=served[0], target="risk", method=method, **order), 201)
    assert job["result"]["live"]
    assert any("fitted in Python" in warning for warning in job["warnings"])
