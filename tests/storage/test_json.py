"""Saving and loading."""

import json
import pickle
from pathlib import Path

import pytest
from hypothesis import given, strategies as st
from support import strategies

import treerules as tr

# Every later release must load these files, so they are never edited.
FIXTURES = Path(__file__).parents[1] / "fixtures"


def refuse_constant(name):
    raise AssertionError(f"{name} is not strict JSON")


@given(strategies.trees)
def test_a_round_trip_is_exact(tree):
    text = tr.to_json(tree)
    loaded = tr.from_json(text)
    assert loaded == tree == tr.from_json(text.encode())
    assert repr(loaded.schema) == repr(tree.schema)  # 1, 1.0 and True are equal, but print apart
    assert tr.to_json(loaded) == text
    nodes = json.loads(text, parse_constant=refuse_constant)["nodes"]
    assert [
        json.loads(line.rstrip(",")) for line in text.splitlines()[-2 - len(nodes) : -2]
    ] == nodes


def test_version_1_classification():
    tree = tr.from_json((FIXTURES / "version_1_classification.json").read_text("utf-8"))
    assert tree.schema == tr.Schema(
        [
            tr.Feature("age", has_missing=True),
            tr.Feature("plan", ["free", "prö", 'say "hi"']),
            tr.Feature("member", [False, True]),
            tr.Feature("zone", [1, 2, 2.5], True),
        ],
        classes=["no", "yes"],
        class_weight=[1, 2.5],
        criterion="entropy",
        target="approved",
    )
    assert [str(rule).replace(" by weight", "") for rule in tr.rules(tree)] == [
        "rule 1: if age is missing then no (100% of 3 rows)",
        (
            "rule 2: if age <= 30.1 and (plan in {free, "
            'say "hi"} or missing) then yes (33% of 4 rows)'
        ),
        (
            'rule 3: if age <= 30.1 and plan not in {free, say "hi"} then no (0% of 2 rows; '
            "override: policy 4.2)"
        ),
        "rule 4: if age > 30.1 and member = True then yes (no rows)",
        (
            "rule 5: if age > 30.1 and (member != True or is missing) and zone in {1, "
            "2.5} then no (100% of 1 row)"
        ),
        (
            "rule 6: if age > 30.1 and (member != True or is missing) and (zone not in {1, "
            "2.5} or is missing) then yes (100% of 7 rows)"
        ),
    ]
    assert tr.node_at(tree, "RLL").summary == tr.ClassCounts(["no", "yes"], [3, 1.5], 4)


def test_version_1_regression():
    tree = tr.from_json((FIXTURES / "version_1_regression.json").read_text("utf-8"))
    forced = tr.Leaf(tr.Moments(1e-7, 2.5, 0.125, 3), tr.Override(0.0, "floor"))
    root = tr.Branch(tr.Threshold("x", -0.1, "left"), forced, tr.Leaf(tr.Moments(7.25, 0)))
    assert tree == tr.Tree(root, tr.Schema([tr.Feature("x", takes_booleans=True)]))


def test_version_2():
    text = (FIXTURES / "version_2.json").read_text("utf-8")
    tree = tr.from_json(text)
    # Its class weights are only the costs of its cut-off.
    migrated = {"version": 3, "weights_are": "importance", "class_weight": None}
    assert json.loads(tr.to_json(tree)) == json.loads(text) | migrated
    own_costs = tr.from_json(text.replace("[0.75, 0.25]", "[0.25, 0.75]"))
    assert own_costs.schema.class_weight == (0.25, 0.75)
    row = {
        0: 5,
        ("spend", "sum"): "AA",
        "grade": "low",
        "day": "2024-02-29",
        "at": "2024-03-01T00:00Z",
    }
    rows = [
        row,
        row | {0: 7},
        row | {0: 7, "grade": "high"},
        row | {0: 7, "grade": "odd", "day": None},
    ]
    assert tr.apply(tree, rows).tolist() == [1, 2, 5, 3]
    assert (tree.schema.positive, tree.schema.cutoff, tree.schema.class_order) == (
        "bad",
        0.25,
        ("good", "bad"),
    )


def test_version_2_poisson():
    tree = tr.from_json((FIXTURES / "version_2_poisson.json").read_text("utf-8"))
    assert tr.predict(tree, {"x": [1, 3]}).tolist() == [0.5, 3.0]
    assert tr.pruning_curve(tree)[0].training_loss == pytest.approx(0.5165, abs=1e-4)


def test_version_3():
    text = (FIXTURES / "version_3.json").read_text("utf-8")
    tree = tr.from_json(text)
    assert tr.to_json(tree) == text
    assert tree == pickle.loads(pickle.dumps(tree))
    assert (tree.schema.weights_are, tree.schema.feature("fever").is_binary) == ("counts", True)
    assert tr.rename(tree, {"age": "years"}).cross_validated == {"accuracy": 0.75, "auc": 0.625}
    assert tr.with_cutoff(tree, 0.01).cross_validated is None
    rows = {"fever": [1, 0, 0], "age": [40, 5, 40]}
    assert tr.predict(tr.with_cutoff(tree, 0.9), rows).tolist() == ["refer", "refer", "home"]
    # Of the two fixed labels, only the one that has a reason is remarked on.
    for output in (tr.to_text, tr.to_python, lambda each: tr.to_graphviz(each).source, tr.report):
        assert "policy 4" in str(output(tree))
        assert "overrid" not in str(output(tr.override(tree, 2, None))).replace(
            "holds an overrid", ""
        )


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("0.75", '"high"'),
        ('"auc"', '"f1"'),
        ('"counts"', '"rows"'),
        ('binary": true', 'binary": 1'),
    ],
)
def test_the_fields_of_version_3_are_checked(old, new):
    with pytest.raises(tr.InvalidTreeError, match="damaged"):
        tr.from_json((FIXTURES / "version_3.json").read_text("utf-8").replace(old, new))


json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.sampled_from([*strategies.AWKWARD_TEXT, 10**400, "left"]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=3,
)


def places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], (dict, list)):
            yield from places(value[key])


def assert_refused_or_usable(text):
    try:
        tree = tr.from_json(text)
    except tr.TreeRulesError:
        return
    assert (
        tr.from_json(tr.to_json(tree))
        == tree
        == tr.Tree(tree.root, tree.schema, tree.cross_validated)
    )
    assert tr.predict_one(tree, dict.fromkeys(tree.schema.positions)) in [
        r.prediction for r in tr.rules(tree)
    ]
    compile(tr.to_python(tree), "<rules>", "exec")
    assert tr.pruning_curve(tree)[0].leaves <= tree.n_leaves


@given(strategies.trees, st.data())
def test_damaged_values(tree, data):
    for _ in range(5):
        document = json.loads(tr.to_json(tree))
        holder, key = data.draw(st.sampled_from(list(places(document))))
        if data.draw(st.integers(0, 3)):
            holder[key] = data.draw(json_values)
        else:
            del holder[key]
        assert_refused_or_usable(json.dumps(document))


@given(strategies.trees, st.data())
def test_damaged_text(tree, data):
    text = tr.to_json(tree)
    at = data.draw(st.integers(0, len(text) - 3))
    assert_refused_or_usable(text[:at] + data.draw(st.text(max_size=2)) + text[at + 1 :])
    with pytest.raises(tr.InvalidTreeError, match=r"line \d+"):
        tr.from_json(text[:at])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text.replace('"version": 3', '"version": 4'), "version 4.*upgrade"),
        (lambda text: text.replace("18.0", '"18"'), r"nodes\[1\]"),
        (lambda text: text.replace("18.0", "NaN"), r"nodes\[1\]"),
        (lambda text: text.replace('"rows": 6', '"rows": 6, "rows": 7'), "repeated"),
        (
            lambda text: "\n".join(line for line in text.split("\n") if '"rows": 6' not in line),
            r"nodes\[5\].*lost",
        ),
        (lambda text: "[" * 200_000, "nested"),
        (lambda text: " " * (2**28 + 1), "limit"),
        (lambda text: "[]", "not a saved tree"),
    ],
)
def test_a_refusal_says_where(loans, damage, message):
    with pytest.raises(tr.InvalidTreeError, match=message):
        tr.from_json(damage(tr.to_json(loans)))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda document: document["nodes"].pop(), r"nodes\[8\].*ends before"),
        (lambda document: document["nodes"].append(document["nodes"][-1]), "already complete"),
        (lambda document: document.update(cut_off=0.2), "unknown 'cut_off'"),
        (lambda document: document["nodes"][2].update(overide="yes"), r"nodes\[2\].*'overide'"),
    ],
)
def test_a_node_too_few_or_too_many_and_a_misspelt_key_are_refused(loans, damage, message):
    damage(document := json.loads(tr.to_json(loans)))
    with pytest.raises(tr.InvalidTreeError, match=message):
        tr.from_json(json.dumps(document))
