from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from ordsel.methods.selection import ESTIMATORS


@pytest.fixture(scope="package")
def task():
    """Three classes, a fitted pool of ten with certain and graded members, a DSEL and queries."""
    X, y = make_classification(
        340, 4, n_informative=4, n_redundant=0, n_classes=3, flip_y=0.1, random_state=0
    )
    depths = [1, 2, 3, 4, None, None]
    pool = [LogisticRegression(), LogisticRegression(alpha=100), GaussianNB(), GaussianNB()]
    pool += [DecisionTreeClassifier(max_depth=depth, random_state=0) for depth in depths]
    for seed, member in enumerate(pool):
        rows = np.random.default_rng(seed).integers(150, size=100)
        member.fit(X[rows], y[rows])

    def fit(kind, **options):
        return ESTIMATORS[kind](pool, random_state=0, **options).fit(X[150:300], y[150:300])

    return SimpleNamespace(pool=pool, X=X[150:300], y=y[150:300], queries=X[300:], fit=fit)
