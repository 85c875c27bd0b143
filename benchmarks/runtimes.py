"""Frank-Hall against the compiled runtimes, which run the same learners' cuts.

We give the final answer in float64. A peer only has to give each cut's probability, in float32.
"""

import hashlib
import warnings
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import onnx
import onnxruntime
import tl2cgen
import treelite
from skl2onnx import to_onnx

from benchmarks.data import graded, public
from benchmarks.learners import TRAINING_ROWS, looped
from benchmarks.timing import race, report, timer
from ordsel import FrankAndHallMonotoneClassifier
from ordsel.core.training import Outline
from ordsel.learners.linear import LogisticRegression
from ordsel.learners.nonlinear import Mlp
from ordsel.learners.trees import ExtraTrees, GradientBoosting, RandomForest

Peer = Callable[[np.ndarray], list[np.ndarray]]

ROWS = 1, 100, 10_000
CORES = 1, joblib.cpu_count()
LEARNERS = GradientBoosting(), RandomForest(), ExtraTrees(), LogisticRegression(), Mlp()
# gcc takes five minutes over this forest, and far longer over extra trees.
COMPILED_FOREST = "random_forest", "diamonds"
COMPILED = Path(__file__).with_name(".compiled")


def main() -> None:
    tables = {"diamonds": public("diamonds"), "synthetic": graded(15_000)}
    for spec, (table, (X, y)) in product(LEARNERS, tables.items()):
        seen, labels = X[:TRAINING_ROWS], y[:TRAINING_ROWS]
        outline = Outline(tuple(np.bincount(labels).tolist()), X.shape[1])
        model = FrankAndHallMonotoneClassifier(spec.resolve(outline).build(0), n_jobs=-1)
        with warnings.catch_warnings(action="ignore"):
            cuts = model.fit(seen, labels).estimators_
        peers = onnx_peers(cuts, X.shape[1])
        if spec.kind == "gradient_boosting":
            peers |= tl2cgen_peers(cuts, seen)
        elif (spec.kind, table) == COMPILED_FOREST:
            peers |= tl2cgen_peers(cuts)
        elif not hasattr(spec, "n_estimators"):
            peers["sklearn"] = lambda X, cuts=cuts: [cut.predict_proba(X) for cut in cuts]
        compare(f"{spec.kind}, {table}", model, peers, X[TRAINING_ROWS:])


def compare(work: str, model: Any, peers: dict[str, Peer], X: np.ndarray) -> None:
    expected = looped(model.estimators_, 1, X[:200])
    np.testing.assert_allclose(model.model_.cuts(X[:200]), expected, atol=1e-9)
    # TL2cgen takes scikit-learn's trees in float64.
    inputs = {name: X if name.startswith("TL2cgen") else X.astype(np.float32) for name in peers}
    for name, peer in peers.items():
        theirs = np.column_stack([one.reshape(200, -1)[:, -1] for one in peer(inputs[name][:200])])
        # In float32, a few rows fall on the other side of a threshold.
        if np.isclose(theirs, expected[:, :, 1], atol=1e-4).mean() < 0.95:
            raise SystemExit(f"{name} does not agree with scikit-learn on {work}")
    for rows in ROWS:
        timers = {name: timer(peer, inputs[name][:rows]) for name, peer in peers.items()}
        report(f"{work}, {rows:,} rows", *race(timer(model.predict_proba, X[:rows]), timers))


def onnx_peers(cuts: list, features: int) -> dict[str, Peer]:
    """All the cuts in one graph, so that a prediction is one call."""
    example = np.zeros((1, features), np.float32)
    models = [
        onnx.compose.add_prefix(
            to_onnx(cut, example, options={"zipmap": False}), f"cut{i}_", rename_inputs=False
        )
        for i, cut in enumerate(cuts)
    ]
    whole, *others = models
    for other in others:
        for field in "node", "initializer", "output":
            getattr(whole.graph, field).extend(getattr(other.graph, field))
    outputs = [f"cut{i}_probabilities" for i in range(len(cuts))]
    # Without the labels, which nobody asks for.
    extractor = onnx.utils.Extractor(onnx.shape_inference.infer_shapes(whole))
    whole = extractor.extract_model(["X"], outputs)

    def peer(cores: int) -> Peer:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = cores
        session = onnxruntime.InferenceSession(whole.SerializeToString(), options)
        return lambda X: session.run(outputs, {"X": X})

    return {f"ONNX, {cores} core": peer(cores) for cores in CORES}


def tl2cgen_peers(cuts: list, seen: np.ndarray | None = None) -> dict[str, Peer]:
    """With quantised thresholds. The `seen` rows mark each branch as likely or not.

    In a forest those marks gain about 5%, and make gcc several times as slow.
    """

    def peer(predictors: list, X: np.ndarray) -> list[np.ndarray]:
        rows = tl2cgen.DMatrix(X)
        return [predictor.predict(rows) for predictor in predictors]

    libraries = [compiled(cut, seen) for cut in cuts]
    return {
        f"TL2cgen, {cores} core": partial(
            peer, [tl2cgen.Predictor(library, nthread=cores) for library in libraries]
        )
        for cores in CORES
    }


def compiled(learner: object, seen: np.ndarray | None) -> Path:
    model = treelite.sklearn.import_model(learner)
    library = COMPILED / f"{hashlib.sha256(model.serialize_bytes()).hexdigest()[:16]}.so"
    if not library.exists():
        COMPILED.mkdir(exist_ok=True)
        options = {"quantize": 1, "parallel_comp": 100 if seen is None else 16}
        if seen is not None:
            options["annotate_in"] = counts = str(library.with_suffix(".json"))
            tl2cgen.annotate_branch(model, tl2cgen.DMatrix(seen), counts)
        tl2cgen.export_lib(model, "gcc", library, options)
    return library
