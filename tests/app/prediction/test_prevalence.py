import re

import numpy as np
import polars as pl
import pytest
import sqlalchemy as sa

from ordsel_server import demo
from ordsel_server.api.keys import Keys, Scope
from ordsel_server.storage.schema import versions
from tests.app.harness import ok, refused

COUNTS = {"low": 60, "medium": 150, "high": 390}
SHARES = np.array([0.1, 0.25, 0.65])
_NEW = demo.loans(4000, seed=9)
SHIFTED = pl.concat(_NEW.filter(risk=risk).head(n) for risk, n in COUNTS.items()).drop("risk")
ROWS = SHIFTED.to_dicts()


def ask(api, model=demo.ORDINAL, query=None, key=None, **body):
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    path = f"/v1/models/{model}/prevalence"
    return api.post(path, json=body or {"rows": ROWS}, params=query, headers=headers)


def recovers(reply):
    low, high = np.transpose(reply["intervals"])
    assert reply["prevalence"] == pytest.approx(SHARES, abs=0.07)
    assert ((low <= SHARES) & (high >= SHARES) & (high - low < 0.4)).all()
    return reply


def assessments(api, name):
    jobs = ok(api.get("/v1/jobs", params={"limit": 10_000}))["items"]
    return sum(job["kind"] == "assessment" and job["model"] == name for job in jobs)


def fit_on_own_dataset(api, name, **fields):
    ok(api.upload(name, demo.loans()), 201)
    ok(api.fit(name, dataset=name, target="risk", class_order=demo.RISKS, **fields), 201)


def test_rows_a_file_and_a_dataset_give_the_same_shares(api, name):
    reply = recovers(ok(ask(api)))
    assert (reply["model"], reply["version"]) == (demo.ORDINAL, 1)
    assert (reply["classes"], reply["rows"]) == (demo.RISKS, 600)
    assert sum(reply["prevalence"]) == pytest.approx(1)
    ok(api.upload(name, SHIFTED), 201)
    others = [
        ask(api, dataset=name),
        ask(api, rows=SHIFTED.reverse().rows(), columns=SHIFTED.columns),
        api.post(f"/v1/models/{demo.ORDINAL}/prevalence", content=SHIFTED.write_csv()),
    ]
    for other in map(ok, others):
        assert other["prevalence"] == pytest.approx(reply["prevalence"], abs=1e-9)
        assert other["intervals"] == reply["intervals"]


def test_a_large_dataset_is_read_in_waves_and_sampled(api, name, monkeypatch):
    monkeypatch.setattr("ordsel_server.prediction.prevalence.task.CHUNK_VALUES", 1000)
    monkeypatch.setattr("ordsel.evaluation.prevalence.quantifier.SAMPLE_ROWS", 400)
    ok(api.upload(name, SHIFTED), 201)
    reply = recovers(ok(ask(api, dataset=name)))
    assert reply["rows"] == 600
    assert reply["prevalence"] == pytest.approx(ok(ask(api))["prevalence"], abs=1e-9)
    wrong = pl.when(pl.row_index() == 590).then(pl.lit("much")).otherwise("income").alias("income")
    ok(api.upload(f"{name}-wrong", SHIFTED.with_columns(wrong), infer_types=False), 201)
    assert refused(ask(api, dataset=f"{name}-wrong"), 422, "much")["errors"][0]["row"] == 590


def test_a_fit_that_held_rows_out_needs_neither_its_dataset_nor_a_job(api, name):
    fit_on_own_dataset(api, name, coverage=0.9)
    ok(api.delete(f"/v1/datasets/{name}"), 204)
    recovers(ok(ask(api, name)))
    assert assessments(api, name) == 0


@pytest.mark.slow
def test_an_export_takes_along_what_the_cross_validation_found(api, name):
    fit_on_own_dataset(api, name)
    reply = ok(ask(api, name))
    ok(api.delete(f"/v1/datasets/{name}"), 204)
    assert ok(ask(api, name)) == reply
    content = api.get(f"/v1/models/{name}/export").content
    ok(api.post(f"/v1/models/{name}-copy/import?wait=300", content=content), 201)
    assert ok(ask(api, f"{name}-copy")) == reply | {"model": f"{name}-copy"}
    assert (assessments(api, name), assessments(api, f"{name}-copy")) == (1, 0)


def test_labelled_rows_stand_in_for_a_dataset_that_is_gone(api, name):
    fit_on_own_dataset(api, name)
    refused(ask(api, name, {"labelled": name}), 422, "learnt from")
    ok(api.delete(f"/v1/datasets/{name}"), 204)
    refused(ask(api, name), 422, "deleted", "`labelled`")
    audit, query = demo.loans(1500, seed=5), {"labelled": name}
    ok(api.upload(name, audit), 201)
    recovers(ok(ask(api, name, query)))
    ok(api.upload(name, audit.filter(pl.col("risk") != "low"), replace=True))
    reply = ok(ask(api, name, query))
    assert (reply["prevalence"][0], reply["intervals"][0]) == (0, [0, 0])
    assert "no labelled rows of 'low'" in reply["warnings"][-1]
    ok(api.upload(name, audit.filter(risk="low"), replace=True))
    refused(ask(api, name, query), 422, "only one class")


@pytest.mark.slow
def test_an_assessment_of_format_1_is_made_again(api, name):
    ok(api.fit(name), 201)
    reply, own = ok(ask(api, name)), versions.c.model == name
    with api.services.storage.catalogue.write() as db:
        stored = db.scalar(sa.select(versions.c.assessment).where(own))
        del stored["quantifier"], stored["recovery"]
        db.execute(sa.update(versions).where(own).values(assessment=stored))
    assert api.get(f"/v1/models/{name}/report").is_success
    assert assessments(api, name) == 1
    assert ok(ask(api, name)) == reply
    assert assessments(api, name) == 2


def test_one_row_has_honest_intervals(api):
    reply = ok(ask(api, rows=demo.ROWS[:1]))
    assert np.argmax(reply["prevalence"]) == 0
    assert reply["intervals"][0][1] == 1
    assert {end for ends in reply["intervals"] for end in ends} <= {0, 1}


@pytest.mark.parametrize(
    ("body", "status", "word"),
    [
        ({"rows": []}, 422, "at least one row"),
        ({"data": "demo"}, 422, "either a dataset"),
        ({"dataset": demo.DATASET, "rows": demo.ROWS}, 422, "either a dataset"),
        ({"dataset": 5}, 422, "dataset"),
        ({"dataset": "absent"}, 404, "absent"),
        ({"rows": demo.ROWS, "coverage": 0.9}, 422, "coverage"),
        ({"rows": [{"income": 1}]}, 422, "debt"),
    ],
)
def test_a_bad_request_is_told_why(api, body, status, word):
    refused(ask(api, **body), status, word)


@pytest.mark.slow
def test_a_predict_key_reads_no_dataset_starts_no_job_and_climbs_no_peak(demo_folder, serve):
    api = serve(api_key="admin", max_predict_rows=600)
    api.headers["Authorization"] = "Bearer admin"
    for scope in Scope.PREDICT, Scope.INSPECT:
        Keys(api.services.storage.catalogue).add(scope.value, scope.value, scope)
    refused(ask(api, key="inspect", dataset=demo.DATASET), 403, "`admin`")
    refused(ask(api, query={"labelled": demo.DATASET}, key="inspect"), 403, "`admin`")
    refused(ask(api, key="predict"), 422, "admin key first asks")
    assert assessments(api, demo.ORDINAL) == 0
    refused(ask(api, query={"wait": 0}), 503, "still cross-validating")
    assert ok(ask(api)) == ok(ask(api, key="predict"))
    refused(ask(api, rows=ROWS + ROWS[:1]), 413, "`dataset`")
    peaked = {"kind": "frank_hall_monotone", "learner": {"kind": "knn", "weights": "distance"}}
    ok(api.fit("peaked", method=peaked, coverage=0.9), 201)
    refused(ask(api, "peaked", key="predict"), 403, "`inspect`")
    ok(ask(api, "peaked", key="inspect"))


def test_the_report_compares_it_with_counting(api):
    page = api.get(f"/v1/models/{demo.ORDINAL}/report?wait=300").text
    section = page.partition('id="prevalence"')[2].partition("</section>")[0]
    counting, estimating = map(float, re.findall(r">([\d.]+)%\s+<", section))
    assert 0 < estimating < counting
    assert f"ordsel prevalence {demo.ORDINAL} FILE" in section
