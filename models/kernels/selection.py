"""Pruning, choosing and voting, one row at a time."""

import numpy as np

from models.arrays import Cube, IndexMatrix, Indices, LabelMatrix, Mask, Matrix
from models.kernels.compiler import helper, kernel


@kernel
def most_probable(probabilities: Cube) -> LabelMatrix:
    """Each member's class; ties go to the lower one."""
    rows, members, classes = probabilities.shape
    labels = np.empty((rows, members), np.int16)
    for row in range(rows):
        for member in range(members):
            best, top = 0, probabilities[row, member, 0]
            for c in range(1, classes):
                p = probabilities[row, member, c]
                best, top = c if p > top else best, max(p, top)
            labels[row, member] = best
    return labels


@kernel
def frienemies(region: IndexMatrix, classes: Indices, correct: Mask) -> Mask:
    """The members that are right on region rows of two classes, or all if none is."""
    members = correct.shape[1]
    kept = np.zeros((len(region), members), np.bool_)
    first = np.empty(members, np.int64)
    for row in range(len(region)):
        first[:] = -1
        for neighbour in region[row]:
            c = classes[neighbour]
            for member in range(members):
                right = correct[neighbour, member]
                kept[row, member] |= right & (first[member] >= 0) & (first[member] != c)
                first[member] = c if right & (first[member] < 0) else first[member]
        if not kept[row].any():
            kept[row] = True
    return kept


@kernel
def near_best(competences: Matrix, allowed: Mask, margin: float) -> Mask:
    """The allowed members that the best allowed one leads by no more than `margin`."""
    near = np.empty_like(allowed)
    for row in range(len(competences)):
        best = -np.inf
        for member in range(competences.shape[1]):
            best = max(best, competences[row, member] if allowed[row, member] else -np.inf)
        for member in range(competences.shape[1]):
            near[row, member] = allowed[row, member] & (
                not best - competences[row, member] > margin
            )
    return near


@helper
def _stir(state: np.uint64) -> np.uint64:
    """SplitMix64's finaliser."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@kernel
def pick_one(candidates: Mask, competences: Matrix, seed: int) -> Mask:
    """Keep one candidate: the first if `seed` is negative, else one drawn by the row's hash."""
    picked = np.zeros_like(candidates)
    bits = competences.view(np.uint64)
    for row in range(len(candidates)):
        skip = 0
        if seed >= 0:
            state = np.uint64(seed)
            for member in range(bits.shape[1]):
                state = _stir(state + bits[row, member] + np.uint64(0x9E3779B97F4A7C15))
            skip = int(state % np.uint64(candidates[row].sum()))
        for member in range(candidates.shape[1]):
            if candidates[row, member] and (skip := skip - 1) < 0:
                picked[row, member] = True
                break
    return picked


@kernel
def all_unless_one(candidates: Mask, allowed: Mask) -> Mask:
    """A row's only candidate, or else all its allowed members."""
    selected = candidates.copy()
    for row in range(len(candidates)):
        if candidates[row].sum() != 1:
            for member in range(candidates.shape[1]):
                selected[row, member] = allowed[row, member]
    return selected


@kernel
def vote(selected: Mask, probabilities: Cube, labels: LabelMatrix) -> Matrix:
    """One member's own probabilities; for m members, (votes + mean probability) / (m + 1)."""
    rows, members, classes = probabilities.shape
    out = np.zeros((rows, classes))
    votes = np.empty(classes)
    for row in range(rows):
        m = 0
        for c in range(classes):
            votes[c] = 0
        for member in range(members):
            if selected[row, member]:
                m += 1
                votes[np.uint16(labels[row, member])] += 1
                for c in range(classes):
                    out[row, c] += probabilities[row, member, c]
        if m > 1:
            for c in range(classes):
                out[row, c] = (votes[c] + out[row, c] / m) / (m + 1)
    return out
