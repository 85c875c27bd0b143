"""Monotone constraints hold for whole models, on a table that contradicts them in places."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from pydantic import TypeAdapter

from ordsel.catalogue import METHODS, MethodRequest
from ordsel.core.errors import Invalid, Refusal
from ordsel.evaluation.calibration import Scaling
from ordsel.evaluation.grouping import find_splitter
from ordsel.fitting import FitOptions, fit_model
from ordsel.frozen import Layer
from ordsel.learners.catalogue import SINGLE_LEARNERS
from ordsel.methods.base import CONSTRAINED_KINDS
from ordsel.model import FittedModel

METHOD = TypeAdapter(MethodRequest)
GRADES, SIZES = list("ABCDEFG"), [f"size {i}" for i in range(90)]
DAYS = [date(2020, 1, 1) + timedelta(i) for i in range(900)]
FAR = [-1e100, -1e12, -1e4, 1e4, 1e12, 1e100]
# From low to high, with values that training never had.
SWEEPS = {
    "debt": sorted([*FAR, *np.linspace(-4, 4, 40).tolist()]),
    "income": sorted([*FAR, *np.geomspace(1e-3, 1e6, 40).tolist()]),
    "branch": sorted([*FAR, *np.arange(-1, 45, 0.5).tolist()]),
    "opened": [str(day) for day in (date(1700, 1, 1), *DAYS[::23], date(2200, 1, 1))],
    "grade": GRADES,
    "size": SIZES,
    "plan": ["basic", "full"],
    "insured": [False, True],
}
MONOTONE = dict.fromkeys(SWEEPS, 1) | {"income": -1, "size": -1, "insured": -1}
ORDERED = {"grade": GRADES, "size": SIZES, "plan": SWEEPS["plan"]}
FEW_TREES = {"kind": "extra_trees", "n_estimators": 4}
BOOSTING = {"kind": "gradient_boosting", "max_iter": 4, "learning_rate": 0.5}
MIXED = {"kind": "average", "of": ["logistic_regression", FEW_TREES, BOOSTING]}


def table(seed=0, classes=4, rows=400):
    rng = np.random.default_rng(seed)
    debt, income = rng.normal(size=rows), rng.lognormal(0, 2, rows)
    branch, day, size = (rng.integers(n, size=rows) for n in (40, len(DAYS), len(SIZES)))
    grade, plan, insured = rng.choice([1, 2, 4, 5], rows), *rng.integers(2, size=(2, rows))
    score = np.sin(2 * debt) + np.cos(np.log(income)) + 2 * rng.normal(size=40)[branch]
    score += (day % 7 < 2) + grade % 2 + np.sin(size / 9) - plan + insured + rng.normal(size=rows)
    gaps = pl.when(pl.Series(rng.random(rows) > 0.1))
    return pl.DataFrame(
        {
            "debt": debt,
            "income": income,
            "branch": branch,
            "opened": [DAYS[i] for i in day],
            "grade": np.take(GRADES, grade),
            "size": np.take(SIZES, size),
            "plan": np.take(SWEEPS["plan"], plan),
            "insured": np.take(["no", "yes"], insured),
            "town": rng.choice(list("xyz"), rows),
            "y": score.argsort().argsort() * classes // rows,
        }
    ).with_columns(gaps.then(pl.col("debt", "grade")).name.keep())


@pytest.fixture
def fitted(upload, fit):
    def fitted(rows, method, monotone=MONOTONE, class_order=None, **options):
        request = {"ordered": ORDERED, "monotone": monotone, "class_order": class_order}
        plan, data, encoder = fit(upload(rows.write_csv()), **request)
        assert plan.width == encoder.width
        method = METHOD.validate_python(method)
        splitter, _ = find_splitter(plan, data, 0)
        model, _, notes = fit_model(plan, method, data, splitter, None, FitOptions(**options))
        return FittedModel.load(model.dump()), notes

    return fitted


def wrong_moves(model, seed=0):
    """For each feature, the largest move of a cumulative probability or the label against it."""
    rows = table(seed + 100, rows=12).with_columns(pl.col("opened").cast(pl.String)).to_dicts()
    rows += [row | {"debt": 1e30, "grade": "unseen", "income": None} for row in rows[:2]]
    found = {}
    for name, values in SWEEPS.items():
        X = model.encoder.from_rows([row | {name: x} for row in rows for x in values]).X
        answer = model.predict(X, ["cumulative", "labels"])
        falling = np.column_stack([answer["cumulative"], -answer["labels"]])
        moves = np.diff(falling.reshape(len(rows), len(values), -1), axis=1)
        found[name] = (MONOTONE[name] * moves).max()
    return found


def test_without_constraints_every_feature_moves_the_wrong_way(fitted):
    model, _ = fitted(table(), {"kind": "frank_hall_monotone", "learner": MIXED}, None)
    _, income, branch, opened, *_ = model.encoder.columns
    assert all([income.bend, branch.effects is not None, opened.date_parts])
    assert min(wrong_moves(model).values()) > 0.01


@pytest.mark.parametrize(
    "method",
    [
        {"kind": "frank_hall_monotone", "learner": MIXED},
        {"kind": "frank_hall_monotone", "learner": "decision_tree", "scale": False},
        {"kind": "frank_hall_tree", "learner": FEW_TREES},
        {"kind": "continuation_ratio", "learner": FEW_TREES | {"kind": "random_forest"}},
        {"kind": "threshold_regression", "learner": MIXED},
        {"kind": "proportional_odds", "link": "probit"},
        {"kind": "all_threshold", "class_weight": "balanced"},
        {"kind": "ordinal_blend", "of": [{"member": "immediate_threshold", "rows": 200}]},
    ],
)
def test_sweeps(fitted, method):
    seed = len(str(method))
    model, _ = fitted(table(seed), method, decision="median")
    assert model.encoder.monotone == MONOTONE
    assert max(wrong_moves(model, seed).values()) < 1e-12


@pytest.mark.parametrize("calibrate", [True, Scaling(power=3, bias=[2, -2, 0, 1, 0])])
def test_calibration_keeps_them(fitted, calibrate):
    rows = table().with_columns(pl.col("y").replace({2: 3, 3: 4}))
    method = {"kind": "frank_hall_monotone", "learner": "logistic_regression"}
    model, _ = fitted(rows, method, class_order=range(5), decision="median", calibrate=calibrate)
    assert max(wrong_moves(model).values()) < 1e-12
    probabilities = model.sample_answer()["probabilities"][0]
    assert (probabilities > 0).tolist() == [True, True, False, True, True]


@pytest.mark.slow
@pytest.mark.parametrize(
    "method",
    [
        "frank_hall_monotone",
        {"kind": "auto", "ordinal": True, "metric": "macro_mae", "time_budget": 5},
    ],
)
def test_the_defaults(fitted, method):
    decision = "median" if isinstance(method, str) else None
    model, _ = fitted(table(), method, decision=decision)
    assert max(wrong_moves(model).values()) < 1e-12


def test_with_two_classes_any_decision_keeps_them(fitted):
    model, notes = fitted(table(classes=2), {"kind": "frank_hall_monotone", "learner": MIXED})
    assert max(wrong_moves(model).values()) < 1e-12
    assert not any("decision" in note for note in notes)


def test_rounding_does_not_break_a_tie(fitted):
    model, _ = fitted(table(), {"kind": "ordinal_blend", "of": [{"member": "all_threshold"}]})
    tie = Layer.constant(np.array([0.15, 0.3, 0.05, 0.5]), model.encoder.width)
    answer = model.but(
        predictor=model.predictor.but(average=tie), decision="median"
    ).sample_answer()
    assert answer["probabilities"].cumsum()[2] < 0.5
    assert answer["labels"] == [2]


def test_a_mistaken_sign_gets_a_warning(fitted):
    rows = table().with_columns(y=(pl.col("plan") == "full") | (pl.col("branch") < 10))
    assert not fitted(rows, "all_threshold", {"plan": 1, "branch": -1, "size": 1})[1]
    [note] = fitted(rows, "all_threshold", {"plan": -1, "branch": 1, "size": 1})[1]
    assert "against the constraints on 'branch', 'plan', so" in note


def test_a_true_constraint_is_learnt_level_by_level(fitted):
    rows = table().with_columns(y=pl.col("grade").is_in(["C", "E", "F"]).cast(pl.Int64))
    model, _ = fitted(rows.drop_nulls("y"), "proportional_odds", {"grade": 1})
    row = rows.with_columns(pl.col("opened").cast(pl.String)).row(0, named=True)
    X = model.encoder.from_rows([row | {"grade": grade} for grade in GRADES]).X
    assert model.predict(X, ["labels"])["labels"].tolist() == [0, 0, 1, 1, 1, 1, 1]


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        ({"monotone": {"dept": 1}}, "Did you mean 'debt'"),
        ({"monotone": {"y": 1}}, "not a feature"),
        ({"monotone": {"debt": 1}, "ignore": ["debt"]}, "not a feature"),
        ({"monotone": {"debt": 1, "Debt": -1}}, "both directions"),
        ({"monotone": {"town": 1}}, "in `ordered`"),
        ({"monotone": {"branch": 1}, "categorical": ["branch"]}, "no known order"),
        ({"monotone": {"size": 1}, "text": ["size"]}, "free text"),
        ({"monotone": {"debt": 1}, "target": "town"}, "class_order"),
    ],
)
def test_what_has_no_direction_is_refused(upload, fit, request_, words):
    with pytest.raises(Invalid, match=words):
        fit(upload(table(rows=60).write_csv()), **request_)


def test_methods_and_learners_that_cannot_name_those_that_can():
    assert set(CONSTRAINED_KINDS) < set(METHODS)
    for kind in METHODS.keys() - CONSTRAINED_KINDS:
        with pytest.raises(Refusal, match="can: auto, frank_hall_monotone"):
            METHODS[kind]().check_constraints()
    for learner in (one() for one in SINGLE_LEARNERS if not one.keeps_constraints):
        mixed = {"kind": "average", "of": ["extra_trees", learner.kind]}
        member = {"kind": "threshold_regression", "learner": mixed}
        with pytest.raises(Refusal, match=f"{learner.kind} cannot .* can: logistic_regression"):
            METHODS["ordinal_blend"](of=[{"member": member}]).check_constraints()
    with pytest.raises(Refusal, match="no bare learner"):
        METHODS["ordinal_blend"]().check_constraints()
