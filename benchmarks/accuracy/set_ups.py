"""Ordsel and its peers, at their defaults. Each gives figures for a split's test rows."""

import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import polars as pl

from benchmarks.accuracy.tables import Split
from benchmarks.environment import peer_python
from ordsel import Auto
from ordsel.catalogue import METHODS
from ordsel.evaluation.grouping import find_splitter
from ordsel.features import labelled, plan_fit
from ordsel.fitting import FitOptions, fit_model
from ordsel.tables import ReadOptions, TableLimits, convert

Figures = dict[str, float]
SetUp = Callable[[Split], Figures]

COVERAGE = 0.9
# DESlib needs an older scikit-learn, so it runs in an interpreter of its own.
DESLIB = """
import sys, numpy as np
from deslib.dcs import APosteriori
rows = np.load(sys.argv[1])
model = APosteriori(random_state=0).fit(rows["X"], rows["y"])
np.save(sys.argv[2], model.predict(rows["X_test"]))
"""


def scored(split: Split, labels: Any, **more: float) -> Figures:
    """The error is MAE for ordered classes, or else the percentage of wrong labels."""
    errors = np.abs(np.rint(np.ravel(labels)).clip(0, split.n_classes - 1) - split.y_test)
    return {"error": errors.mean() if split.ordered else 100 * (errors > 0).mean()} | more


def auto(split: Split, prefer: str = "accuracy") -> Figures:
    start = time.perf_counter()
    auto = Auto(range(split.n_classes) if split.ordered else None, prefer=prefer)
    auto.fit(split.X, split.y)
    seconds, model, search = time.perf_counter() - start, auto.model_, auto.search_
    X = model.encoder.from_frame(pl.from_pandas(split.X_test)).X
    sets = model.predict(X, ["sets"], model.covering(COVERAGE))["sets"]
    return scored(
        split,
        auto.predict(split.X_test),
        seconds=seconds,
        reported=search.score if split.ordered else 100 * (1 - search.score),
        coverage=100 * (sets & (auto.classes_ == split.y_test[:, None])).any(axis=1).mean(),
        set_size=sets.sum(axis=1).mean(),
        budget_bound=float(search.budget_bound),
    )


def method(kind: str, split: Split) -> Figures:
    """A method as a fit job runs it, timed from the uploaded file to the model."""
    with tempfile.TemporaryDirectory() as folder, joblib.parallel_config("threading", n_jobs=-1):
        upload, typed = Path(folder, "upload"), Path(folder, "typed")
        split.X.assign(position=split.y).to_parquet(upload)
        start = time.perf_counter()
        info = convert(upload, typed, ReadOptions(), TableLimits())
        table, order = pl.scan_parquet(typed), range(split.n_classes)
        plan = plan_fit(table, info, target="position", class_order=order)
        data = labelled(table, info, plan.target_column(), None)
        splitter, _ = find_splitter(plan, data, seed=0)
        model, *_ = fit_model(plan, METHODS[kind](), data, splitter, None, FitOptions())
        seconds = time.perf_counter() - start
    X = model.encoder.from_frame(pl.from_pandas(split.X_test)).X
    return scored(split, model.predict(X, ["labels"])["labels"], seconds=seconds)


def frame_peer(name: str, split: Split) -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        pl.from_pandas(split.X).write_parquet(Path(folder, "train.parquet"))
        pl.from_pandas(split.X_test).write_parquet(Path(folder, "test.parquet"))
        task = {"y": split.y.tolist(), "ordered": split.ordered, "text": split.text}
        Path(folder, "task.json").write_text(json.dumps(task))
        script = Path(__file__).with_name("frame_peer.py")
        subprocess.run([peer_python("autogluon"), "-IWignore", script, name, folder], check=True)
        return scored(split, **json.loads(Path(folder, "answer.json").read_text()))


def matrix_peer(path: str, split: Split, **parameters: Any) -> Figures:
    module, _, name = path.rpartition(".")
    X, X_test = split.matrices()
    model = getattr(import_module(module), name)(**parameters)
    model.fit(X, split.y)
    return scored(split, model.predict(X_test))


def deslib(split: Split) -> Figures:
    X, X_test = split.matrices(scale=False)  # as in its default recipe
    with tempfile.TemporaryDirectory() as folder:
        rows, labels = Path(folder, "rows.npz"), Path(folder, "labels.npy")
        np.savez(rows, X=X, y=split.y, X_test=X_test)
        subprocess.run([peer_python("deslib"), "-Wignore", "-c", DESLIB, rows, labels], check=True)
        return scored(split, np.load(labels))


def _seeded(path: str) -> SetUp:
    return partial(matrix_peer, path, random_state=0)


_EVERYWHERE = {"auto": auto, "auto_speed": partial(auto, prefer="speed")} | {
    name: partial(frame_peer, name) for name in ("AutoGluon", "CatBoost", "skrub")
}
_FOREST = {"forest": _seeded("sklearn.ensemble.RandomForestClassifier")}
# By suite.
SET_UPS: dict[str, dict[str, SetUp]] = {
    "mixed": _EVERYWHERE | {"frank_hall_monotone": partial(method, "frank_hall_monotone")},
    "ordinal": _EVERYWHERE
    | _FOREST
    | {
        "LogisticAT": partial(matrix_peer, "mord.LogisticAT"),
        "SVOR": partial(matrix_peer, "skordinal.classifiers.SVOR"),
        "REDSVM": partial(matrix_peer, "skordinal.classifiers.REDSVM"),
        "ORBoost": partial(matrix_peer, "skordinal.classifiers.ORBoost"),
        "NNOP": _seeded("skordinal.classifiers.NNOP"),
        "ogboost": _seeded("ogboost.GradientBoostingOrdinal"),
    },
    "selection": _EVERYWHERE
    | _FOREST
    | {"a_posteriori": partial(method, "a_posteriori"), "DESlib": deslib},
    "large": _EVERYWHERE,
}
