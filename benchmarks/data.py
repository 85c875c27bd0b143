"""Synthetic and public tables."""

import json
import os
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.datasets import make_classification

FOLDER = Path(os.environ.get("ORDSEL_TABLES", Path(__file__).parents[2] / "shared" / "data"))


def synthetic(rows: int, features: int, classes: int = 2) -> tuple[np.ndarray, np.ndarray]:
    """Half the features are informative and none is redundant, which is hard on a k-d tree.

    The values fit float32, so that FAISS sees the same numbers.
    """
    X, y = make_classification(
        rows,
        features,
        n_informative=max(features // 2, 4),
        n_redundant=0,
        n_classes=classes,
        flip_y=0.05,
        random_state=0,
    )
    return X.astype(np.float32).astype(np.float64), y


def graded(rows: int, features: int = 20, classes: int = 5) -> tuple[np.ndarray, np.ndarray]:
    """Ordered classes of equal size, cut from a noisy, slightly curved score."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, features)).round(5)
    score = X @ rng.normal(size=features) + 2 * X[:, 0] * X[:, 1] + rng.normal(size=rows)
    return X, score.argsort().argsort() * classes // rows


def public_file(name: str) -> tuple[Path, dict]:
    manifest = json.loads((FOLDER / "manifest.json").read_text())
    entry = next(entry for entry in manifest if Path(entry["file"]).stem == name)
    return FOLDER / entry["file"], entry


def public(name: str) -> tuple[np.ndarray, np.ndarray]:
    """A table shuffled, with its numbers standardised and its text one-hot encoded."""
    path, entry = public_file(name)
    table = pl.read_csv(path, infer_schema_length=None).sample(fraction=1, shuffle=True, seed=0)
    labels = table.drop_in_place(entry["target"]).to_list()
    position = {label: i for i, label in enumerate(entry.get("class_order", sorted(set(labels))))}
    numbers = pl.selectors.numeric()
    table = table.with_columns((numbers - numbers.mean()) / numbers.std())
    X = table.to_dummies(pl.selectors.string()).cast(pl.Float32).to_numpy(order="c")
    return X.astype(np.float64), np.array([position[label] for label in labels])


def as_csv(X: np.ndarray, y: np.ndarray) -> bytes:
    table = pl.DataFrame(X, schema=[f"x{i}" for i in range(X.shape[1])], orient="row")
    return table.with_columns(y=y).write_csv().encode()
