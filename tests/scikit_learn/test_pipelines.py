"""`from_sklearn` on pipelines, against their own predictions on raw rows."""

import numpy as np
import pytest
from sklearn import preprocessing as steps
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from support import shared_tables
from support.engines import ENGINES
from support.jobs import Job

import treerules as tr

pytestmark = pytest.mark.filterwarnings("ignore:Found unknown categories")

NUMERIC = {
    "standard": lambda: [SimpleImputer(), steps.StandardScaler()],
    "min-max": lambda: [
        steps.MinMaxScaler(clip=True),
        SimpleImputer(strategy="median", add_indicator=True),
    ],
    "others": lambda: [steps.RobustScaler(), steps.MaxAbsScaler()],
    "passthrough": lambda: ["passthrough"],
}
TEXT = {
    "one-hot": lambda: [
        steps.OneHotEncoder(handle_unknown="ignore", drop="first", sparse_output=False)
    ],
    "infrequent": lambda: [
        SimpleImputer(strategy="most_frequent"),
        steps.OneHotEncoder(min_frequency=60, handle_unknown="infrequent_if_exist"),
    ],
    "ordinal": lambda: [steps.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)],
}


def pipeline(X, numeric, text, model):
    numbers = list(X.select_dtypes("number"))
    parts = (
        (make_pipeline(*NUMERIC[numeric]()), numbers),
        (make_pipeline(*TEXT[text]()), [c for c in X if c not in numbers]),
    )
    return make_pipeline(make_column_transformer(*parts, sparse_threshold=0), model)


@pytest.mark.parametrize("text", TEXT)
@pytest.mark.parametrize("numeric", NUMERIC)
def test_a_pipeline_is_matched_on_raw_rows(penguins, numeric, text):
    X, y = penguins
    random = np.random.default_rng(0)
    noisy = y.where(random.random(len(y)) < 0.7, y.sample(frac=1, random_state=0).to_numpy())
    model = pipeline(
        X, numeric, text, DecisionTreeClassifier(random_state=0, min_samples_leaf=2)
    ).fit(X, noisy)
    tree = tr.from_sklearn(model)
    rows = X.sample(3000, replace=True, random_state=0).reset_index(drop=True)
    for name, column in rows.items():
        odd = (
            ["Atlantis", "biscoe", ""]
            if column.dtype.kind not in "if"
            else [row[name] for row in tr.example_rows(tree) if row.get(name)]
        )
        values = np.array(
            [np.nan, *odd], column.to_numpy().dtype if column.dtype.kind != "i" else float
        )
        rows[name] = np.where(random.random(3000) < 0.3, random.choice(values, 3000), column)
    assert tr.predict(tree, rows).tolist() == model.predict(rows).tolist()
    np.testing.assert_allclose(tr.predict_proba(tree, rows), model.predict_proba(rows), atol=1e-8)


def test_rules_read_in_the_columns_own_terms():
    scaled = make_pipeline(steps.StandardScaler(), DecisionTreeClassifier()).fit(
        [[20], [30], [50], [60]], list("aabb")
    )
    assert tr.from_sklearn(scaled).root.split.value == pytest.approx(40)
    cities = np.array([["Oslo"], ["Rome"], ["Bern"]] * 2, object)
    search = GridSearchCV(
        make_pipeline(steps.OneHotEncoder(), SelectKBest(k="all"), DecisionTreeClassifier()),
        {},
        cv=2,
    )
    with np.errstate(divide="ignore"):
        search.fit(cities, list("abb") * 2)
    assert tr.rules(tr.from_sklearn(search, feature_names=["city"]))[0].when == "city = Oslo"


def test_any_other_step_is_refused_by_name():
    model = make_pipeline(PCA(), DecisionTreeClassifier()).fit([[0, 1], [1, 0]], [0, 1])
    with pytest.raises(tr.InvalidTreeError, match="PCA"):
        tr.from_sklearn(model)


@pytest.mark.parametrize("engine", ["python", "duckdb", "sqlite"])
def test_public_pipelines_through_generated_code(engine, tmp_path):
    tables = {name: rest for name, *rest in shared_tables.tables()}
    for X, y, task in (tables[name] for name in ("adult", "ames", "telco_churn")):
        kind = DecisionTreeRegressor if task == "regression" else DecisionTreeClassifier
        model = pipeline(X, "standard", "one-hot", kind(max_leaf_nodes=200, random_state=0)).fit(
            X[::2], y[::2]
        )
        with ENGINES[engine](tmp_path) as run:
            assert run([Job(tr.from_sklearn(model), shared_tables.records(X))]) == [
                model.predict(X).tolist()
            ]
