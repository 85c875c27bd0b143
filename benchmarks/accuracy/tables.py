"""The tables and splits of the accuracy benchmark. Every set-up gets the same encoded rows."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import StratifiedShuffleSplit, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


@dataclass(frozen=True)
class Suite:
    folder: str
    names: str
    max_rows: int
    splits: int
    test_share: float

    @property
    def tables(self) -> list[str]:
        return sorted(self.names.split(), key=str.lower)

    @property
    def halves(self) -> dict[str, list[str]]:
        """Alternate tables, fixed before any result was seen."""
        return {"tuning": self.tables[::2], "untouched": self.tables[1::2], "all": self.tables}


ORDINAL = Suite(
    "ordinal",
    "automobile balance-scale car ERA ESL eucalyptus LEV newthyroid SWD tae winequality-red "
    "winequality-white",
    max_rows=2000,
    splits=3,
    test_share=0.3,
)
SELECTION = Suite(
    "selection",
    "banana german heart ionosphere liver magic phoneme pima satimage segment sonar vehicle",
    max_rows=2500,
    splits=4,
    test_share=0.25,
)


@dataclass(frozen=True)
class Split:
    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray
    n_classes: int
    ordered: bool


def split(data: Path, suite: Suite, table: str, number: int, scale: bool = True) -> Split:
    """Imputation, one-hot encoding and scaling are fitted on the training rows."""
    frame, y, n_classes = _read(data, suite, table)
    splits = StratifiedShuffleSplit(suite.splits, test_size=suite.test_share, random_state=0)
    train, test = list(splits.split(frame, y))[number]
    imputer = SimpleImputer(strategy="median")
    numbers = make_pipeline(imputer, StandardScaler()) if scale else imputer
    categories = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    encoder = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (categories, make_column_selector(dtype_exclude="number")),
    ).fit(frame.iloc[train])
    X = np.array(encoder.transform(frame), np.float64, order="C")
    return Split(X[train], y[train], X[test], y[test], n_classes, suite is ORDINAL)


@cache
def _read(data: Path, suite: Suite, table: str) -> tuple[pd.DataFrame, np.ndarray, int]:
    file = f"{suite.folder}/{table}.csv"
    entry = next(e for e in json.loads((data / "manifest.json").read_text()) if e["file"] == file)
    frame = pd.read_csv(data / file, keep_default_na=False, na_values=[""])
    labels = frame.pop(entry["target"])
    classes = entry.get("class_order") or sorted(set(labels))
    y = np.array([classes.index(label) for label in labels])
    if len(y) > suite.max_rows:
        frame, _, y, _ = train_test_split(
            frame, y, train_size=suite.max_rows, stratify=y, random_state=0
        )
    return frame, y, len(classes)
