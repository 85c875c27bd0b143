from dataclasses import replace
from threading import Event

import numpy as np
import pytest

from ordsel.auto import rounds
from ordsel.auto import search as run
from ordsel.auto.candidates import Candidate, candidates
from ordsel.core.parallel import reporting, ticking
from ordsel.core.training import Outline, Training
from ordsel.evaluation.peaks import cause_of_peaks
from ordsel.frozen.knn import NeighbourVote
from ordsel.learners.linear import LogisticRegression
from ordsel.learners.nonlinear import Knn
from ordsel.learners.trees import DecisionTree
from ordsel.methods.blend import Blend, Part


def candidate(name, member, *sequels):
    return Candidate(name, member, 0.01, 1e-7, sequels=sequels)


@pytest.fixture
def ring(monkeypatch):
    """A table on which a line is of no use, and a small tree is of some."""
    line = candidate("line", LogisticRegression(), candidate("next line", LogisticRegression(C=9)))
    tree = candidate("tree", DecisionTree(max_depth=4), candidate("kNN", Knn()))
    monkeypatch.setattr(run, "candidates", lambda *_: [line, tree])
    X = np.random.default_rng(0).normal(size=(600, 2))
    return Training(X, ((X**2).sum(axis=1) > 1.4) * 1, 2)


def test_only_a_candidate_that_helps_earns_its_sequels(ring, auto):
    outcome = auto(ring, ordered=True)
    names = {entry.name for entry in outcome.search.leaderboard}
    assert names == {"line", "tree", "kNN", "plain average", "weighted blend"}
    twin = outcome.method.fit(ring)
    assert np.array_equal(*(p.predict(ring.X)["probabilities"] for p in (twin, outcome.predictor)))


@pytest.mark.parametrize(("cost", "served"), [(0, True), (1e60, False)])
def test_a_member_is_served_unless_its_cost_outweighs_its_gain(
    ring, auto, monkeypatch, cost, served
):
    monkeypatch.setattr(NeighbourVote, "cost", cost)
    blend = next(e for e in auto(ring, ordered=True).search.leaderboard if "weighted" in e.name)
    assert ("knn" in {part["member"]["kind"] for part in blend.method["of"]}) == served


def test_a_sequel_that_the_budget_has_no_room_for_is_not_started(ring, auto, monkeypatch):
    monkeypatch.setattr(rounds, "LONGEST", 1e-6)
    summary = auto(ring, ordered=True).search
    assert "kNN" not in {entry.name for entry in summary.leaderboard}
    assert not summary.budget_bound


@pytest.mark.parametrize(("rows", "budget"), [(90, 3600), (900, 10), (900, 60), (90_000, 60)])
def test_tiny_tables_and_short_budgets_have_one_round(rows, budget):
    outline = Outline((rows // 2,) * 2, 5)
    assert any(one.sequels for one in candidates(outline, budget)) == (budget == 60)


@pytest.mark.usefixtures("quick")
def test_copies_guide_the_choice_but_not_the_score(table, auto):
    once = replace(table(100, 2), y=np.random.default_rng(1).integers(2, size=100))
    copies = np.tile(np.arange(100), 4)
    training = replace(once.subset(copies), groups=copies, copies=copies)
    outcome = auto(training, ordered=True)
    assert outcome.held_out.known is None
    assert outcome.search.held_out_rows == 400
    assert outcome.search.score > 0.35
    assert max(outcome.method.of, key=lambda part: part.weight).member.kind == "knn"


@pytest.mark.parametrize("seconds", [3600, None])
def test_progress_moves_while_a_fit_runs(seconds):
    seen, thrice = [], Event()

    def listen(done):
        seen.append(done)
        if len(seen) == 3:
            thrice.set()

    with reporting(listen), ticking(seconds, every=0.001):
        assert thrice.wait(60)
    assert seen == sorted(set(seen))
    assert seen[2] < 0.01 < seen[-1] == 1


@pytest.mark.parametrize("unit", [0.01, 1, 100])
def test_the_narrow_svm_does_not_peak_at_its_rows(unit):
    X = unit * np.random.default_rng(0).normal(size=(100, 20))
    field = candidates(Outline((2000, 2000), 20), 60, X.var(axis=0).sum())
    (narrow,) = next(one.sequels for one in field if one.name == "SVM")
    blend = Blend(of=[Part(member=narrow.member)])
    assert cause_of_peaks(blend.fit(Training(X, np.arange(100) % 2, 2))) is None
