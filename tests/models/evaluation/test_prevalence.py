"""Shares are checked on normal classes, whose true probabilities are known."""

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import dirichlet

from ordsel.evaluation.held_out import HeldOut
from ordsel.evaluation.prevalence import posterior
from ordsel.evaluation.prevalence.quantifier import KEPT_VALUES, Quantifier, sampled


def answers(counts, rng, gap=1.5, power=1, bias=0):
    y = np.repeat(np.arange(len(counts)), counts)
    x = rng.normal(gap * y)[:, None]
    return softmax(bias - power * (x - gap * np.arange(len(counts))) ** 2 / 2, axis=1), y


def fitted(probabilities, y, weight=None, groups=None, ordered=True):
    labels = probabilities.argmax(axis=1)
    held_out = HeldOut(np.arange(len(y)), y, weight, probabilities, labels, ordered, groups)
    return Quantifier.fit(held_out, y, weight)


def estimate(quantifier, batch):
    return quantifier.estimate(np.arange(batch.shape[1]), batch, len(batch))


def width(found):
    return np.ptp(found.intervals, axis=1).mean()


def test_the_draws_follow_the_posterior_that_a_grid_gives():
    misfits = np.array([[4.0, -1], [0, 3], [-3, -2]])
    parameters, weights = np.array([[1.0, 1, 1], [8, 2, 1]]), np.array([0.3, 0.7])
    steps = np.arange(0.5, 200) / 200
    grid = np.array([(a, b, 1 - a - b) for a in steps for b in steps if a + b < 0.999])
    density = weights @ [dirichlet.pdf(grid.T, one) for one in parameters]
    density *= np.exp(-((grid @ misfits) ** 2).sum(axis=1) / 2)
    mean = np.average(grid, axis=0, weights=density)
    deviation = np.sqrt(np.average((grid - mean) ** 2, axis=0, weights=density))
    draws = posterior.draw(misfits, parameters, weights)
    assert draws.mean(axis=0) == pytest.approx(mean, abs=0.015)
    assert draws.std(axis=0) == pytest.approx(deviation, rel=0.1)


@pytest.mark.parametrize("flaw", [{}, {"power": 3}, {"bias": np.array([2, 0, -1, 0])}])
def test_it_halves_the_error_of_counting_and_covers_however_the_model_is_calibrated(flaw):
    rng, errors, covered = np.random.default_rng(0), [], []
    for evenness in [0.3, 2] * 6:
        quantifier = fitted(*answers([200, 150, 100, 50], rng, **flaw))
        counts = rng.multinomial(500, rng.dirichlet([evenness] * 4))
        batch, true = answers(counts, rng, **flaw)[0], counts / 500
        found = estimate(quantifier, batch)
        counted = np.bincount(batch.argmax(axis=1), minlength=4) / 500
        errors.append([np.abs(np.cumsum(one - true)).sum() for one in (found.prevalence, counted)])
        covered += [low <= x <= high for x, (low, high) in zip(true, found.intervals, strict=True)]
        assert width(found) < 0.4
    ours, counting = np.mean(errors, axis=0)
    assert ours < counting / 2
    assert np.mean(covered) >= 0.9


def test_intervals_narrow_only_when_both_the_batch_and_the_held_out_rows_grow():
    rng = np.random.default_rng(0)
    few, many = (fitted(*answers([rows] * 3, rng)) for rows in (30, 1000))
    small, large = (answers([rows] * 3, rng)[0] for rows in (30, 1000))
    narrowest = width(estimate(many, large))
    assert width(estimate(few, large)) > 2 * narrowest
    assert width(estimate(many, small)) > 2 * narrowest


def test_copies_in_one_group_count_once():
    rng = np.random.default_rng(0)
    (probabilities, y), batch = answers([40] * 3, rng), answers([500] * 3, rng)[0]
    rows = np.arange(120).repeat(10)
    once = width(estimate(fitted(probabilities, y), batch))
    grouped = width(estimate(fitted(probabilities[rows], y[rows], groups=rows), batch))
    assert grouped == pytest.approx(once, rel=0.15)
    assert width(estimate(fitted(probabilities[rows], y[rows]), batch)) < 0.7 * once


def test_row_weights_undo_a_biased_sample():
    rng = np.random.default_rng(0)
    probabilities, y = answers([3000, 3000], rng)
    chance = np.where(probabilities[:, 0] > 0.5, 1, 0.2)
    kept, batch = rng.random(6000) < chance, answers([600, 1400], rng)[0]
    weighted, plain = (fitted(probabilities[kept], y[kept], w) for w in (1 / chance[kept], None))
    assert estimate(weighted, batch).prevalence[0] == pytest.approx(0.3, abs=0.04)
    assert estimate(plain, batch).prevalence[0] < 0.2


def test_a_class_that_the_model_never_favours_is_found_by_where_its_rows_lie():
    def blind(counts):
        probabilities, _ = answers(counts, rng, gap=4, power=0.05)
        ends = probabilities[:, [0, 2]] / probabilities[:, [0, 2]].sum(axis=1, keepdims=True)
        return np.insert(0.9 * ends, 1, 0.1, axis=1), _

    rng = np.random.default_rng(0)
    found = estimate(fitted(*blind([270, 60, 270])), blind([100, 300, 100])[0])
    assert found.prevalence == pytest.approx([0.2, 0.6, 0.2], abs=0.04)


def test_a_perfect_model_counts_and_a_useless_one_says_so():
    y, batch = np.arange(300) % 3, np.eye(3).repeat([0, 100, 900], axis=0)
    found = estimate(fitted(np.eye(3)[y], y), batch)
    assert found.prevalence == pytest.approx([0, 0.1, 0.9], abs=0.002)
    assert width(found) < 0.005
    found = estimate(fitted(np.full((300, 3), 1 / 3), y), np.full((1000, 3), 1 / 3))
    assert found.prevalence == pytest.approx([1 / 3] * 3, abs=0.05)
    assert width(found) > 0.9


def test_a_class_may_have_no_rows_or_none_held_out():
    rng = np.random.default_rng(0)
    probabilities, y = answers([200, 0, 200, 0], rng, gap=3)
    held_out = HeldOut(np.arange(400), y, None, probabilities, y, ordered=True)
    quantifier = Quantifier.fit(held_out, np.append(y, 3), None)
    found = estimate(quantifier, answers([300, 0, 100, 0], rng, gap=3)[0])
    assert found.prevalence == pytest.approx([0.75, 0, 0.25, 0], abs=0.03)
    assert found.intervals[1].tolist() == [0, 0]
    assert found.intervals[3, 1] > 0


def test_what_is_kept_is_bounded_and_checked():
    quantifier = fitted(*answers([40_000, 20_000, 30], np.random.default_rng(0)))
    assert quantifier.probabilities.size <= KEPT_VALUES
    assert np.bincount(quantifier.y)[2] == 30
    assert len(np.unique(sampled(10**9, 3))) == 100_000
    y, weight, usual = quantifier.y, quantifier.weight, quantifier.usual
    for change in {"y": y + 1}, {"weight": weight / 2}, {"usual": usual * [1, 1, 0]}:
        with pytest.raises(ValueError, match="do not fit together"):
            quantifier.but(**change)
