import html
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest

from ordsel_server import demo
from ordsel_server.api.keys import Keys, Scope
from tests.app.harness import LINEAR, PATIENCE, ok, refused

ORDER = {"target": "risk", "class_order": demo.RISKS}
STUMP = {"kind": "ola", "pool": [{"kind": "decision_tree", "max_depth": 1}]}


def report(api, name, **query):
    response = api.get(f"/v1/models/{name}/report", params={"wait": PATIENCE} | query)
    assert response.status_code == 200, response.text
    assert response.headers["content-type"] == "text/html; charset=utf-8"
    return response


def parts(response):
    """The text of each part of a page, by its id."""
    found = re.findall(r'<section[^>]* id="(\w+)">(.*?)</section>', response.text, re.DOTALL)
    return {id: " ".join(re.sub("<[^>]*>", " ", text).split()) for id, text in found}


def assessments(api, name):
    jobs = ok(api.get("/v1/jobs?limit=10000"))["items"]
    return [job for job in jobs if (job["kind"], job["model"]) == ("assessment", name)]


def test_the_first_visit_cross_validates_once_and_the_result_outlives_the_dataset(api, name):
    noise = np.random.default_rng(1).normal(size=300)
    ok(api.upload(name, demo.loans(300).with_columns(noise=noise)), 201)
    method = LINEAR | {"kind": "frank_hall_tree"}
    ok(api.fit(name, dataset=name, method=method, **ORDER), 201)
    assert assessments(api, name) == []
    with ThreadPoolExecutor() as visitors:
        early = list(visitors.map(lambda _: report(api, name, wait=0), range(3)))
    assert any(
        "progress" in parts(page) and "version=1" in page.headers["Refresh"] for page in early
    )

    page = report(api, name)
    shown = parts(page)
    assert "Refresh" not in page.headers
    assert shown.keys() == {
        "columns",
        *("baselines", "confusion", "calibration", "importance", "tree", "sets", "fitted"),
        *("coverage", "dependence", "reasons", "prevalence", "request"),
    }
    for baseline in ("majority class", "logistic regression", "random forest", "pool average"):
        assert baseline in shown["baselines"]
    losses = dict(re.findall(r"(\w+) (-?\d\.\d+)", shown["importance"]))
    assert losses.keys() == {"debt", "income", "years_employed", "housing", "noise"}
    assert next(iter(losses)) == "debt"
    assert abs(float(losses["noise"])) < 0.03 < float(losses["housing"])
    sizes = dict(re.findall(r"(\w+) (\d\.\d+)", shown["reasons"]))
    assert sizes.keys() == losses.keys()
    assert [*sizes][::4] == ["debt", "noise"]
    assert "≤ low" in shown["tree"]
    # The bars are the means of what the model answers when the feature is set so.
    assert "high debt Value" in shown["dependence"]
    bars = re.findall(r"(\d+) low: ([\d.]+)%", shown["dependence"])[:7]
    for debt, low in bars[::3]:
        rows = demo.loans(300).with_columns(noise=noise, debt=int(debt)).to_dicts()
        mean = np.mean(ok(api.predict(name, rows))["probabilities"], axis=0)
        assert float(low) == pytest.approx(100 * mean[0], abs=0.051)
    assert float(bars[0][1]) > float(bars[6][1]) + 30

    ok(api.delete(f"/v1/datasets/{name}"), 204)
    assert report(api, name).text == page.text
    assert [job["status"] for job in assessments(api, name)] == ["succeeded"]


@pytest.mark.slow
def test_a_report_says_when_the_data_is_gone(api, name):
    ok(api.upload(name, demo.loans(100)), 201)
    ok(api.fit(name, dataset=name, coverage=0.9, **ORDER), 201)
    ok(api.upload(name, demo.loans(101), replace=True))
    assert "has been replaced" in parts(report(api, name))["obstacle"]
    ok(api.delete(f"/v1/datasets/{name}"), 204)
    shown = parts(report(api, name))
    assert "has been deleted" in shown["obstacle"]
    assert shown.keys() == {
        "obstacle",
        "confusion",
        "calibration",
        "columns",
        "cuts",
        "coverage",
        "fitted",
        "request",
    }
    ok(api.upload(name, demo.loans(100)), 201)
    assert "baselines" in parts(report(api, name))


def test_a_dsel_of_its_own_must_be_unchanged_too(api, name):
    ok(api.upload(name, demo.loans(90, seed=1)), 201)
    ok(api.fit(name, method=STUMP | {"dsel": {"dataset": name}}), 201)
    ok(api.upload(name, demo.loans(91), replace=True))
    assert f"{name}&#39; has been replaced" in parts(report(api, name))["obstacle"]
    ok(api.upload(name, demo.loans(90, seed=1), replace=True))
    assert "is behind the best baseline" in parts(report(api, name))["baselines"]


@pytest.mark.slow
def test_a_cancelled_cross_validation_is_only_repeated_on_request(api, name):
    ok(api.fit(name, **demo.FITS["selection"]), 201)
    report(api, name, wait=0)
    overview = api.get("/")
    [job] = assessments(api, name)
    ok(api.delete(f"/v1/jobs/{job['id']}"))
    assert job["id"] in parts(overview)["jobs"]
    assert "Refresh" in overview.headers
    assert "cancelled" in parts(report(api, name))["obstacle"]
    assert "cancelled" in api.get(f"/v1/jobs/{job['id']}/report").text
    shown = parts(report(api, name, again=True))
    assert all(word in shown["members"] for word in ("oracle", "naive_bayes", "Chosen"))
    for part in ("members", "trust", "fitted"):
        assert re.search("0 logistic_regression.* 1 naive_bayes.* 2 decision_tree", shown[part])
    trusted = re.findall(r"all ([\d.]+)%", shown["trust"])
    assert sum(map(float, trusted)) == pytest.approx(100, abs=0.2)


@pytest.mark.slow
def test_a_search_is_reported_by_its_honest_score(api, name):
    ok(api.upload(name, demo.loans(90)), 201)
    job = ok(api.fit(name, dataset=name, method="auto", time_budget=1, **ORDER), 201)
    page = report(api, name)
    headline = re.search(r'id="scores".*?<b>([\d.]+)', page.text, re.DOTALL)[1]
    assert headline == f"{job['result']['search']['score']:.3f}"
    assert f"this model {headline}" in parts(page)["baselines"]
    assert "chosen" in parts(page)["search"]
    assert "It chose" in parts(page)["search"]


def test_many_classes_are_shown_by_their_commonest_mistakes(api, name):
    y = np.arange(31).repeat(4)
    ok(api.upload(name, pl.DataFrame({"x": y + np.sin(np.arange(124)), "y": y})), 201)
    method = {"kind": "ola", "pool": [{"kind": "naive_bayes"}]}
    ok(api.fit(name, dataset=name, target="y", method=method, coverage=0.9), 201)
    ok(api.delete(f"/v1/datasets/{name}"), 204)
    assert "commonest mistakes among 31" in parts(report(api, name))["confusion"]


def test_users_text_stays_text(api, name):
    text = '"><b id=x>{{ 7*7 }}'
    table = demo.loans(90).with_columns(pl.col("risk") + text)
    ok(api.upload(name, table.rename({"debt": f"debt{text}", "risk": text})), 201)
    order = [risk + text for risk in demo.RISKS]
    method = LINEAR | {"kind": "frank_hall_tree"}
    ok(api.fit(name, dataset=name, target=text, class_order=order, method=method), 201)
    page = report(api, name)
    assert "<b id=x>" not in page.text
    assert "low&#34;&gt;&lt;b id=x&gt;{{ 7*7 }}" in page.text
    assert page.headers["Content-Security-Policy"].startswith("default-src 'none';")
    assert not re.search(r"<script|https?:|src=", page.text)


def test_names_that_run_from_right_to_left_keep_their_places_in_a_request(api, name):
    ok(api.upload(name, demo.loans(60).rename({"debt": 'חוב"', "income": "دخل"})), 201)
    ok(api.fit(name, dataset=name, method="proportional_odds", **ORDER), 201)
    page = html.unescape(api.get(f"/v1/models/{name}/request").text)
    assert re.findall("<bdi>(.*?)</bdi>", page) == ['"دخل"', '"חוב\\""']


def test_the_overview_links_to_reports_and_the_api(api):
    page = api.get("/")
    assert demo.DATASET in parts(page)["datasets"]
    assert f'href="/v1/models/{demo.ORDINAL}/report' in page.text
    assert 'href="/docs"' in page.text
    refused(api.get("/v1/models/nonesuch/report"), 404, "nonesuch")
    refused(api.get(f"/v1/models/{demo.ORDINAL}/report?version=99"), 404, "99")


def test_the_request_on_a_page_asks_that_version(api):
    page = api.get(f"/v1/models/{demo.ORDINAL}/request?version=2")
    command = html.unescape(parts(page)["request"])
    url, body = re.search("curl '(.*?)' .*'END' (.*) END", command).groups()
    answer = ok(api.post(f"http://{url}", content=body))
    assert (answer["version"], answer["warnings"]) == (2, [])


def test_only_a_browser_gets_a_problem_as_a_page(api):
    browser = {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8"}
    for path, status in {"/v1/jobs/absent/report": 404, "/?offset=x": 422, "/<b>": 404}.items():
        page = api.get(path, headers=browser)
        assert page.status_code == status
        assert ok(api.get(path), status)["detail"] in html.unescape(parts(page)["problem"])
        assert int(page.headers["Content-Length"]) == len(page.content)
        assert "X-Request-Id" in page.headers
    java = {"Accept": "text/html, image/gif, image/jpeg, */*; q=0.2"}
    refused(api.get("/v1/models/absent", headers=java), 404, "absent")
    refused(api.delete("/v1/models/absent", headers=browser), 404, "absent")


@pytest.mark.parametrize("path", ["/", f"/v1/models/{demo.ORDINAL}/report?wait=0"])
def test_only_pages_take_the_key_as_a_password(demo_folder, serve, path):
    api = serve(api_key="open:sesame")
    Keys(api.services.storage.catalogue).add("low", "low", Scope.PREDICT)
    for options in ({}, {"auth": ("me", "wrong")}, {"headers": {"Authorization": "Basic x"}}):
        response = api.get(path, **options)
        refused(response, 401)
        assert response.headers["WWW-Authenticate"].startswith("Basic ")
    refused(api.get(path, auth=("me", "low")), 403, "admin")
    assert api.get(path, headers={"Authorization": "Bearer open:sesame"}).status_code == 200
    for page in (path, f"/v1/jobs/{demo.JOB}/report", f"/v1/models/{demo.ORDINAL}/request"):
        assert api.get(page, auth=("open:sesame", "")).status_code == 200
    api.auth = ("anybody", "open:sesame")
    assert api.get(path).status_code == 200
    for response in (api.get("/v1/models"), api.delete(path), api.predict()):
        refused(response, 401, "Bearer")
