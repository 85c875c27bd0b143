"""Runs in DESlib's environment and answers pickled calls on standard input."""

import copyreg
import importlib
import pickle
import sys
import time
import warnings
from types import ModuleType

import joblib
import numpy as np
from deslib import dcs, des, static
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier
from sklearn.tree._tree import NODE_DTYPE, Tree
from timing import seconds


class Side:
    def load(self, states, X, y):
        """Rebuild the other side's trees node for node, since its pickles do not load here."""
        self.X, self.y, self.pool, self.models = X.astype(np.float32), y, [], {}
        for state in states:
            tree = DecisionTreeClassifier()
            tree.n_features_in_, tree.n_outputs_ = X.shape[1], 1
            tree.n_classes_ = state["values"].shape[2]
            tree.classes_ = np.arange(tree.n_classes_)
            tree.tree_ = Tree(X.shape[1], np.array([tree.n_classes_]), 1)
            nodes = state["nodes"][list(NODE_DTYPE.names)].astype(NODE_DTYPE)
            tree.tree_.__setstate__(state | {"nodes": nodes})
            self.pool.append(tree)

    def fit(self, variant, name, options):
        method = next(getattr(part, name) for part in (dcs, des, static) if hasattr(part, name))
        model = method(self.pool, **options)
        best = {"n_jobs": -1, "knn_classifier": variant, "random_state": 0}
        model.set_params(**{key: best[key] for key in best if key in model.get_params()})
        start = time.perf_counter()
        self.models[variant] = model.fit(self.X, self.y)
        return time.perf_counter() - start

    def time(self, variant, call, X):
        X = X.astype(np.float32)
        return seconds(lambda: getattr(self.models[variant], call)(X))

    def predict(self, variant, X):
        return self.models[variant].predict(X)

    def size(self, variant):
        return len(pickle.dumps(self.models[variant], protocol=5))

    def save(self, variant, path):
        linear = variant == "linear"
        joblib.dump(
            LogisticRegression().fit(self.X, self.y) if linear else self.models[variant], path
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    # DESlib keeps the faiss module in its model, which MLServer must load from a pickle.
    copyreg.pickle(ModuleType, lambda module: (importlib.import_module, (module.__name__,)))
    side = Side()
    while sys.stdin.buffer.peek(1):
        name, args = pickle.load(sys.stdin.buffer)
        pickle.dump(getattr(side, name)(*args), sys.stdout.buffer)
        sys.stdout.buffer.flush()
