"""Blends with two routes, and the search that prefers speed."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ordsel.auto import search as run
from ordsel.auto.candidates import Candidate
from ordsel.core.errors import Refusal
from ordsel.core.training import Training
from ordsel.frozen.knn import NeighbourVote
from ordsel.frozen.predictor import ROUTES, Predictor
from ordsel.kernels.dense import leads
from ordsel.learners.linear import LogisticRegression
from ordsel.learners.nonlinear import Knn
from ordsel.methods.blend import Blend, OrdinalBlend

QUICK = [{"member": "logistic_regression"}, {"member": "naive_bayes", "weight": 3}]
SLOW = [{"member": "knn"}]


def fitted(blend, training):
    return blend.resolve(training.outline()).fit(training)


def test_leads_of_a_worked_example():
    probabilities = np.array([[0.45, 0.1, 0.45], [0.3, 0.4, 0.3], [0, 0, 1]])
    assert_allclose(leads(probabilities, False), [0, 0.1, 1])
    assert_allclose(leads(probabilities, True), [0.1, 0.4, 1])


@pytest.mark.parametrize("kind", [Blend, OrdinalBlend])
def test_each_row_gets_the_answer_of_the_blend_that_its_route_names(table, kind):
    training, X = table(), table(seed=1).X
    blend = kind(of=[part | {"quick": True} for part in QUICK] + SLOW, margin=0.4)
    model = Predictor.load(fitted(blend, training).dump())
    answer = model.predict(X, model.outputs)
    quick, slow = (
        fitted(kind(of=of), training).predict(X)["probabilities"] for of in (QUICK, SLOW)
    )
    lead = leads(quick, kind is OrdinalBlend)
    sure = lead >= 0.4
    assert 0 < sure.mean() < 1
    assert_allclose(answer["probabilities"], np.where(sure[:, None], quick, slow), atol=1e-12)
    assert_array_equal(np.take(ROUTES, answer["route"]), np.where(sure, "quick", "vote"))
    assert_array_equal(answer["selected"], np.c_[sure, sure, ~sure])
    assert_allclose(answer["competences"], np.c_[lead, lead, np.full(len(X), 0.4)], atol=1e-12)
    assert_array_equal(answer["member_labels"][:, 2], slow.argmax(axis=1))
    alone = [model.predict(row[None])["probabilities"][0] for row in X]
    assert_array_equal(answer["probabilities"], alone)


@pytest.mark.parametrize(
    ("quick", "margin"),
    [("10", None), ("00", 0.5), ("11", 0.5), ("01", 0.5), ("1010", 0.5), ("", 0.5)],
)
def test_a_margin_needs_quick_members_and_then_others(table, quick, margin):
    blend = Blend(of=[{"member": "knn", "quick": one == "1"} for one in quick], margin=margin)
    with pytest.raises(Refusal, match="`margin`"):
        blend.resolve(table().outline())


def test_at_a_margin_of_zero_the_quick_members_answer_alone(table):
    training, X = table(), table(seed=1).X
    blend = Blend(of=[part | {"quick": True} for part in QUICK], margin=0)
    model = Predictor.load(fitted(blend, training).dump())
    answer = model.predict(X, model.outputs)
    plain = fitted(Blend(of=QUICK), training).predict(X)["probabilities"]
    assert_allclose(answer["probabilities"], plain, atol=1e-12)
    assert (answer["route"] == ROUTES.index("quick")).all()
    assert answer["selected"].shape == (len(X), 2)
    assert answer["selected"].all()


@pytest.fixture
def wave(monkeypatch):
    """A line is right except near the boundary, where only the dear member is."""
    members = {"line": LogisticRegression(), "kNN": Knn()}
    field = [Candidate(name, member, 0.01, 1e-7) for name, member in members.items()]
    monkeypatch.setattr(run, "candidates", lambda *_: field)
    monkeypatch.setattr(NeighbourVote, "cost", 1e-4)

    def make(seed):
        X = np.random.default_rng(seed).uniform(-1, 1, size=(1500, 2))
        return Training(X, (X[:, 0] > 0.2 * np.sin(8 * X[:, 1])) * 1, 2)

    return make


def test_most_rows_take_the_quick_route_and_the_score_is_that_of_both(wave, auto):
    training, new = wave(0), wave(1)
    outcome = auto(training, prefer="speed")
    answer = outcome.predictor.predict(new.X, ["probabilities", "route"])
    assert 0.5 < (answer["route"] == ROUTES.index("quick")).mean() < 0.95
    entries = {entry.name: entry for entry in outcome.search.leaderboard}
    blend, accuracy = entries["weighted blend"], (answer["probabilities"].argmax(1) == new.y).mean()
    assert blend.chosen
    assert blend.microseconds < entries["kNN"].microseconds / 2
    assert accuracy > entries["line"].score + 0.03
    assert blend.score == pytest.approx(accuracy, abs=0.02)
    again = fitted(outcome.method, training).predict(new.X)["probabilities"]
    assert_array_equal(again, answer["probabilities"])


def test_constraints_allow_no_second_route(table, auto, monkeypatch):
    everyone = run.constrained_candidates
    monkeypatch.setattr(run, "constrained_candidates", lambda *a: everyone(*a)[:2])
    outcome = auto(replace(table(), monotone=(1, 0, 0)), ordered=True, prefer="speed")
    assert outcome.method.margin is None
    with pytest.raises(Refusal, match="`margin`"):
        outcome.method.model_copy(update={"margin": 0.5}).check_constraints()
