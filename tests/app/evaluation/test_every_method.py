import pytest

from ordsel.catalogue import METHODS
from ordsel_server import demo
from tests.app.harness import LINEAR, PATIENCE, ok

POOL = [{"kind": "logistic_regression"}, {"kind": "naive_bayes"}, {"kind": "lda"}]
QUICK = {
    "pool": POOL,
    "learner": POOL[0],
    "of": [{"member": one} for one in POOL],
    "time_budget": 1,
}


@pytest.mark.slow
def test_every_method_can_be_evaluated_and_those_with_a_pool_show_its_members(api, name):
    methods = [
        {"kind": kind} | {key: value for key, value in QUICK.items() if key in spec.model_fields}
        for kind, spec in METHODS.items()
    ]
    ordinal = next(method for method in methods if method["kind"] == "ordinal_selection")
    ordinal["pool"] = ["proportional_odds", LINEAR]
    ok(api.upload(name, demo.loans(150)), 201)
    body = demo.EVALUATION | {"dataset": name, "methods": methods, "folds": 2}
    result = ok(api.post("/v1/evaluations", json=body, params={"wait": PATIENCE}), 201)["result"]
    assert result["refused"] == []
    board = {entry["name"]: entry for entry in result["leaderboard"]}
    for method in methods:
        entry = board[method["kind"]]
        assert entry["score"] < board["majority_class"]["score"]
        assert bool(entry["members"]) == ("pool" in method or "of" in method), method
    assert "pool_average of ordinal_selection" in board
