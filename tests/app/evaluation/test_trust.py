"""Scores and sets that hold for the rows that callers will send."""

import re

import numpy as np
import polars as pl
import pytest

from ordsel_server import demo
from tests.app.harness import LINEAR, ok, refused

pytestmark = pytest.mark.slow

NEAREST = {"kind": "frank_hall_monotone", "learner": {"kind": "decision_tree"}}
AUTO = {"kind": "auto", "time_budget": 2}


def borrowers(count, times, seed):
    """Near-equal rows of people whose labels are random."""
    random = np.random.default_rng(seed)
    who = np.tile(np.arange(count), times)
    X = random.normal(size=(count, 3))[who] + random.normal(0, 0.01, (len(who), 3))
    names = pl.Series([f"b{seed}-{i}" for i in who])
    return pl.DataFrame(X).with_columns(borrower=names, y=random.integers(3, size=count)[who])


def described(api, name, table, **fields):
    ok(api.upload(name, table), 201)
    job = ok(api.fit(name, dataset=name, target="y", **fields), 201)
    return job, ok(api.get(f"/v1/models/{name}"))


def scored(api, name, table):
    ok(api.upload(f"{name}-new", table), 201)
    return ok(api.post(f"/v1/models/{name}/score", json={"dataset": f"{name}-new"}))


@pytest.mark.parametrize("method", [NEAREST, AUTO], ids=["tree", "auto"])
@pytest.mark.parametrize("form", ["copies", "noticed", "named"])
def test_guessing_scores_as_guessing_and_sets_hold_for_new_subjects(api, name, method, form):
    table, fields = borrowers(300, 3, 0), {"group": "borrower"} if form == "named" else {}
    if form == "copies":
        table = pl.concat([table.head(300).drop("borrower")] * 3)
    job, about = described(api, name, table, method=method, coverage=0.9, **fields)
    held_out, validation = about["held_out"], about["validation"]
    assert held_out["metrics"]["accuracy"] == pytest.approx(1 / 3, abs=0.13)
    assert scored(api, name, borrowers(900, 1, 1))["sets"]["coverage"] > 0.82
    assert job["result"]["validation"] == validation
    assert validation["copied_rows"] == (600 if form == "copies" else 0)
    assert ("borrower" in about["features"]) == validation["group_noticed"] == (form == "noticed")
    if form == "noticed":
        assert held_out["known_subjects"]["metrics"]["accuracy"] > 0.8
        assert any("'borrower'" in w and '"group": false' in w for w in job["warnings"])
        assert "For known ones" in api.get(f"/v1/models/{name}/report").text


def test_an_evaluation_ranks_for_new_subjects_and_shows_known_ones(api, name):
    ok(api.upload(name, borrowers(100, 5, 0)), 201)

    def own(**fields):
        request = {"dataset": name, "target": "y", "methods": [NEAREST], "folds": 3} | fields
        result = ok(api.post("/v1/evaluations", json=request), 201)["result"]
        return result, next(entry for entry in result["leaderboard"] if not entry["baseline"])

    (result, new), (_, free) = own(), own(group=False)
    assert (result["group"], result["group_noticed"]) == ("borrower", True)
    assert new["score"] > 0.6
    assert new["known_subjects"]["score"] == free["score"] < 0.2


def test_with_time_the_score_is_that_of_the_future(api, name):
    random = np.random.default_rng(0)
    day, x = np.arange(600), random.normal(size=600)
    # Each month has a rule of its own, which only its own rows can teach.
    flipped = random.integers(2, size=30)[day // 20]
    table = pl.DataFrame({"day": day // 2 + 5, "x": x, "y": (x > 0) ^ flipped})
    tree = {"kind": "blend", "of": [{"member": {"kind": "knn", "n_neighbors": 1}}], "scale": False}
    _, about = described(
        api, name, table.with_columns(pl.col("x") * 9), method=tree, coverage=0.9, time="day"
    )
    assert about["held_out"]["score"] < 0.65
    _, about = described(
        api, name + "r", table.with_columns(pl.col("x") * 9), method=tree, coverage=0.9, group=False
    )
    assert about["held_out"]["score"] > 0.75
    refused(api.fit(name, time="housing"), 422, "housing", "dates or numbers")
    refused(api.fit(name, group="risk"), 422, "is the target")


def test_costs_decide_the_ranking_the_search_and_the_report(api, name):
    costs = {"decision": {"costs": [[0, 1, 1], [1, 0, 1], [20, 20, 0]]}}
    request = demo.EVALUATION | costs | {"methods": [LINEAR], "folds": 2}
    result = ok(api.post("/v1/evaluations", json=request), 201)["result"]
    assert (result["metric"], result["leaderboard"][-1]["name"]) == ("cost", "majority_class")
    for entry in result["leaderboard"]:
        total = (np.array(entry["confusion"]) * costs["decision"]["costs"]).sum()
        assert entry["score"] == pytest.approx(total / result["rows"])
    search = ok(api.fit(name, method=AUTO, **costs), 201)["result"]["search"]
    assert search["metric"] == "cost"
    page = api.get(f"/v1/models/{name}/report").text
    assert re.search(rf"Cost\s+<b>{search['score']:.3f}", page)
    refused(api.fit(name, method=AUTO, metric="cost"), 422, "needs costs")


@pytest.mark.parametrize("fields", [{"method": AUTO, "calibrate": True}, {"coverage": 0.9}])
def test_a_model_shows_one_figure_for_a_metric(api, name, fields):
    ok(api.fit(name, **fields), 201)
    about, page = ok(api.get(f"/v1/models/{name}")), api.get(f"/v1/models/{name}/report").text
    held_out = about["held_out"]
    assert held_out["score"] == held_out["metrics"]["mae"] < held_out["majority_score"]
    unfolded = re.sub("(?s)<details>.*?</details>", "", page)
    shown = re.findall(r'(?:MAE\s+<b>|class="own">.*?<td>)([\d.]+)', unfolded, re.DOTALL)
    assert set(shown) == {f"{held_out['score']:.3f}"}
    assert len(shown) == 2 + ("search" in about)
    if search := about.get("search"):
        chosen = next(entry for entry in search["leaderboard"] if entry["chosen"])
        assert search["score"] == chosen["score"] == held_out["score"]
        assert re.search(rf"Accuracy\s+<b>{held_out['metrics']['accuracy']:.3f}", page)


def test_the_unit_of_the_weights_changes_nothing(api, name):
    table, replies = demo.loans(200).rename({"risk": "y"}), []
    for i, unit in enumerate((1 / 1024, 1, 4096)):
        weighted = table.with_columns(w=(1 + pl.int_range(200) % 3) * unit)
        fields = {"class_order": demo.RISKS, "weight": "w", "method": "proportional_odds"}
        described(api, f"{name}{i}", weighted, **fields)
        replies.append(ok(api.predict(f"{name}{i}"))["probabilities"])
    assert replies[0] == replies[1] == replies[2]


def test_coverage_by_class_holds_for_a_rare_class(api, name):
    def table(rows, seed):
        random = np.random.default_rng(seed)
        y = random.choice(3, rows, p=[0.6, 0.34, 0.06])
        return pl.DataFrame({"x": y * 0.7 + random.normal(size=rows), "y": y})

    def covered(by):
        described(api, name + by, table(3000, 0), coverage=0.9, coverage_by=by)
        return scored(api, name + by, table(8000, 1))["sets"]["coverage_by_class"]

    assert covered("all")[2] < 0.5
    assert min(covered("class")) > 0.86
    sets = ok(api.predict(name + "class", [[x] for x in range(-4, 6)]))["sets"]
    assert all(one == list(range(one[0], one[-1] + 1)) for one in sets)
    assert "Coverage by class" in api.get(f"/v1/models/{name}all/report").text


def test_a_class_that_only_comes_late_leaves_the_comparison_whole(api, name):
    table = borrowers(120, 1, 0).drop("borrower").with_row_index("day", 5)
    table = table.with_columns(y=(pl.col("day") > 75) & (pl.col("column_0") > 0))
    ok(api.upload(name, table), 201)
    methods = ["proportional_odds", {"kind": "knora_u", "pool": [{"kind": "decision_tree"}]}]
    request = {"dataset": name, "target": "y", "time": "day", "folds": 3, "methods": methods}
    result = ok(api.post("/v1/evaluations", json=request), 201)["result"]
    board = {entry["name"]: entry for entry in result["leaderboard"]}
    assert result["refused"] == []
    assert board["knora_u"]["members"]
    assert board["majority_class"]["metrics"]["roc_auc"] == 0.5


def test_a_report_gives_the_size_of_the_sets_that_the_model_gives(api, name):
    table = borrowers(60, 1, 0).drop("borrower").with_columns(y=pl.col("column_0") > 1.2)
    held_out = described(api, name, table, coverage_by="class")[1]["held_out"]
    page = api.get(f"/v1/models/{name}/report").text
    size = re.search(r"<th>90%</th>.*?<td>([\d.]+)", page, re.DOTALL)[1]
    assert float(size) == pytest.approx(held_out["sets"]["size"], abs=0.1)
