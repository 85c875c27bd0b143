"""Runs in DESlib's own environment: `python deslib_runner.py FOLDER`.

FOLDER holds cases.json and, for each table, its rows and the members' recorded probabilities. The
answers go to FOLDER/answers.npz, under "table/case/what".
"""

import json
import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from deslib import dcs, des, static
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.cluster import KMeans
from sklearn.neighbors import KNeighborsClassifier


class Replay(ClassifierMixin, BaseEstimator):
    """A member that repeats what it said in the other environment."""

    def __init__(self, numbers, said):
        self.numbers, self.said = numbers, said
        self.classes_ = np.arange(said.shape[1])

    def fit(self, X, y):
        return self

    def predict_proba(self, X):
        return self.said[[self.numbers[row.tobytes()] for row in X]]

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)


def build(name, options, pool, table):
    options = dict(options)
    if "knn_metric" in options:
        options["knn_classifier"] = partial(KNeighborsClassifier, metric=options.pop("knn_metric"))
    if options.pop("clustering", None):
        options["clustering"] = KMeans(len(table["centres"]), init=table["centres"], n_init=1)
    module = next(module for module in (dcs, des, static) if hasattr(module, name))
    model = getattr(module, name)(pool, random_state=0, n_jobs=1, **options)
    if name in ("DESKNN", "DESMI"):
        # Most rows tie, and DESlib leaves ties to an unstable sort. Give them to the lowest index.
        select, nudge = model.select, 1e-11 * np.arange(len(pool))
        sign = 1 if options.get("more_diverse", True) else -1
        model.select = lambda first, *rest: select(first - nudge, *(r - sign * nudge for r in rest))
    return model


def competences(model, X, said):
    distances, region = model.get_competence_region(X)
    if model.needs_proba:
        return model.estimate_competence_from_proba(neighbors=region, probabilities=said)
    return model.estimate_competence(region, distances=distances, predictions=said.argmax(axis=2))


def answers(table, cases):
    X, dsel, test, said = table["X"], table["dsel"], table["test"], table["said"]
    numbers = {row.tobytes(): number for number, row in enumerate(X)}
    pool = [Replay(numbers, said[:, member]) for member in range(said.shape[1])]
    for case, (name, options) in cases.items():
        model = build(name, options, pool, table).fit(X[dsel], table["y"][dsel])
        yield f"{case}/labels", model.predict(X[test])
        if hasattr(model, "estimate_competence"):
            found = competences(model, X[test], said[test])
            if isinstance(found, tuple):
                found, diversity = found
                yield f"{case}/diversity", diversity
            yield f"{case}/competences", found
        else:
            yield f"{case}/probabilities", model.predict_proba(X[test])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder = Path(sys.argv[1])
    cases = json.loads((folder / "cases.json").read_text())
    results = {
        f"{path.stem}/{key}": value
        for path in sorted(folder.glob("*.npz"))
        for key, value in answers(dict(np.load(path)), cases)
    }
    np.savez(folder / "answers.npz", **results)
