"""XGBoost's and LightGBM's models are served as they answer themselves."""

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MinMaxScaler,
    OneHotEncoder,
    PowerTransformer,
    RobustScaler,
    StandardScaler,
)

import ordsel
from ordsel.frozen import Opaque, freeze
from tests.models.exporting.served import (
    NUMBERS,
    RISKS,
    TEXTS,
    as_rows,
    assert_served_alike,
    imported,
    piped,
    queries,
    table,
)

pytestmark = [
    pytest.mark.peers,
    # Users still have such models.
    pytest.mark.filterwarnings("ignore:.*`(booster=.*|XGBRFClassifier)` is deprecated"),
]

NEW = queries()


def xgboost(kind="XGBClassifier", **options):
    import xgboost

    return getattr(xgboost, kind)(**{"n_estimators": 12, "n_jobs": 1} | options)


def lightgbm(kind="LGBMClassifier", **options):
    import lightgbm

    small = {"min_child_samples": 5, "min_data_per_group": 5, "cat_smooth": 1}
    return getattr(lightgbm, kind)(
        **{"n_estimators": 12, "n_jobs": 1, "verbose": -1} | small | options
    )


def assert_as_member(member, X, y, new, folder):
    """Against the library itself: the estimator would answer whole rows from the same arrays."""
    model, _ = imported(ordsel.SingleBest([member]).fit(X, y), folder)
    served = model.predict(model.encoder.from_rows(as_rows(new)).X, ["probabilities"])
    np.testing.assert_allclose(served["probabilities"], member.predict_proba(new), 0, 3e-7)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    ("library", "options"),
    [
        (xgboost, {}),
        (xgboost, {"n_estimators": 150, "max_depth": 2}),
        (xgboost, {"missing": 0}),
        (xgboost, {"booster": "dart", "rate_drop": 0.3}),
        (xgboost, {"rate_drop": 0.3}),
        (xgboost, {"tree_method": "exact", "gamma": 2, "base_score": 0.3}),
        (xgboost, {"kind": "XGBRFClassifier"}),
        (lightgbm, {}),
        (lightgbm, {"zero_as_missing": True}),
        (lightgbm, {"use_missing": False, "sigmoid": 0.7}),
        (lightgbm, {"boosting_type": "dart"}),
        (lightgbm, {"boosting_type": "rf", "subsample": 0.6, "subsample_freq": 1}),
        (lightgbm, {"min_child_samples": 1000}),
    ],
    ids=lambda value: getattr(value, "__name__", str(value)),
)
def test_missing_values_go_where_they_do_in_the_library(library, options, classes, tmp_path):
    X, y = table(classes=classes)
    member = library(**options).fit(X[NUMBERS], y)
    assert_as_member(member, X[NUMBERS], y, NEW[NUMBERS], tmp_path)
    whole = X[NUMBERS].dropna().to_numpy()
    assert not isinstance(freeze(member, whole), Opaque)


@pytest.mark.parametrize("library", [xgboost, lightgbm])
def test_values_at_and_around_a_threshold_go_the_same_way(library):
    X, y = table()
    X = X[NUMBERS].fillna(1).to_numpy()
    member = library().fit(X, y)
    block = freeze(member, X)
    exact, features = block.splits["threshold"], block.splits["feature"]
    for values in exact, exact.astype(np.float32):
        for edge in values, np.nextafter(values, np.inf), np.nextafter(values, -np.inf):
            rows = X[np.arange(5 * len(edge)) % len(X)]
            rows[np.arange(len(rows)), np.tile(features, 5)] = np.tile(edge, 5)
            np.testing.assert_allclose(block(rows)[:, 0], member.predict_proba(rows), 0, 3e-7)


@pytest.mark.filterwarnings("ignore:.*eval_set")
def test_rounds_after_the_best_are_left_out(tmp_path):
    (X, y), (held, labels) = ((X[NUMBERS], y) for X, y in (table(), table(seed=2)))
    options = {"n_estimators": 200, "learning_rate": 0.5, "early_stopping_rounds": 5}
    first = xgboost(**options).fit(X, y, eval_set=[(held, labels)], verbose=False)
    second = lightgbm(**options).fit(X, y, eval_set=[(held, labels)])
    assert first.best_iteration + 1 < first.get_booster().num_boosted_rounds() < 200
    assert 0 < second.best_iteration_ < 195
    for member in first, second:
        assert_as_member(member, X, y, NEW[NUMBERS], tmp_path)


@pytest.mark.parametrize(
    ("library", "options"),
    [
        (xgboost, {"enable_categorical": True}),
        (xgboost, {"enable_categorical": True, "max_cat_to_onehot": 50}),
        (lightgbm, {}),
    ],
)
def test_categories(library, options, tmp_path):
    X, y = table(600)
    X = X.astype(dict.fromkeys([*TEXTS, "rooms"], "category"))
    X["job"] = X.job.cat.as_ordered()
    new = NEW.copy()
    for name in *TEXTS, "rooms":  # XGBoost refuses a level that it has not seen
        new[name] = new[name].where(new[name].isin(X[name].cat.categories)).astype(X[name].dtype)
    if library is lightgbm:
        new["town"] = NEW.town.astype("category")
    assert_as_member(library(**options).fit(X, y), X, y, new, tmp_path)


@pytest.mark.parametrize("library", [xgboost, lightgbm])
@pytest.mark.parametrize("sparse", [0, 1])
def test_the_zeros_of_a_sparse_matrix_are_missing_to_xgboost(library, sparse, tmp_path):
    X, y = table()
    encode = OneHotEncoder(handle_unknown="ignore"), TEXTS
    columns = make_column_transformer(encode, remainder="passthrough", sparse_threshold=sparse)
    assert_as_member(make_pipeline(columns, library()).fit(X, y), X, y, NEW, tmp_path)
    pipeline = make_pipeline(columns, ordsel.FrankAndHallMonotoneClassifier(library())).fit(X, y)
    assert_served_alike(pipeline, NEW, tmp_path, tolerance=1e-6)


@pytest.mark.parametrize("fitted", [True, False])
@pytest.mark.parametrize("names", [True, False])
def test_a_pool_of_both_with_text_labels(fitted, names, tmp_path):
    X, y = table()
    X, new = (one[NUMBERS].rename(columns={"age": "age in years"}) for one in (X, NEW))
    X, new = (X, new) if names else (X.to_numpy(), new.to_numpy())
    labels = np.array(RISKS)[y]
    pool = [xgboost(), lightgbm()]
    if fitted:
        pool = [pool[0].fit(X, np.unique(labels, return_inverse=True)[1]), pool[1].fit(X, labels)]
    estimator = ordsel.APosteriori(pool, random_state=0).fit(X, labels)
    _, description = assert_served_alike(estimator, new, tmp_path, tolerance=1e-6)
    assert [one["kind"] for one in description.members] == ["XGBClassifier", "LGBMClassifier"]


@pytest.mark.parametrize("scaler", [StandardScaler, MinMaxScaler, RobustScaler])
def test_scalers_round_float32_as_they_did_when_the_thresholds_were_learnt(scaler, tmp_path):
    X, y = table()
    X, new = (one[NUMBERS].fillna(1).astype(np.float32) for one in (X, NEW))
    member = make_pipeline(scaler(), xgboost()).fit(X, y)
    assert_as_member(member, X, y, new, tmp_path)
    in_python = ordsel.SingleBest([member]).fit(X, y).predict_proba(new)
    np.testing.assert_allclose(in_python, member.predict_proba(new), 0, 3e-7)
    pipeline = make_pipeline(scaler(), ordsel.ContinuationRatio(xgboost())).fit(X, y)
    assert_served_alike(pipeline, new, tmp_path, tolerance=1e-6)


def test_float32_that_cannot_be_followed_is_refused(tmp_path):
    X, y = table()
    X, new = (one.astype(dict.fromkeys(NUMBERS, np.float32)) for one in (X, NEW))
    pipeline = piped(ordsel.ContinuationRatio(xgboost())).fit(X, y)
    with pytest.raises(ValueError, match="Give X"):
        ordsel.export(pipeline, tmp_path / "model")
    assert_served_alike(pipeline, new, tmp_path, X, tolerance=1e-6)
    pipeline = make_pipeline(PowerTransformer(), pipeline[-1]).fit(X[NUMBERS], y)
    with pytest.raises(ValueError, match="Fit on float64"):
        ordsel.export(pipeline, tmp_path / "model")


def test_regressors(tmp_path):
    X, y = table()
    regressors = [xgboost("XGBRegressor"), lightgbm("LGBMRegressor")]
    estimator = ordsel.ThresholdRegression(regressors).fit(X[NUMBERS].fillna(0), y)
    assert not any(isinstance(part, Opaque) for part in estimator.model_.parts())
    assert_served_alike(estimator, NEW[NUMBERS].fillna(0), tmp_path)


@pytest.mark.parametrize(
    ("library", "options", "cause"),
    [
        (xgboost, {"booster": "gblinear"}, "gblinear"),
        (xgboost, {"multi_strategy": "multi_output_tree"}, "multi_output_tree"),
        (lightgbm, {"linear_tree": True}, "linear_tree"),
        (lightgbm, {"objective": "multiclassova"}, "multiclassova"),
    ],
)
def test_what_has_no_frozen_form_still_answers_in_python(library, options, cause, tmp_path):
    X, y = table()
    member = library(**options).fit(X[NUMBERS], y)
    estimator = ordsel.SingleBest([member]).fit(X[NUMBERS], y)
    np.testing.assert_allclose(
        estimator.predict_proba(X[NUMBERS]), member.predict_proba(X[NUMBERS])
    )
    with pytest.raises(ValueError, match=rf"member 0 \(\w+Classifier\).*{cause}"):
        ordsel.export(estimator, tmp_path / "model")


def test_calibrated_boosters(tmp_path):
    X, y = table()
    X, new = X[NUMBERS], NEW[NUMBERS]
    assert_as_member(CalibratedClassifierCV(lightgbm(), cv=2).fit(X, y), X, y, new, tmp_path)
    estimator = ordsel.SingleBest([CalibratedClassifierCV(xgboost(), cv=2).fit(X, y)]).fit(X, y)
    with pytest.raises(ValueError, match="float32 probabilities"):
        ordsel.export(estimator, tmp_path / "refused")
