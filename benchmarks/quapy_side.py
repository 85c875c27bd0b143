"""Runs in QuaPy's environment: pickled probabilities in, and each of its methods' shares out."""

import pickle
import sys
import warnings

import numpy as np
from quapy.method.aggregative import EMQ, PACC, KDEyML
from sklearn.base import BaseEstimator, ClassifierMixin


class Given(ClassifierMixin, BaseEstimator):
    """Its rows are the other side's probabilities, so that both sides have one classifier."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        return X

    def predict(self, X):
        return X.argmax(axis=1)


def shares(held_out, y, batches):
    # It needs a held-out row of every class. A class's only row has been learnt, so one stands in.
    for lacking in np.setdiff1d(np.arange(held_out.shape[1]), y):
        held_out = np.vstack([held_out, held_out[held_out[:, lacking].argmax()]])
        y = np.append(y, lacking)
    given = Given().fit(held_out, y)
    methods = [
        EMQ(given, fit_classifier=False),
        PACC(given, fit_classifier=False, val_split=(held_out, y)),
        KDEyML(given, fit_classifier=False, val_split=(held_out, y)),
    ]
    for method in methods:
        method.fit(held_out, y)
    return [[method.predict(batch) for method in methods] for batch in batches]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    pickle.dump([shares(*trial) for trial in pickle.load(sys.stdin.buffer)], sys.stdout.buffer)
