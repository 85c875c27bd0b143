"""Exports with one part changed and a fresh checksum are refused, or answer like any model.

For a longer run that also catches a kernel reading out of bounds, see CONTRIBUTING.md.
"""

import copy
import io
import os

import numpy as np
import polars as pl
import pytest
from sklearn import impute, preprocessing
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline

import ordsel
from ordsel.catalogue import METHODS
from ordsel.core.errors import Invalid
from ordsel.exporting import archive
from ordsel.outputs import OUTPUTS
from ordsel_server.registry.transfer.validation import read_validated
from tests.app.harness import ok
from tests.catalogue.tiny import request, table
from tests.models.exporting import served

ROUNDS = int(os.environ.get("MUTATION_ROUNDS", "30"))
LEARNERS = {
    "random_forest": {"n_estimators": 3},
    "gradient_boosting": {"max_iter": 3},
    "mlp": {"max_iter": 5},
    **{kind: {} for kind in ("svm", "knn", "perceptron", "lda", "gaussian_process")},
    "average": {"of": [{"kind": "naive_bayes"}, {"kind": "knn"}]},
}
FITS = {kind: {"method": request(kind)} for kind in METHODS} | {
    kind: {"method": {"kind": "frank_hall", "learner": {"kind": kind, **parameters}}}
    for kind, parameters in LEARNERS.items()
}
FITS["options"] = {
    "method": request("a_posteriori") | {"dfp": True, "with_ih": True, "knne": True},
    "decision": {"costs": (1 - np.eye(4)).tolist()},
    "calibrate": True,
    "coverage": 0.8,
}
STEPS = {
    "power": [preprocessing.PowerTransformer(), impute.KNNImputer(), preprocessing.Normalizer()],
    "quantiles": [
        preprocessing.QuantileTransformer(n_quantiles=9),
        impute.SimpleImputer(add_indicator=True),
        impute.SimpleImputer(missing_values=0.5),
        preprocessing.MinMaxScaler(),
    ],
}
ODD = [None, -1, 0, 1, 2, 7, 10**6, 2**63 - 1, 0.5, -1e308, "", "x", True, [], {}]


@pytest.fixture(scope="module")
def rows(api):
    X, y = table()
    frame = pl.DataFrame(X, ["a", "b", "c"]).with_columns(d=np.resize(["u", "v"], len(y)), y=y)
    # Without its target, the first row moves the others, which the model must then record.
    ok(api.upload("mutations", frame.with_columns(frame["y"].scatter(0, None))), 201)
    return frame.to_dicts()


def places(node):
    """Every container and key below `node`."""
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def changed_array(array, random):
    pick = random.integers(10)
    axis = random.integers(array.ndim)
    if pick < 4 or not array.size:
        length = array.shape[axis]
        kept = [0, 1, max(length - 1, 0), length + 1][pick % 4] if length else 0
        return array.take(range(kept), axis, mode="wrap")
    if pick == 4:
        return array.T.copy() if array.ndim > 1 else array[::-1].copy()
    values = array[random.choice(array.dtype.names)] if array.dtype.names else array
    where = tuple(map(random.integers, values.shape)) if pick < 8 else ...
    if values.dtype.kind == "f":
        options = [np.nan, np.inf, -np.inf, 0, -1, np.finfo(values.dtype).max]
    elif values.dtype.kind == "b":
        options = [True, False]
    else:
        extremes = np.iinfo(values.dtype)
        options = [-1, 0, int(values.max()) + 1, len(values), extremes.max, extremes.min]
    values[where] = np.array(options[random.integers(len(options))]).astype(values.dtype)
    return array


def mutate(document, random):
    """Changes one thing, most often in the predictor, and says what."""
    part = [document, document["model"]["predictor"]][bool(random.integers(5))]
    everywhere = list(places(part))
    node, key = everywhere[random.integers(len(everywhere))]
    value, pick = node[key], random.integers(10)
    if pick == 0:
        del node[key]
    elif pick == 1:
        other, at = everywhere[random.integers(len(everywhere))]
        node[key] = copy.deepcopy(other[at])
    elif isinstance(value, np.ndarray):
        node[key] = changed_array(value, random)
    elif isinstance(value, list) and pick < 7:
        node[key] = [value[:-1], value + value[:1], value[::-1]][pick % 3]
    elif type(value) is int and pick < 6:
        node[key] += 1 if pick % 2 else -1
    else:
        node[key] = ODD[random.integers(len(ODD))]
    return f"{node.get('form') if isinstance(node, dict) else 'list'}.{key}"


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # overflow, from absurd but finite values
@pytest.mark.parametrize("case", FITS)
def test_a_changed_export_is_refused_or_answers(api, rows, name, case):
    ok(api.fit(name, dataset="mutations", target="y", **FITS[case]), 201)
    content = api.get(f"/v1/models/{name}/export").content
    expected = ok(api.predict(name, rows))["probabilities"]
    ok(api.delete(f"/v1/models/{name}"), 204)
    model, _ = read_validated(io.BytesIO(content))
    X = model.encoder.from_rows(rows).X
    assert model.predict(X, ["probabilities"])["probabilities"].tolist() == expected
    assert_changes_are_refused_or_harmless(content, case)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("case", STEPS)
def test_so_is_one_from_python(case, tmp_path):
    X, y = served.table(60)
    X = X.drop(columns="rooms")
    numbers = make_pipeline(*STEPS[case]), ["income", "age"]
    texts = preprocessing.OneHotEncoder(handle_unknown="ignore"), served.TEXTS
    columns = make_column_transformer(numbers, texts)
    pool = [
        make_pipeline(columns, last).fit(X, y) for last in (clone(served.TREE), RidgeClassifier())
    ]
    ordsel.export(ordsel.OLA(pool).fit(X, y), tmp_path / "model")
    assert_changes_are_refused_or_harmless((tmp_path / "model").read_bytes(), case)


def assert_changes_are_refused_or_harmless(content, case):
    refusals = 0
    for seed in range(ROUNDS):
        document = archive.read(io.BytesIO(content))
        change = mutate(document, np.random.default_rng([seed, *case.encode()]))
        try:
            model, description = read_validated(io.BytesIO(b"".join(archive.write(document)[1])))
        except Invalid as refusal:
            # With bounds checks on, this is a kernel's own complaint: `is_sound` missed it.
            assert "index is out of bounds" not in str(refusal), (seed, change)  # noqa: PT017
            refusals += 1
            continue
        description.model_dump_json()
        X = np.random.default_rng(1).normal(size=(200, model.encoder.width))
        answer = model.predict(X, model.direct_outputs)
        assert answer["probabilities"].shape == (len(X), len(model.target.classes)), (seed, change)
        for output in model.direct_outputs:
            assert len(OUTPUTS[output].json(answer, model.target.classes)) == len(X)
            list(OUTPUTS[output].columns(answer, model.target.classes))
    assert refusals > ROUNDS / 2
