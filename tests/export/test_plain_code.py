"""Code as its reader meets it: short, in the rules' order, and with no test that cannot matter."""

import ast
import copy
import datetime
import re

import pytest
from hypothesis import given
from support import strategies
from support.jobs import Job
from support.languages import javascript, load_python

import treerules as tr

TEXTS = [tr.to_python, tr.to_javascript, tr.to_typescript, tr.to_java, tr.to_c]
TEXTS.append(lambda tree: tr.to_sql(tree, dialect="duckdb"))


def test_four_rules_fit_a_slide(penguins):
    tree = tr.fit_rules(*penguins, max_rules=4)
    source = tr.to_python(tree, checks=False)
    assert tree.n_leaves == 4 and source.count("def ") == 1
    assert len([line for line in source.splitlines() if line]) <= 16
    for export in (tr.to_javascript, tr.to_typescript):
        assert export(tree, checks=False).count("function ") == 1


def test_keywords_without_checks():
    table = {"day": ["2024-01-01", "2024-06-01", "2024-06-01"], "a plan": ["Pro", "Pro", "Été"]}
    tree = tr.build(table, ["a", "b", "c"])
    function = load_python(tr.to_python(tree, arguments="keywords", checks=False))
    typed = [("2024-01-02", " PRO"), ("2024-07-01", "pro "), ("2024-07-01", " ÉTé")]
    assert [function(day=day, a_plan=plan) for day, plan in typed] == ["a", "b", "c"]


def test_categories_that_only_a_language_would_merge_stay_apart():
    for levels in (["É", "é", "x"], ["a", "\ta", "x"]):
        tree = tr.build({"c": levels}, ["p", "q", "r"], categorical=["c"])
        function = load_python(tr.to_python(tree, checks=False))
        assert [function({"c": each}) for each in levels] == ["p", "q", "r"]


def simple_tests(module):
    """Each comparison, or test for NaN, in an `if`."""
    tests = [node.test for node in ast.walk(module) if isinstance(node, ast.If)]
    parts = [part for test in tests for part in getattr(test, "values", [test])]
    return [each for part in parts for each in getattr(part, "values", [part])]


@given(strategies.training_sets())
def test_every_test_in_a_trees_code_comes_out_both_ways(training):
    tree = training.build()
    module, seen = ast.parse(tr.to_python(tree, checks=False, output="rule")), set()
    tests = simple_tests(module)
    for number, test in enumerate(tests):
        call = ast.Call(ast.Name("note", ast.Load()), [ast.Constant(number), copy.copy(test)], [])
        test.__class__, test.__dict__ = ast.Call, call.__dict__
    names = {"note": lambda number, outcome: seen.add((number, outcome)) or outcome}
    exec(ast.unparse(module), names)  # noqa: S102
    for row in tr.example_rows(tree):
        assert names["predict"](row) == row["expected_rule"]
    assert len(seen) == 2 * len(tests)


def conditions_in_code(policy):
    table = {"age": [1, 30, None], "debt": [1, 2, 3], "plan": ["a", "b", "c"]}
    tree = tr.write_rules(dict.fromkeys(policy, "x"), table, list("xxy"), otherwise="y")
    return re.findall(r"^ +(?:el)?if (.*):$", tr.to_python(tree, checks=False), re.MULTILINE)


@pytest.mark.parametrize(
    ("policy", "last"),
    [
        (["age < 18 or age is None", "age > 65 or age is None"], "age > 65"),
        (["age < 18", "18 <= age < 25"], "age < 25"),
        (["age > 25", "18 <= age <= 25"], "age >= 18"),
        (["age < 18", "age < 9 or age is None"], "math.isnan(age)"),
        (["age < 18", "age < 9 and debt > 1"], "age < 18"),
        (["age < 18 or age is None", "age >= 18 and debt > 1"], "debt > 1"),
        (["plan == 'a'", "plan in ('a', 'b')"], 'plan == "b"'),
        (["plan == 'a'", "plan != 'a'"], 'plan != ""'),
        (
            ["debt > 1 and age is None", "debt > 2 and (age < 9 or age is None)"],
            "debt > 2 and age < 9",
        ),
        (["age == 30"], "age == 30"),
    ],
)
def test_what_earlier_rules_have_settled_is_not_asked_again(policy, last):
    assert conditions_in_code(policy)[-1] == last


@pytest.mark.parametrize("export", TEXTS)
def test_rules_keep_their_order(export, penguins):
    tree = tr.build(*penguins)
    numbers = list(map(int, re.findall(r"rule (\d+):", export(tree))))
    assert numbers == list(range(1, tree.n_leaves + 1))


@pytest.mark.parametrize("export", [*TEXTS, tr.to_text, tr.to_graphviz, tr.report, tr.rules])
def test_every_output_says_what_its_figures_are_of_and_if_it_flags_nothing(export):
    X, y = {"x": [0] * 300 + [1] * 100}, ["good"] * 370 + ["bad"] * 30
    text = str(export(tr.fit(X, y))).replace('"', "")
    assert re.search(
        r"Cross-validated: 9[23]% right, AUC 0.91. The rules' own figures are of", text
    )
    assert "Every rule predicts good. To flag cases, set a cut-off" in text
    assert ("exact=True" in text) == (export in (tr.to_text, tr.rules))
    text = str(export(tr.with_cutoff(tr.build(X, y), 0.2)))
    assert "training rows" in text and "Every rule" not in text and "Cross-" not in text


def test_pictures_and_pages_hold_no_hints_for_programmers():
    X, y = {"x": [0] * 300 + [1] * 100}, ["good"] * 370 + ["bad"] * 30
    tree = tr.build(X, y)
    for text in (
        tr.to_graphviz(tree).source,
        tr.report(tree).to_html(),
        tr.rules(tree)._repr_html_(),
    ):
        assert not re.search(r"exact=|with_cutoff|fit_rules|\[[LR]+\]|path [LR]", text)


def test_javascript_without_checks_tells_microseconds_apart(tmp_path):
    noon = datetime.datetime.fromisoformat("2024-03-01 12:00")
    rows = [{"at": noon + datetime.timedelta(microseconds=n)} for n in (100, 249, 250, 900)]
    labels = ["a", "a", "b", "b"]
    tree = tr.write_rules({"at < '2024-03-01 12:00:00.000250'": "a"}, rows, labels, otherwise="b")
    with javascript(tmp_path, checks=False) as run:
        assert run([Job(tree, rows)]) == [labels]
