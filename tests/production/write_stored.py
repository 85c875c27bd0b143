"""Write this release's data folder, and its replies, for later releases to be tested on.

    python -m tests.production.write_stored

Run it for each release that adds a stored form. Never rewrite the folder of a published release.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from datetime import date, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from sklearn import impute, preprocessing
from sklearn.compose import make_column_transformer
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import ordsel
from ordsel.catalogue import METHODS
from ordsel_server import __version__, demo
from tests.app.harness import LINEAR, PATIENCE, in_process, in_thread, ok, stored_files, until

DATA = {"dataset": "loans", "target": "risk", "class_order": demo.RISKS}
TREE = {"kind": "decision_tree", "max_depth": 3}
POOL = [TREE, {"kind": "naive_bayes"}, {"kind": "logistic_regression"}]
LEARNERS = [
    {"kind": "random_forest", "n_estimators": 3, "max_depth": 3},
    {"kind": "extra_trees", "n_estimators": 3, "max_depth": 3},
    {"kind": "gradient_boosting", "max_iter": 3, "min_samples_leaf": 5},
    {"kind": "mlp", "hidden_layer_sizes": [4]},
    {"kind": "average", "of": POOL},
    *({"kind": kind} for kind in ("svm", "knn", "perceptron", "lda", "gaussian_process")),
]
ORDINAL = ["proportional_odds", LINEAR]
PARAMETERS = {
    "blend": {"of": [{"member": learner} for learner in LEARNERS]},
    "ordinal_blend": {"of": [{"member": member} for member in [*ORDINAL, TREE]]},
    "ordinal_selection": {"pool": ORDINAL},
}
PLANS = ["free", "team", "company"]
TICKETS = {"dataset": "tickets", "method": LINEAR, "ordered": {"plan": PLANS}}
VARIANTS = {
    "calibrated": {"method": LINEAR, "calibrate": True, "coverage": 0.9},
    "cascade": {
        "method": {
            "kind": "ordinal_blend",
            "of": [{"member": LINEAR, "quick": True}, {"member": TREE}],
            "margin": 0.5,
        }
    },
    "constrained": {
        "method": "proportional_odds",
        "monotone": {"debt": 1, "housing": -1},
        "ordered": {"housing": ["rent", "mortgage", "own"]},
        "calibrate": True,
    },
    "costs": {"method": LINEAR, "decision": {"costs": [[0, 1, 2], [3, 0, 1], [9, 3, 0]]}},
    "probit": {"method": {"kind": "proportional_odds", "link": "probit"}, "decision": "median"},
    "absent-class": {
        "method": {"kind": "a_posteriori", "pool": POOL, "dfp": True, "with_ih": True},
        "class_order": ["none", *demo.RISKS],
    },
    "bagged": {
        "method": {"kind": "ola", "pool": [TREE | {"count": 3}], "knn_metric": "mahalanobis"}
    },
}


def loans(rows, seed):
    """With a column of every type, and missing values."""
    row = pl.int_range(rows)
    return demo.loans(rows, seed).with_columns(
        pl.when(row % 5 > 0).then("years_employed"),
        insured=row % 3 == 0,
        opened=pl.Series([date(2020, 1, 1) + timedelta(37 * i % 400) for i in range(rows)]),
    )


def tickets(rows, seed):
    """With a column for every trait of the encoders."""
    random = np.random.default_rng(seed)
    y = random.integers(3, size=rows)
    filler = random.choice(["the", "box", "came", "on", "my", "order", "today", "again"], (rows, 6))
    words = np.array(["lovely", "fine", "broken"])[y]
    columns = {
        "note": [" ".join([*some, word]) for some, word in zip(filler, words, strict=True)],
        "product": [
            f"item {chr(65 + c)}{i}x"
            for c, i in zip(y, random.integers(30, size=rows), strict=True)
        ],
        "shop_id": 100 + y + 3 * random.integers(15, size=rows),
        "plan": random.choice(PLANS, rows),
        "paid": np.where(np.arange(rows) == 7, 1e6, random.normal(50, 9, rows).round(2)),
        "discount": [f"{i}%" if i % 4 else None for i in random.integers(40, size=rows)],
        "sent": [
            datetime(2020, 1, 1) + timedelta(hours=i)
            for i in random.integers(20_000, size=rows).tolist()
        ],
    }
    return pl.DataFrame(columns | {"risk": np.array(demo.RISKS)[y]})


def from_python():
    """With every form that only `ordsel.export` makes."""
    table = loans(60, 0).drop("opened").with_columns(pl.col("debt").cast(pl.Float32))
    X, y = table.drop("risk"), table["risk"]
    filled = impute.SimpleImputer(add_indicator=True), impute.SimpleImputer(missing_values=0)
    columns = make_column_transformer(
        (preprocessing.OneHotEncoder(handle_unknown="ignore"), ["housing"]),
        (make_pipeline(*filled, preprocessing.Normalizer()), ["years_employed", "income"]),
        (make_pipeline(preprocessing.PowerTransformer(), impute.KNNImputer()), ["income"]),
        (preprocessing.QuantileTransformer(n_quantiles=9), ["income"]),
        (preprocessing.MinMaxScaler(), ["debt"]),
    )
    learners = DecisionTreeClassifier(max_depth=3, random_state=0), RidgeClassifier()
    pool = [make_pipeline(columns, learner).fit(X, y) for learner in learners]
    with TemporaryDirectory() as folder:
        ordsel.export(ordsel.KNORAU(pool, voting="soft").fit(X, y), path := Path(folder, "model"))
        return path.read_bytes()


def small(kind):
    fields = METHODS[kind].model_fields
    cheap = {"pool": POOL} if "pool" in fields else {"learner": TREE} if "learner" in fields else {}
    return {"kind": kind} | PARAMETERS.get(kind, cheap)


def fill(api):
    """Returns requests that read everything back."""
    ok(api.upload("loans", loans(60, 0)), 201)
    fits = {kind: {"method": small(kind)} for kind in METHODS if kind != "auto"} | VARIANTS
    for name, fields in fits.items():
        ok(api.fit(name, **DATA | fields), 201)
    ok(api.upload("tickets", tickets(400, 0)), 201)
    ok(api.fit("tickets", **DATA | TICKETS, coverage=0.8, coverage_by="class"), 201)
    ok(api.post(f"/v1/models/python/import?wait={PATIENCE}", content=from_python()), 201)
    # A model whose first version is gone, and whose latest is not live.
    for promote in (True, True, False):
        ok(api.fit("history", **DATA, promote=promote), 201)
    ok(api.delete("/v1/models/history/versions/1"), 204)
    batch = ok(api.post("/v1/models/costs/batch", json={"dataset": "loans"}), 201)
    until(lambda: len(stored_files(api.folder)) == len(fits) + 7)

    rows = json.loads(loans(5, 1).drop("risk").write_json())
    yield "/v1/datasets/loans", None
    yield "/v1/datasets/loans/rows", None
    yield "/v1/models/history", None
    yield "/v1/models/history/predict?version=3", {"rows": rows}
    yield f"/v1/jobs/{batch['id']}", None
    yield "/v1/models/tickets", None
    yield "/v1/models/tickets/predict", {"rows": json.loads(tickets(9, 1).write_json())}
    for name in [*fits, "history", "python"]:
        outputs = ok(api.get(f"/v1/models/{name}"))["outputs"]
        sets = {"coverage": 0.8} if name == "calibrated" else {}
        outputs = [output for output in outputs if output != "sets"]
        yield f"/v1/models/{name}/predict", {"rows": rows, "outputs": outputs, **sets}


def ask(api, path, body):
    return ok(api.post(path, json=body) if body else api.get(path))


def main():
    target = Path(__file__).with_name("stored") / __version__
    if target.exists():
        raise SystemExit(f"{target} exists. If that release is not out yet, delete it first.")
    with TemporaryDirectory() as scratch:
        data = Path(scratch) / "data"
        with in_process(data) as api:
            replies = [[path, body, ask(api, path, body)] for path, body in fill(api)]
        # It has no fork server, so it stops before its worker has started, with a job queued.
        with in_thread(data, warm_workers=False) as api:
            ok(api.fit("unfinished", wait=0, **DATA), 202)
        with closing(sqlite3.connect(data / "catalogue" / "catalogue.db")) as db:
            assert db.execute("SELECT 1 FROM jobs WHERE status = 'queued'").fetchall()
            db.execute("VACUUM")
        shutil.copytree(data, target / "data", ignore=shutil.ignore_patterns("run"))
    (target / "replies.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in replies))


if __name__ == "__main__":
    main()
