import re
from pathlib import Path

import pytest

from ordsel_server import demo
from ordsel_server.errors import GENERAL_CODES, ProblemDetails
from tests.app.harness import ok, refused

ROOT = Path(__file__).parents[2]


def documented():
    rows = re.findall(r"^\| (\d{3}) \|(.*?)\|", (ROOT / "docs/api.md").read_text("utf-8"), re.M)
    return {code: int(status) for status, codes in rows for code in re.findall(r"`(\w+)`", codes)}


def test_the_manual_lists_exactly_the_codes_that_there_are():
    files = [*ROOT.glob("app/**/*.py"), *ROOT.glob("models/**/*.py")]
    source = "".join(file.read_text("utf-8") for file in files)
    specific = set(re.findall(r'\bcode ?= ?"(\w+)"', source))
    assert documented().keys() == specific | set(GENERAL_CODES.values())
    assert all(documented()[code] == status for status, code in GENERAL_CODES.items())


def test_a_problem_has_the_code_that_the_manual_gives_for_it(api, name):
    row = demo.ROWS[0]
    replies = {
        "not_found": api.get("/v1/nothing"),
        "method_not_allowed": api.patch("/v1/models"),
        "dataset_not_found": api.fit(name, dataset=name, target="risk"),
        "model_not_found": api.predict(name),
        "version_not_found": api.predict(version=99),
        "job_not_found": api.get(f"/v1/jobs/{name}"),
        "dataset_exists": api.upload(demo.DATASET, demo.loans(9)),
        "breaks_callers": api.fit(demo.ORDINAL, ignore=["debt"]),
        "version_is_live": api.delete(f"/v1/models/{demo.SELECTION}/versions/1"),
        "invalid_json": api.post(f"/v1/models/{name}/fit", content="{"),
        "invalid_request": api.fit(name, sede=1),
        "file_needed": api.upload(name, b""),
        "missing_columns": api.predict(rows=[{"income": 1}]),
        "invalid_value": api.predict(rows=[row | {"debt": "much"}]),
        "invalid_target": api.fit(name, target="income", class_order=None),
        "class_order_needed": api.fit(name, class_order=None),
        "invalid_class_order": api.fit(name, class_order=["low", "high"]),
        "method_refused": api.fit(name, method={"kind": "all_threshold", "class_weight": [1]}),
        "unknown_output": api.predict(outputs=["competences"]),
        "invalid_export": api.post(f"/v1/models/{name}/import", content=b"a,b"),
    }
    for code, reply in replies.items():
        assert refused(reply, documented()[code])["code"] == code


def test_a_failed_job_keeps_the_code_that_its_worker_gave(api, name):
    ok(api.upload(name, "x,y\n" + "1,a\n1,b\n" * 9), 201)
    method = {"kind": "frank_hall_monotone", "learner": "naive_bayes"}
    fields = {"target": "y", "class_order": ["a", "b"], "features": ["x"], "method": method}
    reply = api.fit(name, dataset=name, **fields)
    job = ok(api.get(reply.headers["location"]))
    assert job["error"]["code"] == refused(reply, 422)["code"] == "method_refused"


def test_a_job_that_failed_before_there_were_codes_gets_the_general_one():
    stored = {"title": "Over a limit", "status": 413, "detail": "Stopped.", "errors": []}
    assert ProblemDetails.model_validate(stored).code == "too_large"


@pytest.mark.parametrize(
    "body",
    [{"json": {"rows": [{"debt": 1, "other": 2}]}}, {"content": "debt,other\n1,2\n"}],
    ids=["json", "csv"],
)
def test_every_feature_that_rows_lack_is_named(api, body):
    lacking = ["income", "years_employed", "housing"]
    reply = api.post(
        f"/v1/models/{demo.ORDINAL}/predict",
        headers={"content-type": "text/csv" if "content" in body else ""},
        **body,
    )
    assert [fault["column"] for fault in refused(reply, 422, *lacking)["errors"]] == lacking


@pytest.mark.parametrize(
    ("fields", "field", "words"),
    [
        ({"decision": "mean"}, "decision", ["'median'", "Costs"]),
        ({"decision": {"costs": [[0, "x"]]}}, "decision.costs.0.1", ["number"]),
        ({"decision": {"costs": 1}}, "decision.costs", ["list"]),
        ({"method": {"kind": "ola", "dsel": 0.5}}, "method.ola.dsel", ["out_of_fold", "Fraction"]),
        ({"method": {"kind": "ola", "dsel": {"fraction": 2}}}, "method.ola.dsel.fraction", ["1"]),
        ({"method": {"kind": "ola", "dsel": {"dataset": 2}}}, "method.ola.dsel.dataset", ["str"]),
        ({"calibrate": "yes"}, "calibrate", ["boolean"]),
        ({"group": 3}, "group", ["string"]),
        ({"class_order": [None]}, "class_order.0", ["string"]),
    ],
)
def test_a_field_with_several_forms_has_one_fault(api, name, fields, field, words):
    assert [one["field"] for one in refused(api.fit(name, **fields), 422, *words)["errors"]] == [
        field
    ]
