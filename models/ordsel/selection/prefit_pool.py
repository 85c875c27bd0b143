"""A pool that the caller brings: a list of classifiers, or a scikit-learn ensemble."""

import warnings
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.ensemble import AdaBoostClassifier
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier, OutputCodeClassifier
from sklearn.utils.multiclass import unique_labels

from ordsel.core.arrays import Array, Indices, Matrix, sample_of
from ordsel.core.validation import column_names
from ordsel.frozen.freeze import SAMPLE_ROWS
from ordsel.ordinal.decomposition import Decomposition
from ordsel.selection.frames import Rows
from ordsel.selection.own_pool import FittedMember, OwnPool, ask_in_kind

# Their `estimators_` each answer another question than which class a row has.
NOT_POOLS = Decomposition, OneVsOneClassifier, OneVsRestClassifier, OutputCodeClassifier
EVIDENCE_ROWS = 1000
# Classes are matched wrongly if another matching is right on this much more of the rows,
# and on more than chance would explain: three standard errors, which are at most sqrt(n) / 2.
PLAINLY_BETTER = 0.1


def members_of(pool: Any) -> list[Any]:
    if isinstance(pool, NOT_POOLS) and hasattr(pool, "estimators_"):
        raise ValueError(
            f"A {type(pool).__name__} is one classifier, not a pool. Put it in a list."
        )
    members = list(getattr(pool, "estimators_", pool if isinstance(pool, list | tuple) else [pool]))
    if not members:
        raise ValueError("pool_classifiers is empty")
    return members


def is_fitted(pool: Any) -> bool:
    fitted = {hasattr(member, "classes_") for member in members_of(pool)}
    if len(fitted) > 1 or (hasattr(pool, "estimators_") and not any(fitted)):
        raise ValueError("pool_classifiers must hold classifiers, either all fitted or none")
    return any(fitted)


def check_columns(pool: Any, table: Any) -> None:
    """Every member must have been fitted on the table's columns, in their order."""
    names, source = column_names(table), "X has"
    for member in [pool] if hasattr(pool, "estimators_") else members_of(pool):
        own = [*map(str, getattr(member, "feature_names_in_", []))]
        if own and names is None:
            names, source = own, "another member on"
            warnings.warn("X has no feature names, but the pool was fitted with them", stacklevel=2)
        elif own and names and _unspaced(own) != _unspaced(names):
            raise ValueError(
                f"A member was fitted on the columns {own}, but {source} {names}. The "
                "feature names must match, in the same order."
            )
        if (width := getattr(member, "n_features_in_", table.shape[1])) != table.shape[1]:
            raise ValueError(f"X has {table.shape[1]} features, but the pool was fitted on {width}")


def _unspaced(names: list[str]) -> list[str]:
    """As LightGBM keeps them."""
    return [name.replace(" ", "_") for name in names]


def freeze_pool(pool: Any, rows: Rows, y: Array) -> tuple[OwnPool, Array]:
    """The frozen pool, and the classes known to it or to y."""
    learners = members_of(pool)
    subspaces = getattr(pool, "estimators_features_", [None] * len(learners))
    labels = _labels(pool, learners, subspaces, rows, y)
    classes = unique_labels(y, np.concatenate(labels))
    sample = rows.subset(sample_of(np.arange(len(y)), SAMPLE_ROWS))
    members = [
        FittedMember(learner, np.searchsorted(classes, own), features)
        for learner, own, features in zip(learners, labels, subspaces, strict=True)
    ]
    pools = [OwnPool.of(member, member.freeze(sample, len(classes))) for member in members]
    return OwnPool.joined(pools), classes


def _labels(
    pool: Any, learners: list[Any], subspaces: list[Indices | None], rows: Rows, y: Array
) -> list[Array]:
    """Each member's classes, as y names them. Some may have been fitted on codes from 0."""
    labels, known = [np.asarray(learner.classes_) for learner in learners], np.unique(y)
    if hasattr(pool, "estimators_") and not isinstance(pool, AdaBoostClassifier):
        labels = [pool.classes_[codes.astype(np.int64)] for codes in labels]
    possible_codes = set(range(max(len(known), *map(len, labels))))
    coded = np.array([set(own.tolist()) <= possible_codes for own in labels])
    for group in (np.flatnonzero(flags) for flags in (coded, ~coded) if flags.any()):
        if len({labels[i].dtype.kind in "biuf" for i in group}) > 1:
            raise ValueError("The members' classes cannot be matched: some are text, some numbers")
        theirs = np.unique(np.concatenate([labels[i] for i in group]))
        if set(theirs.tolist()) == set(known.tolist()):
            continue
        columns = {i: np.searchsorted(theirs, labels[i]) for i in group}
        at = sample_of(np.arange(len(y)), EVIDENCE_ROWS)
        table, votes = rows.subset(at).table, np.zeros((len(at), len(theirs)))
        for i, own in columns.items():
            votes[:, own] += ask_in_kind(learners[i], table, subspaces[i])
        confusion = np.zeros((len(known), len(theirs)))
        np.add.at(confusion, (np.searchsorted(known, y[at]), votes.argmax(axis=1)), 1)
        meant = _meaning(theirs, known, confusion)
        for i, own in columns.items():
            labels[i] = meant[own]
    _check_connected(labels, known)
    return labels


def _meaning(theirs: Array, known: Array, confusion: Matrix) -> Array:
    """The label that each of the members' classes stands for.

    Codes number y's sorted classes, so they need all of those. The members' answers must not
    contradict the reading: codes in another order or shifted by one look just the same.
    """
    own, given = set(theirs.tolist()), set(known.tolist())
    codes, nested = own == set(range(len(own))), own <= given or given <= own
    if given <= own and (not codes or 0 in given):
        return theirs
    readings = [known] if codes and len(own) == len(given) else []
    respelled = len({str(each).strip().lower() for each in own | given}) < len(own | given)
    if nested or (own & given and not respelled and (readings or not codes)):
        readings.append(theirs)
    for reading in readings:
        same = np.array([[a == b for b in reading.tolist()] for a in known.tolist()])
        if not _contradicted(confusion[same.any(axis=1)], same[same.any(axis=1)]):
            return reading
    raise _unmatched(theirs, known)


def _contradicted(confusion: Matrix, same: Array) -> bool:
    """Whether another matching plainly beats both this one and guessing the commonest class."""
    best = confusion[linear_sum_assignment(confusion, maximize=True)].sum()
    lead = best - max(confusion[same].sum(), confusion.sum(axis=1).max())
    return bool(lead > max(PLAINLY_BETTER * confusion.sum(), 1.5 * np.sqrt(confusion.sum())))


def _check_connected(labels: list[Array], known: Array) -> None:
    """A member must share a class with y, or with a member that does."""
    given, sets = set(known.tolist()), [set(own.tolist()) for own in labels]
    reached = given.union(*(own for own in sets if own & given))
    for own, classes in zip(sets, labels, strict=True):
        if not own & reached:
            raise _unmatched(classes, known)


def _unmatched(theirs: Array, known: Array) -> ValueError:
    return ValueError(
        f"The members' classes {theirs.tolist()} cannot be matched to those of y, "
        f"{known.tolist()}. Give y the labels or codes that the members were fitted on."
    )
