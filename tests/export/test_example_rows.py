"""The rows that test a deployment."""

import ast
import copy
import math
from collections import Counter

from hypothesis import given, settings
from support import strategies

import treerules as tr


def _with_function(namespace, function):
    exec(ast.unparse(function), namespace)  # noqa: S102
    return namespace[function.name]


def exists(time, namespace):
    """There is no 30th of February, and no month 1.5."""
    try:
        return eval(ast.unparse(time), namespace) is not None
    except TypeError, ValueError:
        return False


def mutants(source):
    """The module with each single operator, bound or listed value of its tests changed."""
    module = ast.parse(source)
    function = next(each for each in module.body if isinstance(each, ast.FunctionDef))
    exec(source, namespace := {})  # noqa: S102
    signs = [ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq]
    opposites = {
        ast.In: ast.NotIn,
        ast.NotIn: ast.In,
        ast.Is: ast.IsNot,
        ast.IsNot: ast.Is,
        ast.Eq: ast.NotEq,
        ast.NotEq: ast.Eq,
    }
    tests = [each.test for each in ast.walk(function) if isinstance(each, ast.If)]
    nodes = [node for test in tests for node in ast.walk(test)]
    times = [
        node for node in nodes if isinstance(node, ast.Call) and "date" in ast.unparse(node.func)
    ]
    for node in nodes:
        field, others = None, []
        if isinstance(node, ast.Compare):
            sign = type(node.ops[0])
            field, others = (
                "ops",
                [[each()] for each in ([opposites[sign]] if sign in opposites else signs)],
            )
        elif isinstance(node, ast.BoolOp):
            field, others = "op", [ast.And(), ast.Or()]
        elif isinstance(node, ast.Constant) and type(node.value) in (int, float):
            field, others = (
                "value",
                [
                    math.nextafter(node.value, 9),
                    math.nextafter(node.value, -9),
                    node.value + 1,
                    node.value - 1,
                ],
            )
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            field, others = "value", ["other"]
        for other in others:
            own = copy.copy(getattr(node, field))
            setattr(node, field, other)
            if all(exists(time, namespace) for time in times):
                yield _with_function(namespace, function)
            setattr(node, field, own)


def answers(function, rows):
    try:
        return list(map(function, rows))
    except TypeError, ValueError:
        return None


@settings(max_examples=settings().max_examples // 3)
@given(strategies.trees_and_rows(strategies.built_trees | strategies.made_trees(5)))
def test_example_rows_catch_every_change_that_alters_a_rule(case):
    tree, others = case
    rows = tr.example_rows(tree)
    expected, truth = [row["expected_rule"] for row in rows], tr.apply(tree, others).tolist()
    assert [tr.explain(tree, row).rule.number for row in rows] == expected
    assert [tr.predict_one(tree, row) for row in rows] == [row["expected_answer"] for row in rows]
    assert Counter([*set(expected), *rows.unreached]) == Counter(range(1, tree.n_leaves + 1))
    assert not set(truth) & set(rows.unreached)
    for mutant in mutants(tr.to_python(tree, output="rule")):
        assert answers(mutant, rows) != expected or answers(mutant, others) == truth


def test_example_rows_take_each_of_many_levels_about_once():
    levels = [f"level {at}" for at in range(2000)]
    tree = tr.build({"c": levels * 2}, [at % 10 + 0.5 for at in range(4000)])
    rows = tr.example_rows(tree)
    listed = {
        value for _, node in tr.walk(tree) if node.n_leaves > 1 for value in node.split.values
    }
    assert listed <= {row["c"] for row in rows}
    assert len(rows) < 1.05 * len(levels)
    assert tr.apply(tree, rows).tolist() == [row["expected_rule"] for row in rows]


def test_example_rows_lie_on_a_threshold_above_a_rule_that_no_row_reaches():
    leaf, is_p = tr.Leaf({"a": 1}), tr.InSet("c", ["p"], "right")
    by_x = tr.Branch(tr.Threshold("x", 5, "right"), tr.Branch(is_p, leaf, leaf), leaf)
    rows = tr.example_rows(tr.Tree(tr.Branch(is_p, leaf, by_x)))
    assert 5 in [row["x"] for row in rows if row["c"] != "p"]
