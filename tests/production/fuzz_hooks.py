"""Loaded by Schemathesis, in its own environment: steers most cases to things that exist.

Without this nearly every case would end at a 404, and the rest would delete the demo.
"""

import os
import random

import schemathesis

MODELS = ["demo-ordinal", "demo-selection"]
DATASETS = ["demo-loans", "small"]
ROW = {"income": 72000, "debt": 9000, "years_employed": 11, "housing": "own"}
TARGET = {"target": "risk", "class_order": ["low", "medium", "high"]}
# Their jobs run meanwhile, and the test finds their faults in the log.
STARTS_A_JOB = ("/fit", "/batch", "/import", "/evaluations", "/report")
chance = random.Random(0)


@schemathesis.hook
def before_call(context, case, kwargs):
    steer = chance.random() < 0.8
    path, names = case.operation.path, case.path_parameters or {}
    replaces = path == "/v1/datasets/{name}" and case.method.upper() != "GET"
    if replaces or case.method.upper() == "DELETE" or path.endswith(("/fit", "/import")):
        if "name" in names and (steer or names["name"] in MODELS + DATASETS):
            names["name"] = chance.choice(["spare", "other"])
    elif steer and "name" in names:
        names["name"] = chance.choice(DATASETS if "datasets" in path else MODELS)
    if path.endswith(STARTS_A_JOB) and _is_valid_wait((case.query or {}).get("wait", 0)):
        case.query = (case.query or {}) | {"wait": 0}
    # On any other model, sets would wait for a cross-validation that is queued behind those jobs.
    if names.get("name") in MODELS and "coverage" in f"{case.query}{case.body}":
        names["name"] = "with-sets"
    if not steer:
        return
    if "version" in names:
        names["version"] = chance.choice([1, 1, 2])
    if "id" in names:
        keep = case.method.upper() == "DELETE"
        names["id"] = "demo" if keep else chance.choice(["demo", os.environ["BATCH_JOB"]])
    if isinstance(case.query, dict) and chance.random() < 0.7:
        case.query.pop("version", None)
    if isinstance(case.body, dict):
        case.body = _steered(path, case.body)


def _is_valid_wait(wait):
    try:
        return 0 <= float(wait) <= 86400
    except TypeError, ValueError:
        return False


def _steered(path, body):
    """Known names in the body. Often only a few random fields stay, so that all can be valid."""
    if chance.random() < 0.6:
        needed = ("dataset", "target", "method", "methods", "rows", "inputs")
        body = {key: body[key] for key in body if key in needed or chance.random() < 0.2}
    if "dataset" in body:
        body = body | {"dataset": "small"}
    if "target" in body:
        body = body | TARGET
    if path.endswith("/evaluations") and chance.random() < 0.9:
        return body | {"methods": ["proportional_odds"]}
    if path.endswith("/live") and chance.random() < 0.5:
        return body | {"version": chance.choice([1, 2])}
    if path.endswith("/predict") and isinstance(body.get("rows"), list):
        return body | {"rows": [_row(row) for row in body["rows"]]}
    if path.endswith("/infer") and isinstance(body.get("inputs"), list) and chance.random() < 0.7:
        return body | {"inputs": _tensors(body["inputs"])}
    return body


def _row(row):
    """A good row, with the random values in some of its features."""
    values = row.values() if isinstance(row, dict) else row if isinstance(row, list) else []
    return ROW | dict(zip(chance.sample(list(ROW), 2), values, strict=False))


def _tensors(given):
    """A good tensor for each feature, with one field of a random tensor in one of them."""
    types = {name: "BYTES" if name == "housing" else "FP64" for name in ROW}
    good = [{"name": n, "shape": [1], "datatype": types[n], "data": [ROW[n]]} for n in ROW]
    if given and isinstance(given[0], dict) and given[0]:
        chance.choice(good).update([chance.choice(list(given[0].items()))])
    return good
