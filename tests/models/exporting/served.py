"""A table with all that a model may be given, and an export's answers to it."""

import json

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import ordsel
from ordsel_server.registry.transfer.validation import read_validated

NUMBERS, TEXTS = ["income", "age", "rooms"], ["town", "job"]
RISKS = ["low", "medium", "high"]
TREE = DecisionTreeClassifier(min_samples_leaf=5, random_state=0)
ORDER = {"class_order": RISKS}


def piped(last):
    scaled = make_pipeline(SimpleImputer(), StandardScaler())
    encode = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer((scaled, NUMBERS), (encode, TEXTS), remainder="passthrough")
    return make_pipeline(columns, clone(last))


def table(rows=240, seed=0, classes=3):
    """Missing values say something about the class, so trees send them either way."""
    random = np.random.default_rng(seed)
    y = random.integers(classes, size=rows)
    X = pd.DataFrame(
        {
            "income": np.exp(9 + y / 2 + random.normal(0, 0.5, rows)),
            "town": np.array([*"abcdefg"])[(2 * y + random.integers(3, size=rows)) % 7],
            "age": random.normal(-y / 2, 1),
            "rooms": random.integers(4, size=rows) + (y == 1),
            "owner": random.random(rows) < 0.3 + y / 5,
            "job": random.choice(["Cook", "cook", "née", "rare"], rows, p=[0.4, 0.3, 0.27, 0.03]),
        }
    )
    for name, likely in ("income", 1), ("age", 0), ("town", 1):
        X[name] = X[name].mask(random.random(rows) < np.where(y == likely, 0.25, 0.05))
    return X, y


def queries():
    """With levels that no fit has seen, and gaps in columns that had none."""
    X, _ = table(150, seed=1)
    X.loc[::7, "town"], X.loc[::11, "job"] = "unseen", "unseen"
    X.loc[::9, "job"] = np.nan
    return X.assign(rooms=X.rooms.mask(X.index % 13 == 0).replace(4, 9))


def as_rows(X):
    """As JSON, with every digit."""
    if hasattr(X, "to_dicts"):
        return X.to_dicts()
    frame = pd.DataFrame(X).astype(object)
    frame = frame.where(frame.notna(), None)
    rows = frame.to_dict("records") if hasattr(X, "columns") else frame.to_numpy().tolist()
    return json.loads(json.dumps(rows, default=str))


def imported(estimator, folder, *data, **options):
    ordsel.export(estimator, folder / "model.ordsel", *data, **options)
    with (folder / "model.ordsel").open("rb") as file:
        return read_validated(file)


def assert_served_alike(estimator, X, folder, *data, tolerance=1e-9):
    model, description = imported(estimator, folder, *data)
    served = model.predict(model.encoder.from_rows(as_rows(X)).X, ["probabilities"])
    columns = [model.target.classes.index(label) for label in estimator.classes_]
    expected = estimator.predict_proba(X)
    np.testing.assert_allclose(served["probabilities"][:, columns], expected, 0, tolerance)
    return model, description
