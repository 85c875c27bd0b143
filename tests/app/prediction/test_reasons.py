import io
import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from ordsel.exporting import archive
from ordsel_server import demo
from ordsel_server.jobs.executors import Executors
from ordsel_server.registry.transfer.validation import read_validated
from tests.app.harness import PATIENCE, ok, refused
from tests.models.reasons.brute_force import shapley

FEATURES = [*demo.ROWS[0]]
ASKED = {"outputs": ["reasons"]}
INPUTS = [
    {"name": name, "shape": [2], "datatype": "BYTES" if name == "housing" else "FP64"}
    | {"data": [row[name] for row in demo.ROWS]}
    for name in FEATURES
]


def numbers(reasons):
    return [[one["base"], one["value"], *one["contributions"].values()] for one in reasons]


def batch(api, model, dataset, **fields):
    request = {"dataset": dataset} | ASKED | fields
    return api.post(f"/v1/models/{model}/batch", json=request, params={"wait": PATIENCE})


@pytest.mark.parametrize("name", [demo.ORDINAL, demo.SELECTION])
def test_they_are_the_shapley_values_of_the_users_columns(api, name):
    reply = ok(api.predict(name, outputs=["probabilities", "reasons"]))
    assert all([*one["contributions"]] == FEATURES for one in reply["reasons"])
    values = [one["value"] for one in reply["reasons"]]
    assert values == pytest.approx(np.dot(reply["probabilities"], [0, 1, 2]))
    model, _ = read_validated(io.BytesIO(api.get(f"/v1/models/{name}/export").content))
    expected = shapley(
        lambda rows: model.predictor.predict(rows)["probabilities"] @ [0, 1, 2],
        model.encoder.from_rows(demo.ROWS).X[1],
        model.reference.rows,
        [FEATURES.index(label.split("=")[0]) for label in model.encoder.encoded_features],
    )
    assert numbers(reply["reasons"])[1] == pytest.approx(expected, abs=1e-12)
    assert ok(api.predict(name, demo.ROWS[1:], **ASKED))["reasons"] == reply["reasons"][1:]
    assert "reasons" not in ok(api.predict(name))


def test_every_way_of_asking_gives_the_same_numbers(api, name):
    reasons = ok(api.predict(**ASKED))["reasons"]
    path, csv = f"/v1/models/{demo.ORDINAL}/predict", {"Accept": "text/csv"}
    assert ok(api.post(path, content=demo.CSV, params=ASKED))["reasons"] == reasons
    table = pl.read_csv(api.predict(headers=csv, **ASKED).content)
    assert table.columns == ["base", "value", *(f"contribution_{one}" for one in FEATURES)]
    assert table.to_numpy().tolist() == numbers(reasons)

    ok(api.upload(name, demo.CSV), 201)
    download = ok(batch(api, demo.ORDINAL, name, identifiers=False), 201)["result"]["download"]
    assert ok(api.get(download, params={"format": "json"}))["reasons"] == reasons
    for format, read in ("csv", pl.read_csv), ("parquet", pl.read_parquet):
        assert read(api.get(download, params={"format": format}).content).equals(table)

    v2, names = f"/v2/models/{demo.ORDINAL}", ["base", "value", "reasons"]
    request = {"inputs": INPUTS, "outputs": [{"name": name} for name in names]}
    tensors = ok(api.post(f"{v2}/infer", json=request))["outputs"]
    assert [tensor["shape"] for tensor in tensors] == [[2], [2], [2, 4]]
    found = np.column_stack([np.reshape(one["data"], one["shape"]) for one in tensors])
    assert found.tolist() == numbers(reasons)
    binary = api.post(f"{v2}/infer", json=request | {"parameters": {"binary_data_output": True}})
    assert np.frombuffer(binary.content[-96:]).tolist() == [x for t in tensors for x in t["data"]]


def test_odd_names_missing_values_and_calibration(api, name):
    names = {"income": "base", "debt": "contribution_x", "years_employed": "a, b", "housing": "=é"}
    table = demo.loans(200).with_columns(pl.when(pl.row_index() % 9 > 0).then("debt"))
    ok(api.upload(name, table.rename(names)), 201)
    method = {"kind": "blend", "of": [{"member": {"kind": "logistic_regression"}}]}
    ok(api.fit(name, dataset=name, target="risk", method=method, calibrate=True), 201)
    rows = [[40000, None, 3, "own"], [None, 5000, 1, "boat"]]
    reply = ok(api.predict(name, rows, outputs=["probabilities", "reasons"]))
    for probabilities, one in zip(reply["probabilities"], reply["reasons"], strict=True):
        assert [*one["contributions"]] == [*names.values()]
        assert one["value"] == max(probabilities)
        assert sum(one["contributions"].values()) == pytest.approx(one["value"] - one["base"])
    download = ok(batch(api, name, name), 201)["result"]["download"]
    stored = ok(api.get(download, params={"format": "json"}))["reasons"]
    assert stored == ok(api.predict(name, table[FEATURES].rows(), **ASKED))["reasons"]


def test_an_import_has_the_reasons_that_its_file_allows(api, name):
    content, path = (
        api.get(f"/v1/models/{demo.ORDINAL}/export").content,
        f"/v1/models/{name}/import",
    )
    ok(api.post(path, content=content, params={"wait": PATIENCE}), 201)
    assert ok(api.predict(name, **ASKED))["reasons"] == ok(api.predict(**ASKED))["reasons"]
    document = archive.read(io.BytesIO(content))
    document["description"]["outputs"].remove("reasons")
    del document["model"]["reference"]
    ok(api.post(path, content=b"".join(archive.write(document)[1]), params={"wait": PATIENCE}), 201)
    refused(api.predict(name, version=2, **ASKED), 422, "Refit")


def test_a_model_of_format_1_is_told_to_refit(serve, tmp_path):
    release = Path(__file__).parents[2] / "production/stored/0.1.0"
    shutil.copytree(release / "data", tmp_path / "data")
    api = serve()
    asked = map(json.loads, (release / "replies.jsonl").read_text().splitlines())
    path, body = next((path, body) for path, body, _ in asked if "/predict" in path)
    assert refused(api.post(path, json=body | ASKED), 422, "Refit")["code"] == "refit_needed"
    dataset = ok(api.get("/v1/datasets"))["items"][0]["name"]
    refused(batch(api, path.split("/")[3], dataset), 422, "Refit")


@pytest.mark.usefixtures("demo_folder")
def test_limits(serve):
    api = serve(max_reason_rows=5, max_reason_seconds=1e-4, job_seconds=1e-3)
    rows = demo.loans(6).to_dicts()
    ok(api.predict(rows=rows))
    ok(api.predict(rows=rows[:5], **ASKED))
    refused(api.predict(rows=rows, **ASKED), 413, "at most 5", "ORDSEL_MAX_REASON_ROWS")
    ok(api.predict(demo.SELECTION, rows[:1], **ASKED))
    refused(api.predict(demo.SELECTION, rows[:5], **ASKED), 413, "ORDSEL_MAX_REASON_SECONDS")
    refused(batch(api, demo.ORDINAL, demo.DATASET), 413, "600 rows", "ORDSEL_JOB_SECONDS")


def test_costly_reasons_are_found_in_a_helper(api, monkeypatch):
    calls, in_helper = [], Executors.in_helper
    monkeypatch.setattr(Executors, "in_helper", lambda *a: calls.append(a) or in_helper(*a))
    monkeypatch.setattr("ordsel_server.prediction.service.THREAD_SECONDS", 1e-3)
    rows = demo.loans(100).to_dicts()
    ok(api.predict(demo.SELECTION, rows))
    assert not calls
    reasons = ok(api.predict(demo.SELECTION, rows, **ASKED))["reasons"]
    assert len(calls) == 1
    assert ok(api.predict(demo.SELECTION, rows[:1], **ASKED))["reasons"] == reasons[:1]
    monkeypatch.setattr("ordsel_server.prediction.service.THREAD_SECONDS", 0)
    monkeypatch.setattr("ordsel_server.prediction.service.INLINE_SECONDS", 0)
    calls.clear()
    request = {
        "inputs": INPUTS,
        "outputs": [{"name": "value", "parameters": {"binary_data": True}}],
    }
    binary = api.post(f"/v2/models/{demo.SELECTION}/infer", json=request).content
    assert len(calls) == 1
    values = [one["value"] for one in ok(api.predict(demo.SELECTION, **ASKED))["reasons"]]
    assert np.frombuffer(binary[-16:]).tolist() == values
