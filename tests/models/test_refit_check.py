import numpy as np
import polars as pl
import pytest
from pydantic import TypeAdapter

from ordsel import refit_check
from ordsel.catalogue import MethodRequest
from ordsel.evaluation.grouping import find_splitter
from ordsel.features import labelled, plan_fit
from ordsel.fitting import FitOptions, fit_model
from ordsel.refit_check import Incumbent, Refit, objection
from ordsel.tables import ReadOptions, TableLimits, convert

LINEAR = {"kind": "logistic_regression"}
FOREST = {"kind": "random_forest", "n_estimators": 15}
STUMP = {"kind": "decision_tree", "max_depth": 1}
BY_HEART = {"kind": "svm", "gamma": 1000, "C": 100}


def table(seed, rule=(1, 1, 1, 0), rows=400, cuts=(-0.8, 0.8)):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 4))
    y = np.digitize(X @ rule + random.normal(0, 0.6, rows), cuts)
    return pl.DataFrame(X, list("abcd")).with_columns(y=y)


@pytest.fixture
def judge(tmp_path):
    def fit(frame, learner, **options):
        frame.write_parquet(tmp_path / "upload")
        info = convert(tmp_path / "upload", tmp_path / "table", ReadOptions(), TableLimits())
        rows = pl.scan_parquet(tmp_path / "table")
        plan = plan_fit(rows, info, target="y")
        data = labelled(rows, info, plan.target_column(), None)
        splitter, _ = find_splitter(plan, data, 0)
        spec = {"kind": "frank_hall_monotone", "learner": learner}
        method = TypeAdapter(MethodRequest).validate_python(spec)
        model, outcome, _ = fit_model(plan, method, data, splitter, None, FitOptions(**options))
        return Refit(model, outcome, data.frame, splitter)

    def judge(before, after, old=LINEAR, new=None, **options):
        first = fit(before, old, **options)
        incumbent = Incumbent(first.model, first.outcome.method, len(before))
        return objection(incumbent, fit(after, new or old, **options))

    return judge


@pytest.mark.parametrize("learner", [LINEAR, FOREST])
def test_an_ordinary_refit_passes_without_a_further_fit(judge, monkeypatch, learner):
    monkeypatch.delattr(refit_check, "answer_fold")
    for after in (table(0), table(1), pl.concat([table(0), table(1)])):
        assert judge(table(0), after, learner) is None


@pytest.mark.parametrize("options", [{}, {"coverage": 0.9}])
def test_a_forests_score_on_its_own_rows_does_not_bar_a_simpler_method(judge, options):
    assert judge(table(0), table(0), FOREST, LINEAR, **options) is None


@pytest.mark.parametrize("learner", [LINEAR, FOREST])
def test_a_new_rule_that_is_learnt_passes(judge, learner):
    assert judge(table(0), table(1, rule=(1, -1, 0, 2)), learner) is None


@pytest.mark.parametrize("learner", [LINEAR, FOREST])
@pytest.mark.parametrize("seed", range(3))
def test_a_table_that_never_had_a_rule_can_be_refitted(judge, learner, seed):
    before, after = (table(seed + i, rule=(0, 0, 0, 0)) for i in (0, 100))
    assert judge(before, after, learner) is None
    assert judge(before, before, learner, LINEAR) is None


@pytest.mark.parametrize("learner", [LINEAR, FOREST])
@pytest.mark.parametrize("moved", [pl.col("y").shift(1, fill_value=0), pl.col("y").reverse()])
def test_labels_on_the_wrong_rows_are_named(judge, learner, moved):
    assert "belong to their rows" in judge(table(0), table(0).with_columns(moved), learner)


@pytest.mark.parametrize(
    ("useless", "options"), [(STUMP, {}), (STUMP, {"coverage": 0.9}), (BY_HEART, {})]
)
def test_a_useless_method_is_plainly_worse(judge, useless, options):
    assert "plainly worse" in judge(table(0), table(0), FOREST, useless, **options)


def test_one_class_for_every_row_is_worse_even_where_it_is_mostly_right(judge):
    weak = table(0, rule=(0.4, 0, 0, 0), rows=1000, cuts=[0.5])
    assert "balanced_accuracy" in judge(weak, weak, LINEAR, LINEAR | {"C": 1e-6})


def test_costs_decide_when_the_fit_has_them(judge):
    rare, blunt = table(0, rows=1000, cuts=[3.2]), LINEAR | {"C": 1e-6}
    assert "has cost" in judge(rare, rare, LINEAR, blunt, decision={"costs": [[0, 1], [20, 0]]})


@pytest.mark.parametrize("changed", [pl.col("a") / 1000, pl.col("a") * 1.8 + 32])
def test_other_units_are_told_from_other_rows(judge, changed):
    assert "'a' seem to be in other units" in judge(table(0), table(1).with_columns(changed))
    assert judge(table(0), table(1, rows=3000).filter(pl.col("a") > 1)) is None
