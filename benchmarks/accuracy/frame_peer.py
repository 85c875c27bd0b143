"""Runs a peer that takes data frames, in the peers' own environment.

    python frame_peer.py NAME FOLDER

FOLDER holds `task.json`, `train.parquet` and `test.parquet`, and gets `answer.json`. For ordered
classes a peer regresses on the class position.
"""

import json
import sys
import time
from pathlib import Path

import pandas as pd

SECONDS = 60


def autogluon(X, y, ordered, text, folder):
    from autogluon.tabular import TabularPredictor

    model = TabularPredictor(
        "the class",
        problem_type="regression" if ordered else "binary" if y.nunique() == 2 else "multiclass",
        eval_metric="mean_absolute_error" if ordered else "accuracy",
        path=str(folder / "autogluon"),
        verbosity=0,
    )
    table = X.assign(**{"the class": y})
    return lambda: model.fit(table, presets="medium", time_limit=SECONDS).predict


def catboost_for(X, ordered, text):
    """The default model, and what to fill the missing cells of each column of strings with."""
    from catboost import CatBoostClassifier, CatBoostRegressor

    words = list(X.select_dtypes(exclude=["number", "bool"]))
    model = (CatBoostRegressor if ordered else CatBoostClassifier)(
        cat_features=[name for name in words if name not in text],
        text_features=text,
        verbose=False,
        allow_writing_files=False,
    )
    return model, dict.fromkeys(words, "")


def catboost(X, y, ordered, text, folder):
    model, blanks = catboost_for(X, ordered, text)

    def fit():
        model.fit(X.fillna(blanks), y)
        return lambda rows: model.predict(rows.fillna(blanks))

    return fit


def skrub(X, y, ordered, text, folder):
    from skrub import tabular_pipeline

    model = tabular_pipeline("regressor" if ordered else "classifier")
    return lambda: model.fit(X, y).predict


def main(name: str, folder: Path) -> None:
    X, rows = (pd.read_parquet(folder / f"{side}.parquet") for side in ("train", "test"))
    task = json.loads((folder / "task.json").read_text())
    # Each peer imports its library and returns its fit, so that only the fit is timed.
    peer = {"AutoGluon": autogluon, "CatBoost": catboost, "skrub": skrub}[name]
    fit = peer(X, pd.Series(task["y"]), task["ordered"], task["text"], folder)
    start = time.perf_counter()
    predict = fit()
    answer = {"seconds": time.perf_counter() - start, "labels": predict(rows).tolist()}
    (folder / "answer.json").write_text(json.dumps(answer))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
