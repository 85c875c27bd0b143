"""What is learnt from the classes never tells a row its own."""

import pickle
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from ordsel.catalogue import METHODS
from ordsel.core.parallel import reporting
from ordsel.core.splits import Splitter
from ordsel.evaluation.held_out import cross_validate
from ordsel.features.target_encoding import encode_training
from ordsel.fitting import fit_outcome
from ordsel.selection.dsel import Dsel

POOL = [{"kind": "logistic_regression"}, {"kind": "decision_tree"}]


def noise(subjects, times=1, seed=0):
    """Near-unique texts, and labels that are random for each subject."""
    random = np.random.default_rng(seed)
    words = ["".join(random.choice(list("abcdefgh"), 5)) for _ in range(400)]
    texts = np.array([" ".join(random.choice(words, 12)) for _ in range(subjects)])
    who, y = np.tile(np.arange(subjects), times), random.integers(3, size=subjects)
    return pl.DataFrame(
        {
            "note": texts[who],
            "user": [f"u{one}" for one in who],
            "x": random.normal(size=len(who)),
            "y": y[who],
        }
    )


TABLES = {
    "unique": lambda: noise(600).drop("user"),
    "copies": lambda: pl.concat([noise(300).drop("user")] * 3),
    "repeated texts": lambda: noise(300, 3).drop("user"),
    "subjects": lambda: noise(300, 3).with_columns(note=noise(900)["note"]),
}


@pytest.mark.parametrize("form", TABLES)
@pytest.mark.parametrize(
    "method", [METHODS["ola"](pool=POOL), METHODS["auto"](time_budget=1)], ids=type
)
def test_random_labels_score_as_guessing(learn, form, method):
    encoder, training = learn(TABLES[form]())
    outcome = fit_outcome(
        method.resolve(training.outline()), training, ordered=False, validate=True
    )
    assert outcome.held_out.score("accuracy") == pytest.approx(1 / 3, abs=0.09)
    assert sum(map(len, encoder.columns[0].words)) <= 2
    if form in ("subjects", "repeated texts"):
        assert outcome.held_out.known.score("accuracy") > 0.8
        return
    for dsel in (part for part in outcome.predictor.parts() if isinstance(part, Dsel)):
        assert (dsel.labels == dsel.classes[:, None]).mean() == pytest.approx(1 / 3, abs=0.09)


@pytest.mark.parametrize("fields", [{}, {"group": "user"}, {"group": False}, {"time": "x"}])
def test_a_split_is_encoded_without_its_tested_classes(learn, fields):
    table = noise(100, 3).with_columns(note=pl.format("{} grade{}", "note", "y"))
    _, training = learn(table, **fields)
    split = training.splitter.folds(3)[1]
    y = training.y.copy()
    y[split.test] = (y[split.test] + 1) % 3
    other = pickle.loads(pickle.dumps(replace(training, y=y)))
    assert_array_equal(training.for_split(split).X, other.for_split(split).X)
    assert (training.for_split(split).X != training.X).any()


def test_with_times_a_row_is_encoded_by_earlier_rows(learn):
    table = noise(100, 6).with_row_index("day").with_columns(pl.col("day") * 2)
    X = learn(table, time="day", ignore=["day"])[1].X
    # A subject's class is known from its second row on.
    assert np.corrcoef(X[100:, 1], table[100:, "y"] == 0)[0, 1] > 0.9
    assert not X[:100, 1:7].any()


def test_weights_count(learn):
    table = pl.DataFrame({"c": [f"c{i % 100}" for i in range(800)], "y": np.arange(800) // 400})
    weights = 1 + 9 * (np.arange(800) % 2 == table["y"].to_numpy())
    encoder, _ = learn(table.with_columns(w=weights), weight="w", group=False)
    low, high = encoder.from_rows([["c0"], ["c1"]]).X[:, 0]
    assert low < -0.5 < 0.5 < high


def test_new_subjects_are_answered_from_the_other_columns(learn):
    random = np.random.default_rng(0)
    who = np.arange(1600) % 200
    x = random.normal(size=200)[who] + random.normal(0, 0.1, 1600)
    y = np.digitize(x + random.normal(0, 0.5, 200)[who], [-0.6, 0.6])
    table = pl.DataFrame({"x": x, "user": [f"u{one}" for one in who], "y": y})

    def held_out(**fields):
        _, training = learn(table, class_order=[0, 1, 2], **fields)
        return cross_validate(METHODS["proportional_odds"](), training, "median", True)

    plain, both = held_out(group="user"), held_out()
    assert both.known.score("mae") < plain.score("mae") / 2
    assert both.score("mae") < plain.score("mae") + 0.05


def test_progress_rises_to_the_end(upload, fit):
    plan, data, encoder = fit(upload(noise(100, 3).write_csv()))
    shares = []
    with reporting(shares.append):
        encode_training(encoder, data.frame, Splitter(data.y), plan.target_column())
    assert np.diff([0, *shares, 1]).round(9).min() >= 0
    assert np.diff([0, *shares, 1]).max() < 0.1
