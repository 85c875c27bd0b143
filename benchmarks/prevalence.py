"""Estimated class shares under prior shift, beside counted labels and QuaPy's estimates."""

import pickle
import subprocess
import warnings
from collections.abc import Iterator
from itertools import product

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from benchmarks.data import public
from benchmarks.environment import HERE, peer_python
from ordsel import FrankAndHallMonotoneClassifier, PrevalenceEstimator
from ordsel.core.splits import Splitter

TABLES = {
    "tuning": "ERA LEV automobile balance-scale car eucalyptus newthyroid winequality-red",
    "other": "ESL SWD diamonds tae winequality-white",
    "unordered": "phoneme pima satimage segment vehicle",
}
CLASSIFIERS = [
    FrankAndHallMonotoneClassifier(LogisticRegression(max_iter=200)),
    LogisticRegression(max_iter=200),
    RandomForestClassifier(40, random_state=0),
]
# So few that Ordsel keeps every held-out row, and QuaPy gets the same ones.
MOST_ROWS = 8000
TESTED = (1 / 2, 1 / 3)
BATCH_ROWS = (200, 500, 2000)
SHIFTS = ("none", "tilt", "peak", "uniform", "spiky")


def shifted(kind: str, usual: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    place = np.linspace(0, 1, len(usual))
    return {
        "none": usual,
        "tilt": usual * np.exp(rng.uniform(-4, 4) * place),
        "peak": np.exp(-(((place - rng.uniform()) / rng.uniform(0.15, 0.4)) ** 2) / 2),
        "uniform": rng.dirichlet(np.ones(len(usual))),
        "spiky": rng.dirichlet(np.full(len(usual), 0.3)),
    }[kind]


def batches(y: np.ndarray, rng: np.random.Generator) -> Iterator[tuple[str, np.ndarray]]:
    """Rows drawn with replacement."""
    counts = np.bincount(y)
    for kind, rows in product(SHIFTS, BATCH_ROWS):
        if kind != "none" or rows == BATCH_ROWS[1]:
            chances = shifted(kind, counts / len(y), rng)[y] / counts[y]
            yield kind, rng.choice(len(y), rows, p=chances / chances.sum())


def measure(name: str, ordered: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each batch's shift, and its five errors, its coverage and its intervals' width."""
    X, y = (part[:MOST_ROWS] for part in public(name))
    X, y = np.nan_to_num(X), np.unique(y, return_inverse=True)[1]
    classes, trials, ours = np.unique(y), [], []
    for seed, (share, classifier) in enumerate(product(TESTED, CLASSIFIERS[not ordered :]), 100):
        train, test = Splitter(y, seed).share(share)
        fitted = PrevalenceEstimator(classifier, classes if ordered else None)
        held_out = fitted.fit(X[train], y[train], groups=False).model_
        probabilities = fitted.estimator_.predict_proba(X[test])
        drawn = list(batches(y[test], np.random.default_rng(seed)))
        trials.append((held_out.probabilities, held_out.y, [probabilities[b] for _, b in drawn]))
        for kind, rows in drawn:
            true, counted = (
                np.bincount(labels[rows], minlength=len(classes)) / len(rows)
                for labels in (y[test], probabilities.argmax(axis=1))
            )
            found = held_out.estimate(classes, probabilities[rows], len(rows))
            ours.append((kind, true, found, counted))
    command = [peer_python("quapy"), HERE / "quapy_side.py"]
    peer = subprocess.run(command, input=pickle.dumps(trials), stdout=subprocess.PIPE, check=True)
    theirs = (shares for trial in pickle.loads(peer.stdout) for shares in trial)
    results = []
    for (_, true, found, counted), others in zip(ours, theirs, strict=True):
        gaps = np.array([found.prevalence, counted, *others]) - true
        errors = np.abs(gaps.cumsum(axis=1) if ordered else gaps / 2).sum(axis=1)
        low, high = found.intervals.T
        results.append([*errors, np.mean((low <= true) & (true <= high)), np.mean(high - low)])
    return np.array([kind for kind, *_ in ours]), np.array(results)


def summary(label: str, means: np.ndarray) -> None:
    """`means` has a row for each table."""
    ratios = means[:, 0] / [means[:, 1], means[:, 2:5].min(axis=1)]
    counting, best = np.exp(np.log(ratios).mean(axis=1))
    covered = means[:, 5].mean()
    print(f"{label}: {counting:.2f} of counting, {best:.2f} of QuaPy's best, {covered:.1%} covered")


def main() -> None:
    warnings.simplefilter("ignore")
    print("table | Ordsel | counting | EMQ | PACC | KDEy | covered | width")
    for group, names in TABLES.items():
        found = []
        for name in names.split():
            found.append(measure(name, ordered=group != "unordered"))
            print(name, *(f"{x:.3f}" for x in found[-1][1].mean(axis=0)), sep=" | ", flush=True)
        summary(group, np.array([results.mean(axis=0) for _, results in found]))
        for kind in SHIFTS:
            own = [results[kinds == kind].mean(axis=0) for kinds, results in found]
            summary(f"  {kind}", np.array(own))
