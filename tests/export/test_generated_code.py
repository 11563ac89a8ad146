"""Generated code as its reviewer and its caller meet it."""

import inspect
import json
import sqlite3
import sys
from contextlib import closing
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from support import large_trees, strategies
from support.jobs import Job, program, run_program
from support.languages import load_python

import treerules as tr


def test_python_passes_ruff_and_mypy(tmp_path, penguins):
    X, y = penguins
    trees = [
        tr.build(X, y),
        tr.build(X, y == "Adelie"),
        tr.build(X, X["sex"] == "male"),
        large_trees.chain(400),
        tr.Tree(
            large_trees.chain(1).root,
            tr.Schema([tr.Feature("x", takes_booleans=True)], ["a", "end"]),
        ),
    ]

    @settings(phases=[Phase.generate], max_examples=settings().max_examples // 2)
    @given(strategies.trees)
    def collect(tree):
        # mypy rightly objects to a hand-made tree that asks the same Boolean question twice.
        asked = [
            c for _, n in tr.walk(tree) if isinstance(n, tr.Branch) for c in n.split.side(True)
        ]
        if sum(tree.schema.feature(each.feature).kind == "boolean" for each in asked) < 2:
            trees.append(tree)

    collect()
    for at, tree in enumerate(trees):
        for output in ["prediction", "rule", "probabilities"][: 3 if tree.schema.classes else 2]:
            source = tr.to_python(tree, output=output, arguments=["mapping", "keywords"][at % 2])
            (tmp_path / f"rules_{at}_{output}.py").write_text(source, "utf-8")
    for target in ("py311", "py315"):  # the oldest that the manual promises, and the newest
        flags = ["--isolated", "--output-format=concise", f"--target-version={target}"]
        run_program(sys.executable, "-m", "ruff", "check", *flags, ".", cwd=tmp_path)
    run_program(sys.executable, "-m", "mypy", "--strict", ".", cwd=tmp_path)


@given(strategies.trees_and_rows())
def test_keyword_arguments_keep_columns_apart(case):
    tree, rows = case
    function = load_python(
        tr.to_python(tree, name="decide", arguments="keywords", output="rule"), "decide"
    )
    columns = [feature.name for feature in Job(tree, rows).asked]
    names = dict(zip(inspect.signature(function).parameters, columns, strict=True))
    answers = [function(**{key: row[name] for key, name in names.items()}) for row in rows]
    assert answers == tr.apply(tree, rows).tolist()


def test_python_reads_values_as_predict_does(loans):
    function = load_python(tr.to_python(loans, output="rule"))
    for age in [np.float32(18.1), np.int8(18), Decimal("18.5"), Decimal("NaN"), pd.NA, np.nan]:
        for plan in [np.str_("free"), pd.NA, np.nan, "gold"]:
            row = {"age": age, "plan": plan, "income": 1}
            assert function(row) == tr.explain(loans, row).rule.number


UNREADABLE = [
    {"age": "25"},
    {"age": ""},
    {"age": True},
    {"age": [1]},
    {"plan": 1},
    {"plan": "NA"},
    {"plan": "\t"},
    {"plan": "ｆree"},
    {"plan": "fr\u200bee"},
    {"plan": "trial\xa0"},
]
GOOD = {"age": 25, "plan": "pro", "income": 1}


@pytest.mark.parametrize("change", UNREADABLE)
def test_python_raises_on_what_it_cannot_read(loans, change):
    with pytest.raises((TypeError, ValueError), match=r"'(age|plan)': .*(expected|misspells)"):
        load_python(tr.to_python(loans))(GOOD | change)


def test_javascript_raises_on_what_it_cannot_read(loans):
    rows = json.dumps([GOOD | change for change in [{}, *UNREADABLE]])
    attempt = "try { console.log(predict(row)) } catch { console.log('raised') }"
    script = f"for (const row of {rows}) {attempt}"
    printed = run_program(
        program("node"), "--input-type=module", input=tr.to_javascript(loans) + script
    )
    assert printed.split() == ["yes"] + ["raised"] * len(UNREADABLE)


@pytest.mark.parametrize(
    ("values", "text"),
    [
        ([9, 10], "9"),
        (["2024-01-01", "2024-03-01"], "1/2/2024"),
        (["2024-01-01 01:00", "2024-01-01 21:00"], "2024-01-01  20:00"),
        (["2024-01-01 01:00", "2024-01-01 21:00"], "2024-01-01 20:00Z"),
        (["2024-01-01 01:00Z", "2024-01-01 21:00Z"], "2024-01-01 03:00 +02:00"),
    ],
)
def test_sqlite_raises_on_text_that_it_would_misread(values, text):
    expression = tr.to_sql(tr.build({"x": values}, ["a", "b"]), dialect="sqlite")
    connection = sqlite3.connect(":memory:")
    with pytest.raises(sqlite3.OperationalError, match="wrong type in x"):
        connection.execute(f"SELECT {expression} FROM (SELECT '{text}' AS x)").fetchall()
    connection.close()


def test_c_refuses_fast_math(loans):
    with pytest.raises(RuntimeError, match="Missing values are NAN"):
        run_program(
            program("gcc"), "-ffast-math", "-fsyntax-only", "-xc", "-", input=tr.to_c(loans)
        )


def test_categories_that_no_split_lists_stay_out_of_the_code():
    tree = tr.build({"name": ["listed", "private", "secret"]}, ["a", "b", "b"])
    for source in (
        tr.to_python(tree),
        tr.to_javascript(tree),
        tr.to_c(tree),
        tr.to_java(tree),
        tr.to_excel(tree),
        tr.to_sql(tree, dialect="duckdb"),
    ):
        assert "listed" in source
        assert "secret" not in source


@pytest.mark.parametrize(
    ("column", "label", "export", "cause"),
    [
        ("x", "a\0", tr.to_c, "NUL"),
        ("x", "a\0", lambda tree: tr.to_sql(tree, dialect="duckdb"), "NUL"),
        ("x" * 64, "a", lambda tree: tr.to_sql(tree, dialect="postgres"), "63 bytes"),
        ("OTHER", "a", lambda tree: tr.to_sql(tree, dialect="sqlite"), "only by case"),
        ("${x}", "a", lambda tree: tr.to_sql(tree, dialect="spark"), "Rename"),
    ],
)
def test_what_a_language_cannot_hold_is_refused(column, label, export, cause):
    with pytest.raises(tr.ExportError, match=cause):
        export(tr.build({column: [1, 2], "other": [0, 0]}, [label, "b"]))


@pytest.mark.parametrize(
    "export", [tr.to_python, tr.to_javascript, tr.to_typescript, tr.to_java, tr.to_c]
)
@pytest.mark.parametrize("name", ["", "2x", "a b", "if", "row"])
def test_bad_function_names(loans, export, name):
    with pytest.raises(tr.OptionError, match="name"):
        export(loans, name=name)


def test_a_size_that_an_engine_cannot_take_is_refused():
    with pytest.raises(tr.ExportError, match="20,000 or fewer"):
        tr.to_sql(large_trees.balanced(20_001), dialect="spark")


@pytest.mark.parametrize("fraction", [".5", ".50", ".500", ".500000"])
def test_sqlite_puts_a_time_at_the_cut_on_one_side_however_it_is_padded(fraction):
    cut = tr.Threshold("at", "2020-03-01T10:00:00.499999")
    tree = tr.Tree(tr.Branch(cut, tr.Leaf({"before": 1}), tr.Leaf({"from": 1})))
    query = f"SELECT {tr.to_sql(tree, dialect='sqlite')} FROM (SELECT ? AS at)"
    with closing(sqlite3.connect(":memory:")) as database:
        assert database.execute(query, [f"2020-03-01 10:00:00{fraction}"]).fetchone() == ("from",)
