"""scikit-learn's imputers."""

from typing import Any

import numpy as np

from ordsel.core.arrays import sample_of
from ordsel.core.cells import is_missing
from ordsel.frozen.block import Beside
from ordsel.frozen.inputs import Inputs, Step, Unfrozen
from ordsel.frozen.missing import Blanks, Fill, IsMissing, NeighbourFill
from ordsel.frozen.opaque import named


def from_simple_imputer(imputer: Any, inputs: Inputs) -> Step:
    """It leaves out the columns for which it has learnt no value."""
    values = np.concatenate([inputs.keys(j, [one]) for j, one in enumerate(imputer.statistics_)])
    marked = _marked(imputer, inputs)
    kept = marked.outputs.picking(np.flatnonzero(~np.isnan(values)))
    fill = Fill(values=values[~np.isnan(values)])
    filled = kept.then(kept.outputs.through(fill, sources=kept.outputs.sources))
    return marked.then(_with_indicator(imputer, filled, marked.outputs))


def from_knn_imputer(imputer: Any, inputs: Inputs) -> Step:
    inputs.require_raw()
    inputs.require_numbers()
    known = ~imputer._mask_fit_X
    if callable(imputer.metric) or callable(imputer.weights):
        raise Unfrozen("its metric or its weights are a function")
    if not known.any(axis=0).all():
        raise Unfrozen("one of its columns had no value at all. Drop that column")
    fill = NeighbourFill(
        donors=np.where(known, imputer._fit_X, 0),
        known=known,
        k=imputer.n_neighbors,
        by_distance=imputer.weights == "distance",
    )
    if _is_arbitrary(imputer, fill):
        raise Unfrozen("it chooses at random among rows that are equally near. Use SimpleImputer")
    marked = _marked(imputer, inputs)
    filled = marked.outputs.computing(fill)
    return marked.then(_with_indicator(imputer, filled, marked.outputs))


def _is_arbitrary(imputer: Any, fill: NeighbourFill) -> bool:
    """Whole numbers tie, and then rounding errors decide. Made-up rows with a gap show that."""
    rows = np.random.default_rng(0).permuted(sample_of(imputer._fit_X, 100), axis=0)
    rows += fill.donors.std(axis=0) / 100
    rows[np.arange(len(rows)), np.arange(len(rows)) % rows.shape[1]] = np.nan
    marked = np.where(np.isnan(rows), imputer.missing_values, rows)
    theirs = np.asarray(imputer.transform(named(imputer, marked)))[:, : rows.shape[1]]
    return not np.allclose(fill(rows)[:, 0], theirs, 1e-7, 1e-9)


def from_missing_indicator(indicator: Any, inputs: Inputs) -> Step:
    inputs.require_raw()
    marked = _marked(indicator, inputs)
    return marked.then(_indicated(indicator, marked.outputs))


def _marked(imputer: Any, inputs: Inputs) -> Step:
    """With NaN for its `missing_values`."""
    marker = imputer.missing_values
    if marker is not None and is_missing(marker):
        return inputs.picking(np.arange(len(inputs)))
    keys = np.concatenate([inputs.keys(j, [marker]) for j in range(len(inputs))])
    low, high = np.nan_to_num(keys, nan=1), np.nan_to_num(keys, nan=0)
    return inputs.through(Blanks(low=low, high=high), sources=inputs.sources)


def _indicated(indicator: Any, inputs: Inputs) -> Step:
    picked = inputs.picking(indicator.features_)
    return picked.then(picked.outputs.through(IsMissing(n_features=len(picked.outputs))))


def _with_indicator(imputer: Any, filled: Step, inputs: Inputs) -> Step:
    if not imputer.add_indicator or not len(imputer.indicator_.features_):
        return filled
    flags = _indicated(imputer.indicator_, inputs)
    both = Beside(blocks=[filled.block, flags.block])
    sources = filled.outputs.sources + flags.outputs.sources
    return inputs.through(both, sources=sources, inexact=filled.outputs.inexact)
