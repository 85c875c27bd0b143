"""Every estimator is served as it answers in Python, or else is refused by name."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.decomposition import KernelPCA
from sklearn.ensemble import BaggingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Perceptron, Ridge
from sklearn.naive_bayes import BernoulliNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import ordsel
from ordsel.exporting import archive
from ordsel.frozen import transformers
from ordsel.frozen.layers import Scaler
from ordsel.methods.selection import ESTIMATORS
from tests.models.exporting.served import (
    NUMBERS,
    ORDER,
    RISKS,
    TREE,
    as_rows,
    assert_served_alike,
    imported,
    piped,
    queries,
    table,
)

X, POSITIONS = table()
y = pd.Series(np.array(RISKS)[POSITIONS], name="risk")
NEW = queries()
WHOLE, NEW_WHOLE = (one[[*NUMBERS, "owner"]].fillna(1.0) for one in (X, NEW))


@pytest.fixture(scope="module")
def pool():
    raw = make_pipeline(make_column_transformer(("passthrough", NUMBERS)), TREE)
    return [one.fit(X, y) for one in (piped(LogisticRegression()), piped(TREE), clone(raw))]


@pytest.mark.parametrize("method", ESTIMATORS.values())
def test_every_selection_method_over_pipelines(method, pool, tmp_path):
    options = {"passthrough": True} if method is ordsel.StackedClassifier else {}
    estimator = method(pool, random_state=0, **options).fit(X[:80], y[:80])
    model, description = assert_served_alike(estimator, NEW, tmp_path)
    assert description.features == list(X.columns)
    assert description.members[1] == {"index": 1, "kind": "DecisionTreeClassifier"}
    if hasattr(estimator, "estimate_competence"):
        served = model.predict(model.encoder.from_rows(as_rows(NEW)).X, ["competences"])
        np.testing.assert_allclose(served["competences"], estimator.estimate_competence(NEW))


@pytest.mark.parametrize(
    "estimator",
    [
        ordsel.FrankAndHallClassifier(TREE, normalize=True, **ORDER),
        ordsel.FrankAndHallMonotoneClassifier(TREE, **ORDER),
        ordsel.FrankAndHallTreeClassifier(TREE, **ORDER),
        ordsel.ContinuationRatio(TREE, **ORDER),
        ordsel.ProportionalOdds(**ORDER),
        ordsel.AllThreshold(**ORDER),
        ordsel.ImmediateThreshold(**ORDER),
        ordsel.ThresholdRegression(Ridge(), **ORDER),
        ordsel.OrdinalSelection([TREE, ordsel.ProportionalOdds()], DSEL_perc=0.4, **ORDER),
    ],
    ids=lambda estimator: estimator.kind,
)
def test_every_ordinal_method_alone_and_after_other_steps(estimator, tmp_path):
    _, description = assert_served_alike(clone(estimator).fit(WHOLE, y), NEW_WHOLE, tmp_path)
    assert (description.classes, description.ordered) == (RISKS, True)
    assert (description.request["target"], description.dataset.rows) == ("risk", len(X))
    _, description = assert_served_alike(piped(estimator).fit(X, y), NEW, tmp_path)
    assert description.feature_types["town"] == "category"


def test_missing_values_and_text_reach_the_learner_of_a_cut(tmp_path):
    estimator = ordsel.FrankAndHallMonotoneClassifier(TREE, **ORDER)
    assert_served_alike(estimator.fit(X[NUMBERS], y), NEW[NUMBERS], tmp_path)
    assert_served_alike(estimator.set_params(estimator=piped(TREE)).fit(X, y), NEW, tmp_path)


def test_scores_that_are_not_normalised_are_served_as_scores(tmp_path):
    estimator = ordsel.FrankAndHallClassifier(TREE).fit(WHOLE, POSITIONS)
    model, _ = imported(estimator, tmp_path)
    served = model.predict(model.encoder.from_rows(as_rows(NEW_WHOLE)).X, ["scores"])
    np.testing.assert_allclose(served["scores"], estimator.predict_proba(NEW_WHOLE))


@pytest.mark.parametrize("method", [ordsel.KNORAE, ordsel.StaticSelection])
@pytest.mark.parametrize(("learner", "share"), [(TREE, 0.7), (Perceptron(), 1.0)])
def test_the_members_of_a_bagging_ensemble(method, learner, share, tmp_path):
    rows, new = (X[NUMBERS], NEW[NUMBERS]) if learner is TREE else (WHOLE, NEW_WHOLE)
    rows, new = rows.to_numpy(float), new.to_numpy(float)
    bagging = BaggingClassifier(learner, 6, max_features=share, random_state=0).fit(rows, y)
    _, description = assert_served_alike(method(bagging).fit(rows, y), new, tmp_path)
    assert description.features[:2] == ["x0", "x1"]
    assert len(description.members) == 6


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_dates_count_in_the_region(zone, pool, tmp_path):
    def dated(rows):
        days = pd.to_timedelta(np.arange(len(rows)) * 37 % 9000, "h")
        return rows.assign(
            seen=(pd.Timestamp("2024-01-01", tz=zone) + days).where(rows.age.notna())
        )

    members = [clone(pool[2]), clone(pool[2]).set_params(decisiontreeclassifier__max_depth=2)]
    estimator = ordsel.APriori(members, random_state=0).fit(dated(X), y)
    _, description = assert_served_alike(estimator, dated(NEW), tmp_path)
    assert description.feature_types["seen"] == "date"


def test_an_empty_cell_is_the_empty_text_if_the_fit_had_that_for_its_gaps(tmp_path):
    rows, new = (one.fillna({"town": ""}) for one in (X, NEW))
    pipeline = piped(ordsel.ProportionalOdds()).fit(rows, POSITIONS)
    model, _ = assert_served_alike(pipeline, new, tmp_path)
    served = model.predict(model.encoder.from_rows(as_rows(NEW)).X, ["probabilities"])
    np.testing.assert_allclose(served["probabilities"], pipeline.predict_proba(new))


def test_a_sparse_table(tmp_path):
    estimator = ordsel.FrankAndHallMonotoneClassifier(LogisticRegression(max_iter=1000))
    rows = (WHOLE / WHOLE.max()).to_numpy(float)
    assert_served_alike(estimator.fit(sparse.csr_array(rows), POSITIONS), rows, tmp_path)


@pytest.mark.parametrize(
    "estimator",
    [ordsel.ProportionalOdds(), ordsel.OLA([make_pipeline(StandardScaler(), Perceptron())])],
)
def test_a_gap_that_the_estimator_would_refuse_is_filled_with_the_median(estimator, tmp_path):
    rows = WHOLE[:101]
    model, _ = imported(estimator.fit(rows, POSITIONS[:101]), tmp_path)
    gaps = model.encoder.from_rows(as_rows(NEW_WHOLE.assign(age=np.nan))).X
    expected = estimator.predict_proba(NEW_WHOLE.assign(age=rows.age.median()))
    np.testing.assert_allclose(model.predict(gaps, ["labels"])["probabilities"], expected)


@pytest.mark.parametrize("mixed", [False, True])
def test_reasons_are_those_of_the_estimator(mixed, pool, tmp_path):
    estimator, rows, new = ordsel.ProportionalOdds(**ORDER), WHOLE, NEW_WHOLE[:4]
    if mixed:
        estimator, rows, new = ordsel.OLA(pool), X, NEW[:4]
    model, _ = imported(estimator.fit(rows, y), tmp_path)
    served, own = model.reasons(model.encoder.from_rows(as_rows(new)).X), estimator.reasons(new)
    for name in rows.columns:
        np.testing.assert_allclose(served.contributions[name], own.contributions[name], 0, 1e-9)


def test_rows_give_a_pipeline_reasons_and_their_classes_give_it_sets(tmp_path):
    pipeline = piped(ordsel.ProportionalOdds(**ORDER)).fit(X, y)
    assert not {"reasons", "sets"} & set(imported(pipeline, tmp_path)[0].outputs)
    held, positions = table(seed=3)
    labels = np.array(RISKS)[positions]
    model, description = imported(pipeline, tmp_path, held, labels, target="grade")
    assert {"reasons", "sets"} <= set(model.outputs)
    assert description.held_out.metrics["accuracy"] == pytest.approx(pipeline.score(held, labels))
    assert (model.target.name, description.feature_types["owner"]) == ("grade", "boolean")


def test_a_prevalence_estimator_takes_its_held_out_answers_along(pool, tmp_path):
    held, positions = table(seed=3)
    fitted = FrozenEstimator(ordsel.SingleBest(pool[:1]).fit(X, y))
    estimator = ordsel.PrevalenceEstimator(fitted, RISKS).fit(held, np.array(RISKS)[positions])
    model, _ = imported(estimator, tmp_path)
    batch = NEW[fitted.predict(NEW) != "low"]
    answers = model.predict(model.encoder.from_rows(as_rows(batch)).X, ["probabilities"])
    served = model.quantifier.estimate(model.target.classes, answers["probabilities"], len(batch))
    own = dict(zip(RISKS, estimator.prevalence(batch).prevalence, strict=True))
    assert model.target.classes != RISKS
    np.testing.assert_allclose(served.prevalence, [*map(own.get, served.classes)], atol=0.03)


def test_constraints_are_described(tmp_path):
    estimator = ordsel.ProportionalOdds(monotone={"age": -1}).fit(WHOLE, POSITIONS)
    assert imported(estimator, tmp_path)[1].monotone == {"age": -1}


def test_an_estimator_keeps_no_training_row_for_its_export():
    rows = np.random.default_rng(0).normal(size=(50, 3))
    kept = ordsel.ProportionalOdds().fit(rows, rows[:, 0] > 0)._sketch.table
    assert (kept[:, None] == rows).sum(axis=2).max() == 1


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Column", "ignore:The time budget")
def test_auto_alone_and_after_other_steps(tmp_path):
    auto = ordsel.Auto(RISKS, time_budget=1, n_jobs=1)
    _, description = assert_served_alike(auto.fit(X, y), NEW, tmp_path)
    assert description.search.score == description.held_out.score == auto.search_.score
    assert description.request["target"] == "risk"
    assert_served_alike(piped(auto).fit(X, y), NEW, tmp_path, X)


@pytest.mark.slow
@pytest.mark.parametrize("method", [ordsel.KNORAU, ordsel.OrdinalSelection])
def test_the_default_pools(method, tmp_path):
    estimator = method(DSEL_perc=0.5).fit(WHOLE[:80], POSITIONS[:80])
    _, description = assert_served_alike(estimator, NEW_WHOLE, tmp_path)
    assert len(description.members) == estimator.model_.pool.shape.members


class Doubled(TransformerMixin, BaseEstimator):
    def fit(self, X, y):
        return self

    def transform(self, X):
        return 2 * X


@pytest.mark.parametrize(
    ("estimator", "cause"),
    [
        (ordsel.OLA([TREE, BernoulliNB()]), r"member 1 \(BernoulliNB\)"),
        (ordsel.OLA([make_pipeline(KernelPCA(2), TREE)]), r"member 0 .*step 'kernelpca'"),
        (make_pipeline(Doubled(), ordsel.AllThreshold()), r"step 'doubled' \(Doubled\)"),
        (ordsel.ContinuationRatio(BernoulliNB()), r"estimator \(BernoulliNB\)"),
        (ordsel.StackedClassifier([TREE], meta_classifier=BernoulliNB()), "BernoulliNB"),
        (
            make_pipeline(
                make_column_transformer((FunctionTransformer(abs), ["age"])), ordsel.AllThreshold()
            ),
            "step 'columntransformer'.*step 'functiontransformer'.*Python code",
        ),
    ],
)
def test_what_has_no_frozen_form_is_named_and_nothing_is_written(estimator, cause, tmp_path):
    (path := tmp_path / "model").write_text("earlier")
    with pytest.raises(ValueError, match=cause):
        ordsel.export(estimator.fit(WHOLE, POSITIONS), path)
    assert [one.read_text() for one in tmp_path.iterdir()] == ["earlier"]


def test_a_form_that_disagrees_with_its_source_is_refused(pool, monkeypatch, tmp_path):
    estimator = ordsel.SingleBest(pool[:1]).fit(X, y)
    wrong = Scaler(mean=np.zeros(3), scale=np.ones(3))
    monkeypatch.setitem(transformers.STEPS, StandardScaler, lambda _, inputs: inputs.through(wrong))
    with pytest.raises(ValueError, match="differs from it on"):
        ordsel.export(estimator, tmp_path / "model")


def test_a_write_that_fails_leaves_nothing(monkeypatch, tmp_path):
    def broken():
        yield b"ordsel-export"
        raise OSError("No space left")

    monkeypatch.setattr(archive, "write", lambda _: (0, broken()))
    with pytest.raises(OSError, match="No space"):
        ordsel.export(ordsel.AllThreshold().fit(WHOLE, POSITIONS), tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_other_mistakes(tmp_path):
    with pytest.raises(NotFittedError):
        ordsel.export(piped(ordsel.OLA()), tmp_path / "model")
    with pytest.raises(TypeError, match="SingleBest"):
        ordsel.export(clone(TREE).fit(WHOLE, y), tmp_path / "model")
    estimator = ordsel.AllThreshold().fit(WHOLE, POSITIONS)
    with pytest.raises(ValueError, match="folder"):
        ordsel.export(estimator, tmp_path / "nowhere" / "model")
    with pytest.raises(ValueError, match="feature names"):
        ordsel.export(estimator, tmp_path / "model", WHOLE[WHOLE.columns[::-1]])
