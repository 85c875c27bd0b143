"""Put the table together, and say what its figures can and cannot be taken for."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from ordsel.coefficients.brant import brant_test
from ordsel.coefficients.schemas import Brant, ClassThreshold, CoefficientTable, Interval, Term
from ordsel.coefficients.terms import Terms
from ordsel.coefficients.uncertainty import Estimates, LinearFit, estimate
from ordsel.core.arrays import Indices
from ordsel.core.parallel import spread
from ordsel.core.schemas import Label
from ordsel.learners.thresholds import probit
from ordsel.tables.spelling import listing

# A fit's time grows with the columns, but that of its standard errors with their square.
MOST_COLUMNS = 500
# Brant's test fits a logit for each threshold, and has as many slopes as they have together.
MOST_CLASSES = 20
FEW_GROUPS = 30
Z = float(ndtri(0.975))

_HELD = "The monotone constraint holds it at 0."
_COLLINEAR = "Constant, or collinear with other terms, which take its effect."
_UNSETTLED = "No finite estimate: it separates the classes, or the fit stopped early."
_LEARNT = "Goes with scores that were learnt from the classes, so it has no standard error."


def tabulate(fit: LinearFit, terms: Terms, classes: Sequence[Label]) -> CoefficientTable:
    """`classes` are those that have rows, from low to high."""
    # As in a fit, native threads would vary the last bits.
    return spread([partial(_table, fit, terms, classes)], n_jobs=1)[0]


def _table(fit: LinearFit, terms: Terms, classes: Sequence[Label]) -> CoefficientTable:
    width, count = len(fit.coefficients), len(terms.listed)
    spare = np.isin(np.arange(width), terms.spare)
    order = np.argsort(spare, kind="stable")
    found = estimate(fit, terms, order) if width <= MOST_COLUMNS else _bare(fit, terms)
    errors = np.where(found.unsettled | ~found.free, np.nan, found.errors)
    used = abs(terms.steps)
    held = (used @ fit.held > 0) & (used @ ~fit.held == 0)
    listed = []
    for i, term in enumerate(terms.listed):
        learnt = term.feature in terms.learnt
        if learnt and not found.free[i]:  # a score that told nothing, and was set to 0
            continue
        reasons = {
            _HELD: held[i],
            _COLLINEAR: not (found.free[i] or held[i]),
            _UNSETTLED: found.unsettled[i],
            _LEARNT: learnt,
        }
        note = next((reason for reason, holds in reasons.items() if holds), term.note)
        term = term.model_copy(update={"note": note})
        if found.free[i] or held[i]:
            error = np.nan if learnt else errors[i]
            term = _with_figures(term, found.values[i], error, odds=fit.loss is not probit)
        listed.append(term)
    thresholds = [
        ClassThreshold(
            between=(classes[i], classes[i + 1]), threshold=value, **_range(value, error)
        )
        for i, (value, error) in enumerate(zip(found.values[count:], errors[count:], strict=True))
    ]
    brant, remarks = _brant(fit, terms, order)
    return CoefficientTable(
        link="probit" if fit.loss is probit else "logit",
        alpha=fit.alpha,
        errors=fit.errors if width <= MOST_COLUMNS else None,
        terms=listed,
        thresholds=thresholds,
        brant=brant,
        notes=[*_notes(fit, found), *remarks],
    )


def _bare(fit: LinearFit, terms: Terms) -> Estimates:
    thresholds = fit.thresholds - terms.origin @ fit.coefficients
    values = np.append(terms.steps @ fit.coefficients, thresholds)
    everything = np.ones(len(values), bool)
    return Estimates(values, values * np.nan, everything, ~everything)


def _range(value: float, error: float) -> dict[str, Any]:
    if not 0 < error < np.inf:
        return {"standard_error": None, "interval": None}
    return {"standard_error": error, "interval": (value - Z * error, value + Z * error)}


def _with_figures(term: Term, value: float, error: float, odds: bool) -> Term:
    figures = {"coefficient": value, **_range(value, error)}
    interval: Interval | None = figures["interval"]
    if interval:
        figures["p_value"] = 2 * ndtr(-abs(value) / error)
    # A column in tiny units may have an odds ratio that no number can hold.
    if odds and np.abs(interval or value).max() < np.log(np.finfo(float).max):
        figures["odds_ratio"] = np.exp(value)
        figures["odds_ratio_interval"] = interval and tuple(np.exp(interval))
    return Term(**dict(term) | figures)


def _brant(fit: LinearFit, terms: Terms, order: Indices) -> tuple[Brant | None, list[str]]:
    cuts = len(fit.thresholds)
    if fit.loss is probit or cuts == 1:
        return None, []
    if cuts >= MOST_CLASSES or cuts * len(order) > MOST_COLUMNS:
        return None, [
            f"Brant's test is made for up to {MOST_CLASSES} classes, and up to {MOST_COLUMNS} "
            "encoded columns times thresholds."
        ]
    if not fit.design.covariance.any():
        return None, []
    brant, notes = brant_test(fit.design, terms.spans, order), []
    if untested := [one.feature for one in brant.features if one.p_value is None]:
        notes.append(
            f"Brant's test leaves out {listing(untested)}. At some threshold they separate the "
            "classes, or there are too few rows or groups."
        )
    if brant.p_value is not None and brant.p_value < 0.05:
        notes.append(
            "Brant's test speaks against proportional odds, so a coefficient may be an average of "
            "effects that differ between thresholds. A Frank-Hall method lets them differ."
        )
    return brant, notes


def _notes(fit: LinearFit, found: Estimates) -> Iterator[str]:
    design = fit.design
    if fit.alpha:
        yield (
            f"`alpha` is {fit.alpha:g}, so the coefficients are shrunk toward 0, and the errors, "
            "intervals and p-values count that penalty as prior knowledge. For the classical "
            "figures, fit with `alpha` 0."
        )
    if len(fit.coefficients) > MOST_COLUMNS:
        yield f"Standard errors are given for up to {MOST_COLUMNS} encoded columns."
        return
    if found.unsettled.any():
        yield (
            "Some estimates were still moving when the fit ended. If a term separates the classes, "
            "merge rare levels or raise `alpha`. Otherwise raise `max_iter`."
        )
    if fit.held.any():
        yield "The standard errors take the terms that a constraint holds at 0 as known to be 0."
    if design.groups is not None and (groups := design.groups.max() + 1) < FEW_GROUPS:
        yield f"With only {groups} groups, the clustered standard errors tend to be too small."
    if design.groups is None and not design.evenly_weighted:
        yield (
            "The weights are taken as sampling weights, so the standard errors are robust ones. "
            "If a weight counts identical rows, set `frequency_weights`."
        )
