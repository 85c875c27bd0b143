"""Each step and learner of scikit-learn's is served as it answers itself."""

import numpy as np
import polars as pl
import pytest
from sklearn import decomposition, ensemble, impute, linear_model, preprocessing, svm
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, make_column_transformer
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

from ordsel import ProportionalOdds, SingleBest, export
from tests.models.exporting.served import NUMBERS, TEXTS, TREE, assert_served_alike, queries, table

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings(
        "ignore::sklearn.exceptions.ConvergenceWarning", "ignore:Found unknown categories"
    ),
]

X, y = table()
NEW = queries()
FILL = impute.SimpleImputer()
IGNORING = {"handle_unknown": "ignore"}
CODING = {"handle_unknown": "use_encoded_value", "unknown_value": -1}


def label(value):
    return "".join(repr(value).split())[:60]


@pytest.mark.parametrize(
    "steps",
    [
        [preprocessing.MinMaxScaler((-1, 2), clip=True), FILL],
        [preprocessing.MaxAbsScaler(), impute.SimpleImputer(strategy="median", add_indicator=True)],
        [preprocessing.RobustScaler(), FILL],
        [preprocessing.PowerTransformer(), impute.SimpleImputer(strategy="constant")],
        [preprocessing.QuantileTransformer(n_quantiles=50), FILL],
        [preprocessing.QuantileTransformer(n_quantiles=50, output_distribution="normal"), FILL],
        [FILL, impute.SimpleImputer(missing_values=0), StandardScaler(with_mean=False)],
        [FILL, StandardScaler(), preprocessing.Normalizer("l1"), SelectKBest(k=2)],
        [FILL, make_union(decomposition.PCA(2, whiten=True), preprocessing.MaxAbsScaler())],
        [FILL, StandardScaler(), decomposition.TruncatedSVD(2), "passthrough"],
        [impute.MissingIndicator(features="all")],
    ],
    ids=label,
)
def test_steps_for_numbers(steps, tmp_path):
    pipeline = clone(make_pipeline(*steps, ProportionalOdds())).fit(X[NUMBERS], y)
    assert_served_alike(pipeline, NEW[NUMBERS], tmp_path)


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_the_nearest_rows_fill_gaps_unless_they_are_tied(weights, tmp_path):
    imputer = impute.KNNImputer(weights=weights, add_indicator=True)
    pipeline = make_pipeline(StandardScaler(), imputer, ProportionalOdds())
    assert_served_alike(pipeline.fit(X[NUMBERS[:2]], y), NEW[NUMBERS[:2]], tmp_path)
    with pytest.raises(ValueError, match=r"step 'knnimputer'.*equally near"):
        export(pipeline.fit(X[NUMBERS], y), tmp_path / "tied")


@pytest.mark.parametrize(
    "encoder",
    [
        OneHotEncoder(**IGNORING),
        OneHotEncoder(drop="first", **IGNORING),
        OneHotEncoder(drop="if_binary", min_frequency=30, handle_unknown="infrequent_if_exist"),
        OneHotEncoder(drop="first", max_categories=3, handle_unknown="warn"),
        OrdinalEncoder(encoded_missing_value=-2, **CODING),
        OrdinalEncoder(encoded_missing_value=9, min_frequency=25, **CODING),
        preprocessing.TargetEncoder(),
        make_pipeline(impute.SimpleImputer(strategy="most_frequent"), OneHotEncoder(**IGNORING)),
        make_pipeline(
            impute.SimpleImputer(strategy="constant", add_indicator=True), OneHotEncoder(**IGNORING)
        ),
    ],
    ids=label,
)
@pytest.mark.parametrize("rows", [[], [X]], ids=["alone", "with rows"])
def test_steps_for_categories(encoder, rows, tmp_path):
    logs = make_pipeline(preprocessing.FunctionTransformer(np.log1p), FILL)
    parts = [("levels", encoder, [*TEXTS, "rooms"]), ("logs", logs, ["income"]), ("-", "drop", [2])]
    columns = ColumnTransformer(parts, remainder="passthrough", transformer_weights={"logs": 0.5})
    pipeline = clone(make_pipeline(columns, ProportionalOdds())).fit(X, y)
    assert_served_alike(pipeline, NEW, tmp_path, *rows)


@pytest.mark.parametrize(
    "kind",
    [pl.from_pandas, lambda X: X.astype(object).where(X.notna(), None), lambda X: X.to_numpy()],
    ids=["polars", "None", "array"],
)
def test_each_kind_of_table_spells_missing_text_in_its_own_way(kind, tmp_path):
    filled = make_pipeline(impute.SimpleImputer(strategy="constant"), OneHotEncoder(**IGNORING))
    columns = make_column_transformer((filled, [1]), (OneHotEncoder(**IGNORING), [5]))
    member = make_pipeline(columns, linear_model.LogisticRegression()).fit(kind(X), y)
    assert_served_alike(SingleBest([member]).fit(kind(X), y), kind(NEW), tmp_path)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "learner",
    [
        TREE,
        ensemble.ExtraTreesClassifier(4, min_samples_leaf=3),
        ensemble.HistGradientBoostingClassifier(max_iter=4, min_samples_leaf=5),
        ensemble.BaggingClassifier(TREE, 6, max_samples=8, max_features=2, random_state=0),
        ensemble.VotingClassifier([("a", TREE), ("b", make_pipeline(FILL, TREE))], voting="soft"),
        CalibratedClassifierCV(TREE, cv=2),
        GridSearchCV(TREE, {"max_depth": [2, 3]}, cv=2),
        *(
            make_pipeline(FILL, StandardScaler(), learner)
            for learner in [
                ensemble.GradientBoostingClassifier(n_estimators=4),
                ensemble.BaggingClassifier(linear_model.Perceptron(), 3),
                linear_model.SGDClassifier("log_loss"),
                ensemble.AdaBoostClassifier(n_estimators=4),
                linear_model.RidgeClassifier(),
                svm.SVC(),
                KNeighborsClassifier(),
            ]
        ),
    ],
    ids=lambda learner: label(learner[-1] if hasattr(learner, "steps") else learner),
)
def test_learners(learner, classes, tmp_path):
    X, y = table(classes=classes)
    X = X[NUMBERS].assign(rooms=X.rooms + np.linspace(0, 0.1, len(X)) ** 2)
    estimator = SingleBest([clone(learner).fit(X, y)]).fit(X, y)
    assert_served_alike(estimator, NEW[NUMBERS], tmp_path)


def test_histogram_boosting_on_categories(tmp_path):
    kinds = dict.fromkeys(TEXTS, "category")
    member = ensemble.HistGradientBoostingClassifier(max_iter=6, min_samples_leaf=3)
    estimator = SingleBest([member.fit(X.astype(kinds), y)]).fit(X.astype(kinds), y)
    assert any(tree.nodes["is_categorical"].any() for tree in member._predictors[0])
    assert_served_alike(estimator, NEW.astype(kinds), tmp_path)
