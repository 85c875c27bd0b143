"""From a fitted scikit-learn transformer to its frozen form."""

from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

import numpy as np
from sklearn import decomposition, impute, preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.pipeline import FeatureUnion, Pipeline

from ordsel.frozen import categories, imputers, scalers
from ordsel.frozen.block import Beside, Block
from ordsel.frozen.inputs import Inputs, Step, Unfrozen, inside
from ordsel.frozen.layers import from_scaler
from ordsel.frozen.networks import Layer

Freezer = Callable[[Any, Inputs], Step]

NO_FORM = "Ordsel has no frozen form for this class"


def step_of(transformer: Any, inputs: Inputs) -> Step:
    """By exact type, since a subclass may transform in its own way."""
    if transformer is None or transformer == "passthrough":
        return inputs.picking(np.arange(len(inputs)))
    if type(transformer).__name__ == "FrozenEstimator":
        return step_of(transformer.estimator, inputs)
    if getattr(type(transformer), "transform", None) is SelectorMixin.transform:
        return inputs.picking(transformer.get_support(indices=True))
    if type(transformer) not in STEPS:
        raise Unfrozen(NO_FORM)
    return STEPS[type(transformer)](transformer, inputs)


def steps_of(steps: Iterable[tuple[str, Any]], inputs: Inputs) -> Step:
    """Those of a pipeline, one after another."""

    def add(before: Step, named: tuple[str, Any]) -> Step:
        with inside(f"step {named[0]!r}", named[1]):
            return before.then(step_of(named[1], before.outputs))

    return reduce(add, steps, step_of("passthrough", inputs))


def _from_columns(model: Any, inputs: Inputs) -> Step:
    parts = []
    for name, transformer, _ in model.transformers_:
        columns = np.array(model._transformer_to_input_indices[name], np.int64)
        if transformer != "drop" and len(columns):
            picked = inputs.picking(columns)
            parts.append((name, picked.then(steps_of([(name, transformer)], picked.outputs))))
    return _side_by_side(parts, model.transformer_weights, inputs, model.sparse_output_)


def _from_union(model: Any, inputs: Inputs) -> Step:
    parts = [
        (one[0], steps_of([one], inputs)) for one in model.transformer_list if one[1] != "drop"
    ]
    sparse = any(step.outputs.sparse for _, step in parts)
    return _side_by_side(parts, model.transformer_weights, inputs, sparse)


def _side_by_side(
    parts: list[tuple[str, Step]], weights: dict[str, float] | None, inputs: Inputs, sparse: bool
) -> Step:
    steps = [_weighted(step, (weights or {}).get(name)) for name, step in parts]
    sources = [source for step in steps for source in step.outputs.sources]
    beside = Beside(blocks=[step.block for step in steps])
    dtypes = [dtype for step in steps for dtype in step.outputs.dtypes]
    inexact = any(step.outputs.inexact for step in steps)
    return inputs.through(beside, sources=sources, dtypes=dtypes, sparse=sparse, inexact=inexact)


def _weighted(step: Step, weight: float | None) -> Step:
    if weight is None:
        return step
    step.outputs.require_numbers()
    ones = np.ones(len(step.outputs))
    return step.then(step.outputs.computing(scalers.Stretch(scale=weight * ones, offset=0 * ones)))


def _from_function(model: Any, inputs: Inputs) -> Step:
    """The logarithms are powers with lambda 0."""
    if model.func is None:
        return step_of("passthrough", inputs)
    if model.func not in (np.log, np.log1p):
        raise Unfrozen("its function is Python code. Only numpy's log and log1p are known")
    inputs.require_raw()
    inputs.require_numbers()
    ones = np.ones(len(inputs))
    shifted = inputs.computing(scalers.Stretch(scale=ones, offset=ones * (model.func is np.log1p)))
    return shifted.then(shifted.outputs.through(scalers.Power(lambdas=0 * ones, method="box-cox")))


def _scaling(freezer: Callable[[Any], Block]) -> Freezer:
    """For a step that passes missing values on."""

    def step(model: Any, inputs: Inputs) -> Step:
        inputs.require_numbers()
        block = freezer(model)
        exact = scalers.in_float32(block, model) if inputs.raw and inputs.single else None
        return inputs.computing(block) if exact is None else inputs.through(exact)

    return step


def _mixing(freezer: Callable[[Any], Block], keeps_sparse: bool = False) -> Freezer:
    """For a step that refuses them."""
    return lambda model, inputs: inputs.computing(
        inputs.for_numbers(freezer(model)), sparse=inputs.sparse and keeps_sparse
    )


def _from_power(model: Any, inputs: Inputs) -> Step:
    if model.method == "box-cox":
        inputs.require_raw()
    return _scaling(scalers.from_power)(model, inputs)


def _from_quantiles(model: Any, inputs: Inputs) -> Step:
    if inputs.sparse:
        raise Unfrozen("it reads a sparse matrix. Give the step before it a dense output")
    return _scaling(scalers.from_quantiles)(model, inputs)


def _from_svd(model: Any) -> Layer:
    return Layer(weights=model.components_.T, bias=np.zeros(len(model.components_)))


STEPS: dict[type, Freezer] = {
    preprocessing.StandardScaler: _scaling(from_scaler),
    preprocessing.MinMaxScaler: _scaling(scalers.from_min_max),
    preprocessing.MaxAbsScaler: _scaling(scalers.from_max_abs),
    preprocessing.RobustScaler: _scaling(scalers.from_robust),
    preprocessing.PowerTransformer: _from_power,
    preprocessing.QuantileTransformer: _from_quantiles,
    preprocessing.Normalizer: _mixing(scalers.from_normalizer, keeps_sparse=True),
    preprocessing.FunctionTransformer: _from_function,
    preprocessing.OneHotEncoder: categories.from_one_hot,
    preprocessing.OrdinalEncoder: categories.from_ordinal,
    preprocessing.TargetEncoder: categories.from_target_encoder,
    impute.SimpleImputer: imputers.from_simple_imputer,
    impute.KNNImputer: imputers.from_knn_imputer,
    impute.MissingIndicator: imputers.from_missing_indicator,
    decomposition.PCA: _mixing(scalers.from_pca),
    decomposition.TruncatedSVD: _mixing(_from_svd),
    ColumnTransformer: _from_columns,
    FeatureUnion: _from_union,
    Pipeline: lambda model, inputs: steps_of(model.steps, inputs),
}
