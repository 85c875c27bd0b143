"""The estimators' coefficient tables against plain formulas."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit, ndtr
from scipy.stats import chi2
from sklearn.linear_model import LogisticRegression

from ordsel import AllThreshold, ImmediateThreshold, ProportionalOdds


def sample(rows=400, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 3)) * [1, 3, 0.5] + [0, 4, -1]
    return X, np.digitize(X @ [1, -0.2, 0] + random.logistic(size=rows), [-3, -0.8, 1.4])


X, Y = sample()
WEIGHT = 1.0 + np.arange(len(Y)) % 4


def figures(table, field="standard_error"):
    own = "threshold" if field == "coefficient" else field
    values = [getattr(one, field) for one in table.terms]
    return np.array([*values, *(getattr(one, own) for one in table.thresholds)], float)


def likelihood(cdf):
    def loss(margins):
        edges = np.pad(cdf(margins), [(0, 0), (1, 1)], constant_values=(0, 1))
        return -np.log(np.diff(edges)[np.arange(len(Y)), Y])

    return loss


def hinges(near):
    def loss(margins):
        steps = Y[:, None] - np.arange(3)
        each = np.logaddexp(0, np.where(steps > 0, margins, -margins))
        return (each * (np.isin(steps, (0, 1)) | (not near))).sum(axis=1)

    return loss


def slope(function, point, step=1e-4):
    moves = step * np.eye(len(point))
    return np.stack([function(point + d) - function(point - d) for d in moves], -1) / 2 / step


@pytest.mark.parametrize("rows", ["plain", "weighted", "grouped"])
@pytest.mark.parametrize("alpha", [0, 20])
@pytest.mark.parametrize(
    ("model", "loss"),
    [
        (ProportionalOdds(), likelihood(expit)),
        (ProportionalOdds(link="probit"), likelihood(ndtr)),
        (AllThreshold(), hinges(near=False)),
        (ImmediateThreshold(), hinges(near=True)),
    ],
    ids=["logit", "probit", "all", "immediate"],
)
def test_errors_are_those_of_the_losss_numerical_derivatives(model, loss, alpha, rows):
    weight = WEIGHT / WEIGHT.mean() if rows == "weighted" else np.ones(len(Y))
    groups = np.arange(len(Y)) % 40 if rows == "grouped" else None
    table = model.set_params(alpha=alpha).fit_coefficients(X, Y, weight, groups)
    point = np.append(model.coef_, model.thresholds_)
    assert_allclose(figures(table, "coefficient"), point, atol=1e-10)

    def gradients(at):
        return slope(lambda p: weight * loss(p[3:] - (X @ p[:3])[:, None]), at)

    penalty = np.diag([alpha] * 3 + [0] * 3)
    expected = inverse = np.linalg.inv(slope(lambda p: gradients(p).sum(axis=0), point) + penalty)
    exact = rows == "plain" and isinstance(model, ProportionalOdds)
    if not exact:
        sums, correction = gradients(point), 1
        if groups is not None:
            sums, correction = sums.reshape(-1, 40, 6).sum(axis=0), 40 / 39 * 399 / 394
        expected = inverse @ (correction * sums.T @ sums + penalty) @ inverse
    assert_allclose(figures(table), np.sqrt(expected.diagonal()), rtol=1e-3)
    assert table.errors == ("model" if exact else "robust" if groups is None else "clustered")
    assert (table.terms[0].odds_ratio is None) == (table.link == "probit") == (table.brant is None)
    assert any("alpha" in note for note in table.notes) == bool(alpha)


@pytest.mark.parametrize("model", [ProportionalOdds, AllThreshold])
def test_frequency_weights_are_repeated_rows(model):
    counts = WEIGHT.astype(int) - 1
    weighted = model(frequency_weights=True).fit_coefficients(X, Y, counts)
    repeated = model().fit_coefficients(X.repeat(counts, axis=0), Y.repeat(counts))
    assert_allclose(figures(weighted), figures(repeated), rtol=1e-5)
    assert weighted.brant.statistic == pytest.approx(repeated.brant.statistic, rel=1e-4)


def test_brants_test_follows_its_formula():
    rows = np.column_stack([np.ones(len(X)), X])
    logits = [LogisticRegression(alpha=0, tol=1e-10).fit(X, cut < Y) for cut in range(3)]
    above = [one.predict_proba(X)[:, 1] for one in logits]

    def gram(i, j):
        return rows.T @ np.diag(above[max(i, j)] - above[i] * above[j]) @ rows

    def block(i, j):
        return (np.linalg.inv(gram(i, i)) @ gram(i, j) @ np.linalg.inv(gram(j, j)))[1:, 1:]

    covariance = np.block([[block(i, j) for j in range(3)] for i in range(3)])
    slopes = np.concatenate([one.coef_[0] for one in logits])
    brant = ProportionalOdds().fit_coefficients(X, Y).brant
    picks = [np.eye(3), *np.eye(3)[:, None]]
    for found, picked in zip([brant, *brant.features], picks, strict=True):
        D = np.kron([[1, -1, 0], [1, 0, -1]], picked)
        statistic = D @ slopes @ np.linalg.solve(D @ covariance @ D.T, D @ slopes)
        assert found.statistic == pytest.approx(statistic, rel=1e-3)
        assert found.degrees_of_freedom == len(D)
        assert found.p_value == pytest.approx(chi2.sf(statistic, len(D)), rel=1e-3)


@pytest.mark.parametrize("groups", [None, np.arange(2000) // 4], ids=["plain", "grouped"])
def test_brants_test_names_the_column_whose_effect_changes(groups):
    rows, y = sample(2000)
    y = np.where(y >= 2, 2 + (rows[:, 2] + np.random.default_rng(1).logistic(size=2000) > -1), y)
    table = ProportionalOdds().fit_coefficients(rows, y, groups=groups)
    assert table.brant.p_value < 1e-4
    assert table.brant.features[2].p_value < 1e-3
    assert "against proportional odds" in table.notes[-1]


def test_collinear_and_constant_columns_give_way_to_those_before_them():
    frame = pd.DataFrame(X, columns=["a", "b", "c"]).assign(up=X[:, 2] > -1)
    padded = frame.assign(down=~frame["up"], total=frame["a"] + frame["b"], one=1)
    plain, table = (ProportionalOdds(alpha=0).fit_coefficients(one, Y) for one in (frame, padded))
    assert [term.name for term in table.terms if term.coefficient is None] == [*padded][4:]
    for field in ("coefficient", "standard_error"):
        found = figures(table, field)
        assert_allclose(found[~np.isnan(found)], figures(plain, field), rtol=1e-4)
    assert table.brant.statistic == pytest.approx(plain.brant.statistic, rel=1e-4)


@pytest.mark.parametrize("link", ["logit", "probit"])
@pytest.mark.parametrize("count", [1, 30])
def test_a_column_that_separates_has_no_error_and_spoils_no_other(link, count):
    flag = np.isin(np.arange(len(Y)), np.flatnonzero(Y == 3)[:count])
    model = ProportionalOdds(alpha=0, link=link)
    table = model.fit_coefficients(np.column_stack([X, flag]), Y)
    assert "separates" in table.terms[3].note
    assert table.terms[3].p_value is None
    rest = model.fit_coefficients(X[~flag], Y[~flag])
    assert_allclose(np.delete(figures(table), 3), figures(rest), rtol=1e-3)
    if table.brant:
        assert table.brant.features[3].p_value is None
        assert table.brant.statistic == pytest.approx(rest.brant.statistic, rel=0.01)


def test_classes_that_are_wholly_apart_get_no_errors():
    table = ProportionalOdds(alpha=0).fit_coefficients(X, np.digitize(X[:, 0], [-1, 1]))
    assert table.terms[0].standard_error is None
    assert table.brant.p_value is None


def test_a_constraint_that_binds_takes_its_column_out():
    table = ProportionalOdds(alpha=0, monotone=[1, 1, 0]).fit_coefficients(X, Y)
    assert (table.terms[1].coefficient, table.terms[1].standard_error) == (0, None)
    assert "monotone" in table.terms[1].note
    without = ProportionalOdds(alpha=0).fit_coefficients(X[:, [0, 2]], Y)
    assert_allclose(np.delete(figures(table), 1), figures(without), rtol=1e-4)


def test_thresholds_that_have_met_are_one_estimate():
    y = np.where((Y == 1) & (np.arange(len(Y)) > 20), 0, Y)
    low, high, _ = ImmediateThreshold().fit_coefficients(X, y).thresholds
    assert low.threshold == high.threshold
    assert low.standard_error == high.standard_error < 0.3


def test_sparse_rows_and_far_units_change_nothing():
    plain = figures(ProportionalOdds(alpha=0).fit_coefficients(X, Y))
    for rows, units in (sparse.csr_array(X), 1), (X * [1e9, 1e-9, 1], [1e9, 1e-9, 1, 1, 1, 1]):
        table = ProportionalOdds(alpha=0).fit_coefficients(rows, Y)
        assert_allclose(figures(table) * units, plain, rtol=1e-4)


def test_a_very_wide_table_gets_coefficients_without_errors():
    model = ProportionalOdds()
    table = model.fit_coefficients(np.random.default_rng(0).normal(size=(40, 501)), Y[:40])
    assert_allclose(figures(table, "coefficient")[:501], model.coef_)
    assert (table.errors, table.brant) == (None, None)
    assert model.fit(X, Y).coefficient_table_ is None
