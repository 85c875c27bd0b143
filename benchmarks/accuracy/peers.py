"""The peers of the accuracy benchmark, at their defaults. Each gives labels for the test rows."""

import subprocess
import tempfile
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.accuracy.tables import Split
from benchmarks.environment import deslib_python

Peer = Callable[[Split], np.ndarray]

# DESlib needs an older scikit-learn, so it runs in an interpreter of its own.
DESLIB = """
import sys, numpy as np
from deslib.dcs import APosteriori
rows = np.load(sys.argv[1])
model = APosteriori(random_state=0).fit(rows["X"], rows["y"])
np.save(sys.argv[2], model.predict(rows["X_test"]))
"""


def peer(path: str, **parameters: Any) -> Peer:
    """A classifier, or a regressor whose prediction is rounded to a class."""

    def labels(split: Split) -> np.ndarray:
        module, _, name = path.rpartition(".")
        model = getattr(import_module(module), name)(**parameters)
        model.fit(split.X, split.y)
        rounded = np.rint(np.ravel(model.predict(split.X_test)))
        return rounded.clip(0, split.n_classes - 1).astype(int)

    return labels


def deslib(split: Split) -> np.ndarray:
    python = deslib_python()
    with tempfile.TemporaryDirectory() as folder:
        rows, labels = Path(folder, "rows.npz"), Path(folder, "labels.npy")
        np.savez(rows, X=split.X, y=split.y, X_test=split.X_test)
        subprocess.run([python, "-W", "ignore", "-c", DESLIB, rows, labels], check=True)
        return np.load(labels)


_QUIET = {"verbose": False, "allow_writing_files": False, "thread_count": 1}

FOREST_AND_BOOSTING = {
    "forest": peer("sklearn.ensemble.RandomForestClassifier", random_state=0),
    "boosting": peer("sklearn.ensemble.HistGradientBoostingClassifier", random_state=0),
}
ORDINAL_PEERS = FOREST_AND_BOOSTING | {
    "mord LogisticAT": peer("mord.LogisticAT"),
    "skordinal SVOR": peer("skordinal.classifiers.SVOR"),
    "skordinal REDSVM": peer("skordinal.classifiers.REDSVM"),
    "skordinal ORBoost": peer("skordinal.classifiers.ORBoost"),
    "skordinal NNOP": peer("skordinal.classifiers.NNOP", random_state=0),
    "ogboost": peer("ogboost.GradientBoostingOrdinal", random_state=0),
}
CATBOOST = {
    "CatBoost classifier": peer("catboost.CatBoostClassifier", **_QUIET),
    "CatBoost regressor": peer("catboost.CatBoostRegressor", **_QUIET),
}
SELECTION_PEERS = FOREST_AND_BOOSTING | {
    "DESlib": deslib,
    "CatBoost classifier": CATBOOST["CatBoost classifier"],
}
