"""The field `monotone`, from a request to the version's answers."""

import re

import numpy as np
import pytest

from ordsel_server import demo
from tests.app.harness import LINEAR, PATIENCE, ok, refused

# The second is contradicted, so only a constraint can make it hold.
MONOTONE = {"debt": 1, "years_employed": 1}
ROWS = [demo.ROWS[0] | {"years_employed": years} for years in (-1e6, 0, 10, 20, 1e6)]


def keeps_them(api, name):
    cumulative = ok(api.predict(name, ROWS, outputs=["cumulative"]))["cumulative"]
    return np.diff(cumulative, axis=0).max() < 1e-12


@pytest.mark.slow
def test_a_search_gives_a_request_that_keeps_them(api, name):
    method = {"kind": "auto", "time_budget": 1}
    job = ok(api.fit(name, method=method, monotone=MONOTONE, calibrate=True), 201)
    first = ok(api.predict(name, ROWS))["probabilities"]
    assert keeps_them(api, name)
    ok(api.fit(name, **job["result"]["search"]["request"]), 201)
    assert ok(api.predict(name, ROWS))["probabilities"] == pytest.approx(np.array(first))
    ok(
        api.post(
            f"/v1/models/{name}-2/import", content=api.get(f"/v1/models/{name}/export").content
        ),
        201,
    )
    assert ok(api.get(f"/v1/models/{name}-2"))["monotone"] == MONOTONE


def test_the_default_decision_keeps_them_too(api, name):
    job = ok(api.fit(name, monotone={"debt": 1}), 201)
    assert (job["warnings"], ok(api.get(f"/v1/models/{name}"))["request"]["decision"]) == (
        [],
        "median",
    )


def test_a_refit_does_not_lose_them_unasked(api, name):
    job = ok(api.fit(name, monotone={"Debt": 1, "years_employed": 1}, decision="mode"), 201)
    assert '"decision": "median"' in job["warnings"][-1]
    assert ok(api.get(f"/v1/models/{name}"))["monotone"] == MONOTONE
    page = api.get(f"/v1/models/{name}/report?wait=0").text
    assert re.search(r"(?s)Monotone constraints.*debt</bdi></th>\s*<td><bdi>high<", page)
    refused(api.fit(name), 409, "'debt', 'years_employed' no longer hold", "promote")
    refused(api.fit(name, monotone=MONOTONE | {"debt": -1}), 409, "on 'debt' no longer")
    assert keeps_them(api, name)
    ok(api.fit(name, promote=True), 201)
    assert not keeps_them(api, name)


def test_constraints_that_ruin_a_model_keep_it_from_going_live(api, name):
    ok(api.fit(name), 201)
    job = ok(api.fit(name, monotone={"debt": -1, "income": 1}), 201)
    assert not job["result"]["live"]
    assert "plainly worse" in job["warnings"][-1]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"method": "a_posteriori"}, "can: auto, frank_hall_monotone"),
        ({"method": LINEAR | {"learner": "svm"}}, "can: logistic_regression"),
        ({"method": "auto", "ordinal": False}, "needs the ordinal methods"),
        ({"monotone": {"housing": 1}}, "no known order"),
        ({"monotone": {"debt": 2}}, "1 or -1"),
        ({"monotone": {"debt": True}}, "1 or -1"),
    ],
)
def test_refusals(api, name, fields, words):
    refused(api.fit(name, **{"monotone": MONOTONE} | fields), 422, words)


@pytest.mark.slow
def test_an_evaluation_constrains_all_but_the_baselines(api):
    def evaluate(*methods):
        fields = {"methods": methods, "folds": 2, "monotone": {"debt": -1, "income": 1}}
        return api.post(f"/v1/evaluations?wait={PATIENCE}", json=demo.EVALUATION | fields)

    refused(evaluate("ola"), 422, "can: auto, frank_hall_monotone")
    result = ok(evaluate(LINEAR, "ola"), 201)["result"]
    assert [one["name"] for one in result["refused"]] == ["ola"]
    scores = {one["name"]: one["score"] for one in result["leaderboard"]}
    assert scores["frank_hall_monotone"] > 1.5 * scores["logistic_regression"]
