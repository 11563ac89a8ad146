"""Rules that are written as text, against pandas."""

import datetime
import operator as op

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from support.languages import load_python

import treerules as tr

_RANDOM = np.random.default_rng(0)
NUMBERS = [-2, 0, 0.1, 0.7, 1, 18, 18.5]
MOMENTS = ["2024-02-29", "2024-03-01", "2024-03-01 12:30", "2024-03-02"]
VALUES = {
    "age": NUMBERS,
    "four bytes": NUMBERS,
    "plan": ["free", "it's", "pro", "a`b"],
    "grade": ["low", "mid", "high"],
    "smoker": [True, False],
    "joined": MOMENTS,
    "seen": MOMENTS,
}
X = pd.DataFrame(
    {name: _RANDOM.choice(np.array([*each, None], object), 400) for name, each in VALUES.items()}
).astype({"age": float, "four bytes": "float32"})
X["grade"] = pd.Categorical(X["grade"], VALUES["grade"], ordered=True)
X["seen"] = pd.to_datetime(X["seen"], format="ISO8601")
X["joined"] = pd.to_datetime(X["joined"], format="ISO8601").dt.normalize()
Y = pd.Series(_RANDOM.choice(["accept", "refer", "reject"], 400))
SIGNS = {"<": op.lt, "<=": op.le, ">": op.gt, ">=": op.ge, "==": op.eq, "!=": op.ne}
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}


@st.composite
def parts(draw):
    """A test of one column, and the rows that pandas finds for it."""
    name = draw(st.sampled_from(list(VALUES)))
    column, value = f"`{name}`" if " " in name else name, st.sampled_from(VALUES[name])
    has_order = name not in ("plan", "smoker")
    form = draw(st.sampled_from(["blank", "in", "sign", "mirrored", *["chain"] * has_order]))
    if form == "blank":
        is_blank = draw(st.booleans())
        return f"{column} is {'' if is_blank else 'not '}None", X[name].isna() == is_blank
    sign = draw(st.sampled_from(list(MIRRORED) if has_order else ["==", "!="]))
    text, meets = f"{column} {sign} {(own := draw(value))!r}", SIGNS[sign](X[name], own)
    if form == "mirrored":
        text = f"{own!r} {MIRRORED[sign]} {column}"
    elif form == "chain":
        text, meets = f"{(low := draw(value))!r} <= {text}", meets & (X[name] >= low)
    elif form == "in":
        listed, is_in = draw(st.lists(value, min_size=1, max_size=3)), draw(st.booleans())
        text = f"{column} {'in' if is_in else 'not in'} {listed}"
        meets = np.any([X[name] == each for each in listed], axis=0) == is_in
    meets = meets & X[name].notna()
    if draw(st.booleans()):
        sides = draw(st.permutations([text, f"{column} is None"]))
        return f"({' or '.join(sides)})", meets | X[name].isna()
    return text, meets


conditions = st.lists(parts(), min_size=1, max_size=3).map(
    lambda drawn: (" and ".join(text for text, _ in drawn), np.all([m for _, m in drawn], axis=0))
)


@given(st.lists(st.tuples(conditions, st.sampled_from(["refer", "reject"])), max_size=4))
def test_a_policy_answers_as_pandas_does_in_the_tree_and_in_its_code(drawn):
    by_text = {text: (meets, label) for (text, meets), label in drawn}
    policy = {text: label for text, (_, label) in by_text.items()}
    tree = tr.write_rules(policy, X, Y, otherwise="accept")
    expected = np.full(len(X), "accept", object)
    for meets, label in reversed(by_text.values()):
        expected[meets] = label
    assert tr.predict(tree, X).tolist() == expected.tolist()
    counts = np.bincount(tr.apply(tree, X) - 1, minlength=tree.n_leaves)
    assert [rule.rows for rule in tr.rules(tree)] == counts.tolist()
    assert tr.from_json(tr.to_json(tree)) == tree
    for checks in (True, False):
        function = load_python(tr.to_python(tree, checks=checks))
        assert list(map(function, X.to_dict("records"))) == expected.tolist()


def test_a_policy_reads_as_it_was_written():
    policy = {
        "0 <= age < 18": "refer",
        "age == 1\n  and plan != 'PRO'": "reject",
        "age in (0, 18)": None,
    }
    tree = tr.write_rules(policy, X, Y, otherwise="accept")
    assert [row["when"] for row in tr.report(tree).to_dicts()] == [
        *["0 <= age < 18", "age = 1 and plan is not pro", "age = 0", "age = 18", "otherwise"]
    ]
    assert tree.schema == tr.build(X, Y).schema
    assert tree.cross_validated is None


def test_fixed_labels_never_move_and_none_is_learned():
    table, y = {"x": [0] * 10 + [1] * 10 + [2] * 10}, ["no"] * 19 + ["yes"] * 11
    tree = tr.write_rules({"x == 0": "yes", "x == 1": None}, table, y, otherwise="no")
    swapped = ["yes" if each == "no" else "no" for each in y]
    for edited, labels in [
        (tree, "yes no no"),
        (tr.refit(tree, table, swapped), "yes yes no"),
        (tr.with_cutoff(tree, 0.05), "yes yes no"),
        (tr.prune(tree, table, y), "yes no no"),
        (tr.prune_cost_complexity(tree, 1), "yes no no"),
        (tr.simplify(tree), "yes no no"),
    ]:
        assert [rule.prediction for rule in tr.rules(edited)] == labels.split()


def test_a_tariff_of_fixed_and_learned_prices():
    table, y = {"age": [18, 20, 40, 50]}, [9.5, 8.5, 3.0, 4.0]
    policy = {"age < 25": 10, "age > 99": None}
    tree = tr.write_rules(policy, table, y, otherwise=None, sample_weight=[1, 1, 3, 1])
    assert tr.predict(tree, {"age": [19, 100, 30]}).tolist() == pytest.approx([10, 31 / 6, 3.25])


def test_a_time_zone_is_needed_where_the_column_has_one():
    noon = datetime.datetime(2024, 3, 1, 12, tzinfo=datetime.UTC)
    table = {"at": [noon, noon + datetime.timedelta(hours=1)]}
    tree = tr.write_rules({"at <= '2024-03-01 14:00+02:00'": "a"}, table, ["a", "b"], otherwise="b")
    assert tr.predict(tree, table).tolist() == ["a", "b"]
    with pytest.raises(tr.OptionError, match="09:00Z"):
        tr.write_rules({"at <= '2024-03-01'": "a"}, table, ["a", "b"], otherwise="b")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("aeg < 18", "lacks as a column. The nearest is 'age'"),
        ("plan == 'fre'", "lacks. The nearest is 'free'"),
        ("grade == 7", "lacks. It has 'low', 'mid', 'high'"),
        ("plan == pro", "quoted text"),
        ("plan < 'pro'", "ordered="),
        ("age < '18'", "holds numbers"),
        ("joined < 2024", "2024-03-01"),
        ("age < 18 or plan == 'pro'", "only admit blanks"),
        ("age < 18 or plan is None", "only admit blanks"),
        ("age < 1 or age > 5 or age is None", "only admit blanks"),
        ("age is not None or age is None", "only admit blanks"),
        ("age is 18", "only for None"),
        ("age == None", "age is None"),
        ("age in 18", "list of values"),
        ("age + 1 < 18", "no plain column"),
        ("not age < 18", "not a comparison"),
        ("smoker", "smoker == True"),
        ("age = 18", "cannot be read"),
        ("", "cannot be read"),
        ("age < 18 # and plan == 'pro'", "stray #"),
        ("`four bytes < 1", "stray `"),
        ("age < 1e999", "finite"),
        pytest.param("age < 1 and " * 5000 + "age < 1", "characters long", id="long"),
        pytest.param("age < 1 and " * 300 + "age < 1", "over 200 tests", id="many tests"),
        pytest.param("(" * 5000 + "age < 1" + ")" * 5000, "cannot be read", id="deep"),
        pytest.param("age < " + "-" * 15000 + "1", "cannot be read|not a number", id="signs"),
        pytest.param("age != 1 and " * 50 + "age < 1", "1,000 rules", id="many ways"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(tr.OptionError, match=message):
        tr.write_rules({text: "refer"}, X, Y, otherwise="accept")


def test_text_is_never_run(tmp_path):
    with pytest.raises(tr.OptionError, match="not a number"):
        text = f"age < open({str(tmp_path / 'ran')!r}, 'w').write('x')"
        tr.write_rules({text: "refer"}, X, Y, otherwise="accept")
    assert not list(tmp_path.iterdir())


def test_labels_and_the_size_of_a_policy_are_checked():
    with pytest.raises(tr.OptionError, match="The nearest is 'refer'"):
        tr.write_rules({"age < 1": "refre"}, X, Y, otherwise="accept")
    with pytest.raises(tr.OptionError, match="over 1,000 rules"):
        tr.write_rules({f"age < {n}": "refer" for n in range(1001)}, X, Y, otherwise=None)
    with pytest.raises(tr.WrongTypeError, match="must be a dict"):
        tr.write_rules(["age < 1"], X, Y, otherwise=None)


@pytest.mark.parametrize(("label", "y"), [("a", list("aab")), (None, [0.5, 1, 2])])
def test_a_set_keeps_the_side_that_its_author_gave(label, y):
    table = {"state": ["CA", "NY", "TX"], "plan": ["free", "free", "pro"], "dose_\xb5g": [1, 2, 3]}
    text = "state in ('CA', 'NY') and plan != 'pro' and (dose_\xb5g < 9 or dose_\xb5g is None)"
    tree = tr.write_rules({text: label}, table, y, otherwise=None)
    explained = tr.explain(tree, ["CA", "free", 1])
    for shown in (
        tr.to_text(tree),
        str(tr.report(tree)),
        tr.to_graphviz(tree).source,
        str(explained),
    ):
        assert "CA, NY" in shown and "plan is not pro" in shown and "or missing" in shown


def test_a_rule_that_no_row_can_meet_keeps_its_number():
    policy = {"grade < 'low'": "reject", "age < 18": "refer"}
    tree = tr.write_rules(policy, X, Y, otherwise="accept")
    assert [rule.prediction for rule in tr.rules(tree)] == ["reject", "refer", "accept"]
    assert tr.apply(tree, X).tolist() == np.where(X["age"] < 18, 2, 3).tolist()


def test_an_identifier_is_left_out_unless_it_is_named_a_category():
    table = X.assign(customer_id=range(400))
    with pytest.raises(tr.OptionError, match=r"identifier\. To keep it"):
        tr.write_rules({"customer_id == 7": "refer"}, table, Y, otherwise=None)
    kept = tr.write_rules(
        {"customer_id == 7": "refer"}, table, Y, otherwise=None, categorical=["customer_id"]
    )
    assert tr.rules(kept)[0].rows == 1


def test_a_rule_that_no_row_can_meet_asks_only_about_its_own_column():
    table = pd.concat([pd.Series(range(400), name="customer_id"), X], axis=1)
    tree = tr.write_rules({"grade < 'low'": "reject"}, table, Y, otherwise="accept")
    assert set(tr.predict(tree, X[["grade"]])) == {"accept"}
