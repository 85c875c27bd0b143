"""Competences and labels against DESlib's, on five public tables.

A row is left out only for a reason that can be named without looking at DESlib's answer, and each
case bounds how many are. `-rP` shows the counts.
"""

import json
import os
import subprocess
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale
from sklearn.tree import DecisionTreeClassifier

from ordsel.methods.selection import ESTIMATORS

pytestmark = [pytest.mark.peers, pytest.mark.shared]

# Read now: the suite hides ORDSEL_ variables from its tests.
PYTHON = os.environ.get("ORDSEL_DESLIB_PYTHON")
DATA = Path(__file__).parents[3] / "shared" / "data" / "selection"
TABLES = ["pima", "phoneme", "vehicle", "segment", "ionosphere"]

BEST = {"selection_method": "best"}
DESLIB = {"formula": "deslib"}
KUNCHEVA = BEST | {"formula": "kuncheva"}
POTENTIAL = ["rrc", "des_kl", "exponential", "logarithmic", "minimum_difference"]
EXACT = [
    ("a_posteriori", KUNCHEVA),
    ("a_posteriori", KUNCHEVA | {"DFP": True}),
    ("a_posteriori", KUNCHEVA | {"with_IH": True}),
    ("a_posteriori", KUNCHEVA | {"DFP": True, "with_IH": True}),
    ("a_priori", BEST),
    ("ola", {}),
    ("ola", {"selection_method": "all"}),
    ("ola", {"knn_metric": "manhattan"}),
    ("ola", {"knn_metric": "cosine"}),
    ("ola", {"knne": True, "k": 9}),
    ("lca", DESLIB),
    ("mla", {}),
    ("mcb", BEST),
    ("rank", {}),
    ("knora_e", {}),
    ("knora_e", {"knne": True, "k": 28, "DFP": True}),
    ("knora_u", {}),
    ("knora_u", {"voting": "soft"}),
    ("knop", {}),
    ("knop", {"knne": True, "k": 9}),
    ("meta_des", {}),
    ("meta_des", {"mode": "hybrid", "voting": "soft"}),
    *(
        ("des_p", {"mode": mode, "voting": voting})
        for mode in ("selection", "weighting", "hybrid")
        for voting in ("hard", "soft")
    ),
    ("des_knn", {}),
    ("des_knn", {"k": 40, "more_diverse": False}),
    ("des_clustering", {"clustering": True}),
    ("des_mi", DESLIB | {"alpha": 0.02}),
    *((kind, DESLIB if kind in ("des_kl", "logarithmic") else {}) for kind in POTENTIAL),
    ("rrc", {"k": 15, "mode": "weighting"}),
]
STATIC = [("single_best", {}), ("static_selection", {}), ("stacked", {})]
STATIC += [("stacked", {"passthrough": True}), ("single_best", {"scoring": "f1_macro"})]
RANDOM = {"selection_method": "diff", "diff_fallback": "random"}
STOCHASTIC = [
    ("a_posteriori", RANDOM | {"formula": "kuncheva"}),
    ("a_priori", RANDOM),
    ("mcb", RANDOM),
    ("ola", {"selection_method": "random"}),
    ("des_clustering", {}),
]


def named(case):
    kind, options = case
    return ",".join([kind, *(f"{name}={value}" for name, value in options.items())])


def prepared(name):
    frame = pl.read_csv(DATA / f"{name}.csv", infer_schema_length=None)
    frame = frame.unique(frame.columns[:-1], keep="first", maintain_order=True)
    rng = np.random.default_rng(0)
    frame = frame[rng.permutation(len(frame))[:900]]
    X = np.ascontiguousarray(scale(frame[:, :-1].to_numpy().astype(float)))
    y = np.unique(frame[:, -1].to_numpy(), return_inverse=True)[1]
    train, dsel, test = np.split(np.arange(len(y)), [len(y) * 3 // 10, len(y) * 7 // 10])
    # META-DES learns from the DSEL rows' own neighbours, so one tie there would move every row.
    gaps = np.diff(np.sort(cdist(X[dsel], X[dsel]))[:, :9])
    tied = (gaps < 1e-9).any(axis=1)
    assert tied.sum() <= 2
    dsel = dsel[~tied]
    pool = [
        LogisticRegression(max_iter=1000),
        LogisticRegression(alpha=100),
        LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.5),
        RandomForestClassifier(7, min_samples_leaf=3, random_state=0),
        *(
            DecisionTreeClassifier(max_depth=depth, max_features=0.5, random_state=seed)
            for seed, depth in enumerate([2, 3, 4, 5, 6, None, None])
        ),
    ]
    for member in pool:
        rows = rng.choice(train, len(train))
        member.fit(X[rows], y[rows])
    said = np.stack([member.predict_proba(X) for member in pool], axis=1)
    arrays = {"X": X, "y": y, "dsel": dsel, "test": test, "said": said, "centres": X[dsel[:4]]}
    return SimpleNamespace(name=name, pool=pool, arrays=arrays, **arrays)


@pytest.fixture(scope="module")
def tables():
    return [prepared(name) for name in TABLES]


@pytest.fixture(scope="module")
def peer(tables, tmp_path_factory):
    assert PYTHON, "Set ORDSEL_DESLIB_PYTHON to a Python with DESlib 0.3.7 and scikit-learn 1.5.2"
    folder = tmp_path_factory.mktemp("deslib")
    cases = {
        named((kind, options)): (
            ESTIMATORS[kind].__name__,
            {key: options[key] for key in options if key not in ("formula", "diff_fallback")},
        )
        for kind, options in EXACT + STATIC + STOCHASTIC
    }
    (folder / "cases.json").write_text(json.dumps(cases))
    for table in tables:
        np.savez(folder / table.name, **table.arrays)
    runner = Path(__file__).with_name("deslib_runner.py")
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    subprocess.run([PYTHON, runner, folder], check=True, timeout=600, env=environment)
    answers = dict(np.load(folder / "answers.npz"))
    return lambda table, case, what: answers[f"{table.name}/{named(case)}/{what}"]


def fitted(table, case):
    kind, options = case
    if "clustering" in options:
        options = options | {"clustering": KMeans(4, init=table.centres, n_init=1)}
    model = ESTIMATORS[kind](table.pool, random_state=0, **options)
    # DESlib takes copied rows as independent.
    return model.fit(table.X[table.dsel], table.y[table.dsel], groups=False)


def unclear_region(table, kind, model):
    """Rows with tied or zero distances, or so far out that DESlib's potential underflows."""
    X = table.said.reshape(len(table.X), -1) if kind == "knop" else table.X
    metric = model.knn_metric.replace("manhattan", "cityblock")
    distances = np.sort(cdist(X[table.test], X[table.dsel], metric))
    if model.k is None:
        return (distances[:, 0] ** 2 > 25) & (distances[:, -1] ** 2 > 700)
    return (np.diff(distances[:, : model.k + 1], prepend=0) < 1e-7).any(axis=1)


def tied_at(values, count):
    """Whether the `count` highest are not set apart from the rest."""
    ranked = -np.sort(-values)
    return ranked[:, count - 1] - ranked[:, count] < 1e-9


def unclear_label(table, kind, model, competences):
    """Rows whose label rests on a tie, or on a case that DESlib treats in its own way."""
    answer = model.model_.predict(table.X[table.test], model.model_.outputs)
    pruned, selected, labels = answer["competences"], answer["selected"], answer["member_labels"]
    by_neighbours = ~selected.any(axis=1)
    unanimous = (labels == labels[:, :1]).all(axis=1)
    weights = selected * (1.0 if model.mode == "selection" else pruned)
    votes = np.einsum("rm,rmc->rc", weights, np.eye(table.said.shape[2])[labels])
    unclear = tied_at(votes if model.voting == "hard" else answer["probabilities"], 1)
    unclear |= pruned.max(axis=1) <= 0
    if hasattr(model, "selection_method"):
        behind = competences.max(axis=1, keepdims=True) - competences
        unclear |= ((behind > 0) & (behind < 1e-9)).any(axis=1)
    if kind == "des_clustering":
        unclear |= tied_at(competences, int(model.pct_accuracy * len(table.pool)))
        rule, query = model.model_.rule, model.model_.query(table.X[table.test])
        accurate = model.select(competences)
        diversity = rule.diversity(query, accurate)
        unclear |= tied_at(np.where(accurate, diversity, -1e9), selected[0].sum())
    return np.where(by_neighbours, unanimous, unclear & ~unanimous), unanimous


@pytest.mark.parametrize("case", EXACT, ids=named)
def test_competences_and_labels_are_deslibs(case, tables, peer):
    kind = case[0]
    rows = no_region = no_label = differing = disputed = 0
    for table in tables:
        model, X = fitted(table, case), table.X[table.test]
        ours, theirs = model.estimate_competence(X), peer(table, case, "competences")
        clear = ~unclear_region(table, kind, model)
        np.testing.assert_allclose(ours[clear], theirs[clear], 0, 1e-5, err_msg=table.name)
        if kind == "des_knn":
            found = model.model_.rule.diversity(model.model_.query(X), np.ones(ours.shape, bool))
            np.testing.assert_allclose(found[clear], peer(table, case, "diversity")[clear], 0, 1e-9)

        unclear, unanimous = unclear_label(table, kind, model, ours)
        same = model.predict(X) == peer(table, case, "labels")
        assert same[clear & ~unclear].all(), table.name
        rows += len(X)
        no_region += (~clear).sum()
        no_label += (clear & unclear).sum()
        disputed += (clear & ~unclear & ~unanimous).sum()
        differing += (~same).sum()
    print(f"{rows=} {no_region=!s} {no_label=!s} {disputed=!s} {differing=!s}")
    # Hardness leaves out the unanimous rows, and a tie in a cluster leaves out all of its rows.
    many = kind == "des_clustering" or "with_IH" in case[1]
    assert no_region <= 0.01 * rows
    assert no_label <= (0.3 if many else 0.1) * rows
    assert disputed >= 0.4 * rows
    assert differing <= 0.05 * rows


@pytest.mark.parametrize("case", STATIC, ids=named)
def test_baselines_are_deslibs(case, tables, peer):
    compared = 0
    for table in tables:
        model, X = fitted(table, case), table.X[table.test]
        theirs, clear = peer(table, case, "probabilities"), np.ones(len(X), bool)
        if case[0] == "static_selection":
            static = model.model_
            if tied_at(static.competences[None], static.selected.sum())[0]:
                continue
            labels = table.said[table.test][:, static.selected].argmax(axis=2)
            clear = ~tied_at(np.eye(theirs.shape[1])[labels].sum(axis=1), 1)
            ours = fitted(table, (case[0], {"voting": "soft"})).predict_proba(X)
        else:
            ours = model.predict_proba(X)
        # Two releases of one solver stop at slightly different places.
        np.testing.assert_allclose(ours, theirs, 0, 1e-3 if case[0] == "stacked" else 1e-9)
        assert (model.predict(X) == peer(table, case, "labels"))[clear].all()
        compared += clear.sum()
    assert compared >= 0.75 * sum(len(table.test) for table in tables)


@pytest.mark.parametrize("case", STOCHASTIC, ids=named)
def test_accuracy_is_deslibs_within_noise(case, tables, peer):
    gains = np.concatenate(
        [
            (fitted(table, case).predict(table.X[table.test]) == table.y[table.test]).astype(int)
            - (peer(table, case, "labels") == table.y[table.test])
            for table in tables
        ]
    )
    print(f"gain {gains.mean():.4f}, standard error {gains.std() / np.sqrt(len(gains)):.4f}")
    assert abs(gains.mean()) <= 3 * gains.std() / np.sqrt(len(gains))
