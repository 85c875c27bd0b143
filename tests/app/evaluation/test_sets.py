"""Conformal sets over HTTP, from a fit's own held-out rows or from a later assessment."""

import numpy as np
import pytest

from ordsel_server import demo
from ordsel_server.api.keys import Keys, Scope
from tests.app.harness import ok, refused

NEW = demo.loans(2000, seed=9)


def covered(reply):
    return np.mean([risk in one for risk, one in zip(NEW["risk"], reply["sets"], strict=True)])


@pytest.mark.parametrize("fields", [{}, {"coverage": 0.8}, {"calibrate": True}])
def test_sets_cover_new_rows_however_the_model_was_fitted(api, name, fields):
    ok(api.fit(name, **fields), 201)
    assert ("sets" in ok(api.predict(name))) == ("coverage" in fields)
    for coverage in (0.9, 0.98):
        reply = ok(api.predict(name, NEW.to_dicts(), coverage=coverage))
        assert covered(reply) == pytest.approx(coverage, abs=0.03)
    assert ["low", "high"] not in reply["sets"]
    assert ["low", "medium"] in reply["sets"]
    assert all(map(list.__contains__, reply["sets"], reply["labels"], strict=True))
    alone = ok(api.predict(name, NEW[:5].to_dicts(), coverage=0.98, outputs=["sets"]))
    assert alone["sets"] == reply["sets"][:5]
    assert "labels" not in alone


def test_a_fit_sets_the_default_coverage(api, name):
    ok(api.fit(name, coverage=0.98), 201)
    assert covered(ok(api.predict(name, NEW.to_dicts()))) == pytest.approx(0.98, abs=0.015)
    about = ok(api.get(f"/v1/models/{name}"))
    assert "sets" in about["outputs"]
    assert np.sum(about["held_out"]["confusion"]) == 600


@pytest.mark.parametrize("coverage", [0, 1, 90, "most"])
def test_a_coverage_is_a_share(api, name, coverage):
    refused(api.predict(coverage=coverage), 422, "coverage")
    refused(api.fit(name, coverage=coverage), 422, "coverage")


def test_without_its_dataset_a_plain_model_says_how_to_get_sets(api, name):
    ok(api.upload(name, demo.loans(100)), 201)
    ok(api.fit(name, dataset=name, target="risk", class_order=demo.RISKS), 201)
    ok(api.delete(f"/v1/datasets/{name}"), 204)
    refused(api.predict(name, coverage=0.9), 422, "deleted", '"coverage": 0.9')


@pytest.mark.slow
def test_a_predict_key_starts_no_job_but_uses_what_a_report_found(demo_folder, serve):
    api = serve(api_key="admin")
    Keys(api.services.storage.catalogue).add("low", "low", Scope.PREDICT)
    api.headers["Authorization"], low = "Bearer admin", {"Authorization": "Bearer low"}
    refused(api.predict(coverage=0.9, headers=low), 422, "report")
    assert {job["kind"] for job in ok(api.get("/v1/jobs"))["items"]} == {"fit"}
    assert api.get(f"/v1/models/{demo.ORDINAL}/report?wait=300").is_success
    assert ok(api.predict(coverage=0.9, headers=low))["sets"] == [["low"], ["high"]]
