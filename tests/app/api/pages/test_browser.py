"""The pages in headless Chromium, and their commands in a shell."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from ordsel_server import demo
from ordsel_server.api.keys import Keys, Scope
from tests.app.harness import LINEAR, PATIENCE, ok

pytestmark = pytest.mark.tools

KEY = "opensesame"
FAULTS = Path(__file__).with_name("faults.js").read_text("utf-8")
# Only their ends tell them apart.
STARTS = [
    "Neither agree nor disagree ",
    "非常に満足している",
    "راض جدا عن الخدمة ",
    "Unbroken_" * 4,
]
NAMES = [f"{STARTS[i % 4] * 2}{i}" for i in range(20)]
STUMPS = {"kind": "ola", "pool": [{"kind": "decision_tree", "max_depth": d} for d in (1, 2)]}


def assert_whole(tab):
    """At a phone's width and a laptop's, with everything unfolded."""
    tab.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    for width in (390, 1280):
        tab.set_viewport_size({"width": width, "height": 800})
        assert tab.evaluate(FAULTS) == [], (tab.url, width)


def run(command, folder):
    """Paste a page's command into a shell, as a click selects it, and give the reply."""
    command.click()
    script = command.page.evaluate("getSelection().toString()")
    options = {"cwd": folder, "env": os.environ | {"ORDSEL_API_KEY": KEY}, "text": True}
    return json.loads(subprocess.check_output("sh", input=script + "\n", **options))


def test_a_visitor_signs_in_and_follows_a_link_to_a_finished_report(demo_folder, serve, visitor):
    api, tab = serve(api_key=KEY), visitor("me", KEY)
    complaints, requested = [], []
    tab.on("console", lambda message: complaints.append(message.text))
    tab.on("request", lambda request: requested.append(request.url))
    tab.goto(f"{api.base_url}/")
    tab.get_by_role("link", name=demo.SELECTION).click()
    # The page refreshes itself until the cross-validation is done.
    tab.locator("#members").wait_for()
    assert tab.locator("#confusion td").count() == 9
    assert tab.locator("#calibration circle").count() > 2
    # Side by side only if the policy has let the style sheet through.
    left, right = (tab.locator(part).bounding_box() for part in ("#confusion", "#calibration"))
    assert left["y"] == right["y"]
    tab.set_viewport_size({"width": 375, "height": 700})
    assert tab.locator("html").evaluate("page => page.scrollWidth") == 375
    assert complaints == []
    assert all(url.startswith(str(api.base_url)) and KEY not in url for url in requested)
    tab.get_by_role("link", name="Swagger UI").click()
    tab.get_by_text("/v1/evaluations").wait_for()


def test_a_visitor_is_let_in_or_told_why_not(demo_folder, serve, visitor, tmp_path):
    api = serve(api_key=KEY)
    Keys(api.services.storage.catalogue).add("low", "low", Scope.PREDICT)
    for password, cause in ("wrong", "unknown or revoked"), ("low", "only the `predict` scope"):
        tab = visitor("me", password)
        assert tab.goto(f"{api.base_url}/").status == 401
        assert f"{cause}. Sign in with an admin key as the password" in tab.inner_text("#problem")
    assert_whole(tab)

    tab = visitor(KEY, "")
    tab.goto(f"{api.base_url}/v1/models/absent/report")
    tab.get_by_role("link", name="Go to the overview").click()
    tab.get_by_role("link", name="Request").first.click()
    assert KEY not in tab.content()
    assert run(tab.locator("#request pre"), tmp_path)["model"] == demo.ORDINAL


def test_the_first_steps_run_as_they_stand_and_lead_to_a_winner(api, tab, tmp_path):
    tab.goto(f"{api.base_url}/")
    # Or the page might refresh for another test's job.
    tab.evaluate("stop()")
    steps = (run(command, tmp_path) for command in tab.locator("#start pre").all())
    assert next(steps)["rows"] == 9
    api.job(next(steps)["id"], "succeeded")
    assert next(steps)["labels"] == ["low"]
    job = next(steps)
    winner = api.job(job["id"], "succeeded")["result"]["leaderboard"][0]["name"]
    tab.reload()
    tab.locator(f"#evaluations a[href*='{job['id']}']").click()
    heading = tab.inner_text("#leaderboard h2").replace("the baseline ", "")
    assert heading.replace("_", " ").startswith(f"The winner is {winner}".replace("_", " "))


def test_markup_in_a_column_name_is_shown_as_typed_and_stays_text_in_a_shell(
    api, name, tab, tmp_path
):
    text = "<img src=x onerror=document.title=1></pre></svg>"
    shell = 'it\'s $(touch x) `touch y` "$HOME" \\ !! a\u00a0 b\u202e\nEND\ntouch z'
    table = demo.loans(90).rename({"debt": text, "income": shell})
    ok(api.upload(name, table.with_columns(pl.col("housing") + shell)), 201)
    ok(api.fit(name, dataset=name, target="risk", class_order=demo.RISKS), 201)
    tab.goto(f"{api.base_url}/v1/models/{name}/report")
    tab.locator("#importance").get_by_text(text).wait_for()
    assert tab.locator("img").count() == 0
    answer = run(tab.locator("#request pre"), tmp_path)
    assert (len(answer["labels"]), answer["warnings"]) == (1, [])
    assert list(tmp_path.iterdir()) == []


def test_no_page_cuts_off_long_many_or_foreign_names(api, name, tab):
    name, features, random = name.ljust(127, "w"), NAMES[:17], np.random.default_rng(0)
    X = np.sort(random.normal(size=(200, 17)), axis=0) + random.normal(0, 0.1, (200, 17))
    columns = {"y": np.repeat(NAMES, 10), NAMES[17]: np.repeat(NAMES[:5], 40)}
    table = pl.DataFrame(X, features).with_columns(**columns)
    ok(api.upload(name, table.with_columns(few=pl.col(NAMES[17]))), 201)
    many = {"dataset": name, "target": "y", "class_order": NAMES, "features": features}
    few = {"dataset": name, "target": "few", "class_order": NAMES[:5], "features": NAMES[15:18]}
    ok(api.fit(name, method=LINEAR | {"kind": "frank_hall_tree"}, **many), 201)
    job = ok(api.fit(f"{name}2", method=STUMPS, **few), 201)
    # Without its dataset, this one's report has no cross-validation to wait for.
    ok(api.upload(f"{name}3", table), 201)
    linear = {"dataset": f"{name}3", "method": "proportional_odds", "monotone": {NAMES[3]: 1}}
    ok(api.fit(f"{name}3", **many | linear), 201)
    ok(api.delete(f"/v1/datasets/{name}3"), 204)
    request = few | {"methods": [STUMPS, STUMPS | {"k": 3}], "folds": 2}
    evaluation = ok(api.post(f"/v1/evaluations?wait={PATIENCE}", json=request), 201)

    expected = {
        f"/v1/models/{name}/report?wait=0": {"fitted": NAMES, "request": features},
        f"/v1/models/{name}/report?wait={PATIENCE}": dict.fromkeys(
            ["confusion", "tree", "coverage", "dependence"], NAMES
        )
        | dict.fromkeys(["importance", "reasons", "columns"], features),
        f"/v1/models/{name}2/report?wait={PATIENCE}": dict.fromkeys(
            ["members", "trust"], ("max_depth=1", "max_depth=2")
        ),
        f"/v1/models/{name}/request": {"request": features},
        f"/v1/jobs/{evaluation['id']}/report": {"leaderboard": ["k=7", "k=3"]},
        f"/v1/jobs/{job['id']}/report": {},
        f"/v1/models/{name}3/report": {"coefficients": NAMES, "constraints": [NAMES[3]]},
        f"/v1/models/{name}4/report": {"problem": [name[:70]]},
        "/": {"jobs": [name], "evaluations": [name]},
    }
    for path, sections in expected.items():
        tab.goto(f"{api.base_url}{path}")
        # Or the page might refresh while it is measured.
        tab.evaluate("stop()")
        assert_whole(tab)
        for section, names in sections.items():
            shown = tab.inner_text(f"#{section}")
            assert [one for one in names if one not in shown] == [], (path, section)


@pytest.mark.parametrize(
    "style", ["white-space: nowrap", "overflow: hidden", "display: block; width: 1em"]
)
def test_the_check_for_clipping_finds_it(tab, style):
    tab.set_content(f'<section><p style="overflow-wrap: anywhere; {style}">{NAMES[3] * 9}')
    assert tab.evaluate(FAULTS)
