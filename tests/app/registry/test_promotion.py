import io
import threading
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from ordsel_server import demo
from tests.app.harness import LINEAR, PATIENCE, ok, refused

FOREST = LINEAR | {"learner": {"kind": "random_forest", "n_estimators": 15}}
USELESS = LINEAR | {"learner": {"kind": "logistic_regression", "C": 1e-6}}
LOANS = demo.loans(300)
SHUFFLED = LOANS.with_columns(pl.col("risk").shuffle(0))
DAYS = pl.Series([date(2020, 1, 1) + timedelta(3 * i) for i in range(300)])
WRITTEN = LOANS.with_columns(
    opened=DAYS.dt.strftime("%d/%m/%Y"),
    load=(pl.col("debt") / 1024).round(1).cast(pl.String).str.replace(r"\.", ",") + " kg",
)
ROW = demo.ROWS[0] | {"opened": "03/04/2021", "load": "1,250 kg"}


@pytest.fixture
def refit(api, name):
    def refit(table, read=None, **fields):
        assert api.upload(name, table, replace=True, **read or {}).is_success
        return api.fit(name, **demo.FITS["ordinal"] | {"dataset": name} | fields)

    return refit


def goes_live(response):
    job = ok(response, 201)
    assert job["result"]["live"], job["warnings"]
    return job


def held_back(response, *words):
    job = ok(response, 201)
    assert not job["result"]["live"]
    for word in (*words, "not live", f"PUT /v1/models/{job['model']}/live"):
        assert word in job["warnings"][-1]


def meanwhile(api, monkeypatch, action):
    """Act once, when the next version has been made but is not yet stored."""
    fitting = type(api.services.fitting)  # any replica may take the job
    prepare, actions = fitting.prepare, [action]

    def interrupted(self, work, outcome):
        commit = prepare(self, work, outcome)
        if actions:
            actions.pop()()
        return commit

    monkeypatch.setattr(fitting, "prepare", interrupted)


def test_requests_that_would_change_their_meaning_are_refused_before_the_fit(api, name, refit):
    base = {"read": {"missing": "-999"}, "coverage": 0.9}
    goes_live(refit(WRITTEN, **base))
    before, load = ok(api.predict(name, [ROW])), pl.col("load")
    for table, fields, cause in [
        (WRITTEN.rename({"risk": "grade"}), {"target": "grade"}, "'grade', not 'risk'"),
        (WRITTEN, {"categorical": ["years_employed"]}, "'years_employed' is a category"),
        (WRITTEN.with_columns(opened=DAYS.dt.strftime("%A")), {}, "not a date"),
        (WRITTEN.with_columns(debt=5), {}, "does not use 'debt'"),
        (WRITTEN.with_columns(opened=DAYS.dt.strftime("%m/%d/%Y")), {}, "month first"),
        (WRITTEN.with_columns(load.str.replace("kg", "lb")), {}, "'lb', not 'kg'"),
        (WRITTEN.with_columns(load.str.replace(",", ".")), {}, "decimal points"),
        (WRITTEN.select(pl.exclude("income"), "income"), {}, "another order"),
        (WRITTEN, {"coverage": None}, "`sets`"),
        (WRITTEN, {"read": {}}, "'-999'"),
    ]:
        refused(refit(table, **base | fields), 409, cause, "live version 1", "promote")
    assert ok(api.predict(name, [ROW])) == before


def test_classes_that_lose_their_order_are_refused(refit):
    order = sorted(demo.RISKS)
    fields = {"method": demo.FITS["selection"]["method"]}
    goes_live(refit(LOANS, class_order=order, **fields))
    refused(refit(LOANS, class_order=None, **fields), 409, "no longer ordered")


def test_what_keeps_the_meaning_goes_live(api, name, refit):
    goes_live(refit(WRITTEN))
    before = ok(api.predict(name, [ROW]))["probabilities"]
    typed = LOANS.with_columns(opened=DAYS, load=(pl.col("debt") / 1024).round(1))
    typed.write_parquet(parquet := io.BytesIO())
    goes_live(refit(parquet.getvalue()))
    np.testing.assert_allclose(ok(api.predict(name, [ROW]))["probabilities"], before)
    goes_live(refit(WRITTEN.rename(str.upper)))
    np.testing.assert_allclose(ok(api.predict(name, [ROW]))["probabilities"], before)
    boat = WRITTEN.head(20).with_columns(housing=pl.lit("boat"))
    goes_live(refit(pl.concat([WRITTEN, boat]), seed=1))
    goes_live(refit(WRITTEN, method=demo.FITS["selection"]["method"]))


def test_what_shows_only_after_the_fit_is_stored_but_not_live(api, name, refit):
    goes_live(refit(LOANS))
    before, risk = ok(api.predict(name)), pl.col("risk")
    held_back(refit(SHUFFLED), "better than chance")
    held_back(refit(SHUFFLED, method=FOREST), "better than chance")
    held_back(refit(LOANS, method=USELESS), "plainly worse")
    held_back(refit(LOANS.with_columns(risk.replace({"low": "high", "high": "low"}))), "reversed")
    held_back(refit(LOANS.with_columns(pl.col("income") / 1000)), "'income'", "other units")
    held_back(refit(LOANS.with_columns(pl.col("housing") + "ed")), "none of the categories")
    assert ok(api.predict(name)) == before
    goes_live(refit(SHUFFLED, promote=True))


def test_an_import_in_other_units_is_refused(api, name, refit):
    goes_live(refit(LOANS.with_columns(pl.col("income") / 1000)))
    content = api.get(f"/v1/models/{demo.ORDINAL}/export").content
    response = api.post(f"/v1/models/{name}/import?wait={PATIENCE}", content=content)
    refused(response, 409, "'income'", "other units", "promote")


@pytest.mark.parametrize("promote", [None, True])
@pytest.mark.parametrize("kind", ["fit", "import"])
def test_a_rollback_is_not_undone_by_an_earlier_request(api, name, monkeypatch, kind, promote):
    path = f"/v1/models/{name}"
    for _ in range(2):
        ok(api.fit(name), 201)
    content = api.get(f"{path}/export").content
    query = {"wait": PATIENCE} | ({"promote": True} if promote else {})

    def ask():
        if kind == "fit":
            return api.fit(name, promote=promote)
        return api.post(f"{path}/import", params=query, content=content)

    meanwhile(api, monkeypatch, lambda: ok(api.put(f"{path}/live", json={"version": 1})))
    held_back(ask(), "Version 1 was promoted by hand")
    assert ok(api.predict(name))["version"] == 1
    goes_live(ask())


@pytest.mark.slow
def test_a_rollback_outlasts_a_restart(demo_folder, serve):
    api = serve()
    api.services.runner.stop()
    job = ok(api.fit(demo.ORDINAL, wait=0, promote=True), 202)
    ok(api.put(f"/v1/models/{demo.ORDINAL}/live", json={"version": 2}))
    api.stop()
    restarted = serve()
    assert not restarted.job(job["id"], "succeeded")["result"]["live"]
    assert ok(restarted.predict())["version"] == 2


def test_a_fit_is_compared_with_what_went_live_while_it_ran(api, name, monkeypatch):
    prepare, second = api.services.fitting.prepare, {}
    second_has_run, first_is_live = threading.Event(), threading.Event()

    def in_turn(work, outcome):
        if work.version == 1:
            second.update(ok(api.fit(name, wait=0, method=USELESS), 202))
            second_has_run.wait(PATIENCE)
        else:
            second_has_run.set()
            first_is_live.wait(PATIENCE)
        return prepare(work, outcome)

    monkeypatch.setattr(api.services.fitting, "prepare", in_turn)
    try:
        goes_live(api.fit(name))
    finally:
        first_is_live.set()
    job = api.job(second["id"], "succeeded")
    assert (job["attempts"], job["result"]["live"]) == (2, False)
    assert "plainly worse" in job["warnings"][-1]


def test_a_damaged_live_version_can_be_replaced_by_a_like_one(demo_folder, serve):
    api = serve()
    (api.folder / "files" / api.services.index.resolve(demo.ORDINAL).file.key).write_bytes(b"rot")
    api.services.cache.keep_only(())
    refused(api.fit(demo.ORDINAL, ignore=["debt"]), 409, "'debt'")
    assert "could not be compared" in goes_live(api.fit(demo.ORDINAL))["warnings"][-1]
