"""The collations, settings and limits of each engine."""

import pytest
from support import large_trees
from support.engines import ENGINES
from support.jobs import Job, program, run_program
from support.languages import c

import treerules as tr

GENES = ["Aa", "AA", "aa", "áa", "aa "]
PLANS = ["free", "frée", "O'Brien\\", "pro"]
# For each engine: what to run first, and a text column that compares loosely.
LOOSE = {
    "sqlite": ([], "TEXT COLLATE NOCASE"),
    "duckdb": ([], "TEXT COLLATE NOCASE.NOACCENT"),
    "postgres": (
        [
            (
                "CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level1', "
                "deterministic = false)"
            )
        ],
        "TEXT COLLATE loose",
    ),
    "mariadb": (["SET sql_mode = 'NO_BACKSLASH_ESCAPES'"], "VARCHAR(20) CHARACTER SET latin1"),
    "mysql": (["SET sql_mode = 'NO_BACKSLASH_ESCAPES'"], "VARCHAR(20)"),
}


def by_value(values):
    return tr.build({"c": values}, range(len(values)), task="classification", categorical=["c"])


@pytest.mark.parametrize("name", LOOSE)
def test_loose_collations_change_no_answer(name, tmp_path):
    with ENGINES[name](tmp_path) as run:
        list(map(run.execute, LOOSE[name][0]))
        for at, values in enumerate((GENES, PLANS)):
            rows = ", ".join(
                "({}, '{}')".format(n, value.replace("'", "''")) for n, value in enumerate(values)
            )
            run.execute(f"CREATE TABLE t{at} (n INTEGER, c {LOOSE[name][1]})")
            run.execute(f"INSERT INTO t{at} VALUES {rows}")
            answers = run.execute(
                f"SELECT {tr.to_sql(by_value(values), dialect=run.dialect)} FROM t{at} ORDER BY n"
            )
            assert answers == [(n,) for n in range(len(values))]
        if name in ("postgres", "duckdb"):
            run.execute("CREATE TYPE plan AS ENUM ('pro')")
            assert run.execute(
                f"SELECT {tr.to_sql(by_value(PLANS), dialect=name)} FROM (SELECT 'pro'::plan AS "
                "c) t"
            ) == [(3,)]
        if name == "sqlite":
            flag = tr.to_sql(tr.build({"c": [True, False]}, [True, False]), dialect=name)
            assert run.execute(
                f"SELECT {flag} FROM (SELECT 1 AS c, 0 AS `true`, 1 AS `false`)"
            ) == [(1,)]


def test_spark_with_escaped_literals_and_a_collation(tmp_path):
    with ENGINES["spark"](tmp_path) as run:
        run.execute("SET spark.sql.parser.escapedStringLiterals = true")
        assert run([Job(by_value(PLANS), [{"c": each} for each in PLANS])]) == [[0, 1, 2, 3]]
        rows = " UNION ALL ".join(
            f"SELECT {n} AS n, '{value}' COLLATE UNICODE_CI_AI AS c"
            for n, value in enumerate(GENES)
        )
        assert run.execute(
            f"SELECT {tr.to_sql(by_value(GENES), dialect='spark')} FROM ({rows}) ORDER BY n"
        ) == [(n,) for n in range(5)]


def test_most_sql_reads_as_it_would_be_typed():
    assert 'WHEN "pclass" <= 2 THEN' in tr.to_sql(
        tr.build({"pclass": [2, 3]}, ["a", "b"]), dialect="postgres"
    )


@pytest.mark.parametrize(
    ("export", "cause"),
    [
        (lambda: tr.to_sql(large_trees.chain(1), dialect="snowflake"), "not supported.*not safe"),
        (
            lambda: tr.to_sql(tr.build({"user": [1, 2]}, ["a", "b"]), dialect="duckdb"),
            "something else",
        ),
        (
            lambda: tr.to_sql(tr.build({"oid": [1, 2]}, ["a", "b"]), dialect="sqlite"),
            "something else",
        ),
        (lambda: tr.to_sql(large_trees.balanced(3000), dialect="postgres"), "jit = off"),
        (lambda: tr.to_c(large_trees.chain(1), name="free"), "name"),
        (lambda: tr.to_excel(large_trees.chain(70), cells={"x": "A2"}), "levels"),
        (lambda: tr.to_excel(large_trees.balanced(900)), "characters"),
        (lambda: tr.to_java(large_trees.balanced(10_001)), "10,000"),
        (lambda: tr.to_expression(large_trees.chain(101)), "depth"),
    ],
)
def test_what_a_target_cannot_take_is_refused(export, cause):
    with pytest.raises(tr.TreeRulesError, match=cause):
        export()


def test_java_at_its_limit(tmp_path):
    tree, rows = large_trees.balanced(10_000), [{"x": float(x)} for x in range(0, 10_000, 97)]
    with ENGINES["java"](tmp_path) as run:
        assert run([Job(tree, rows)]) == [tr.predict(tree, rows).tolist()]


def test_excel_shows_an_error_for_a_wrong_type(tmp_path):
    with ENGINES["excel"](tmp_path) as run:
        assert run([Job(tr.build({"x": [1, 2]}, ["a", "b"]), [{"x": "1"}, {"x": 1.0}])]) == [
            ["#N/A", "a"]
        ]


def test_c_with_extra_precision_and_memcpy_as_a_macro(tmp_path):
    tree = tr.Tree(tr.Branch(tr.Threshold("x", 0.1, "left"), tr.Leaf({"a": 1}), tr.Leaf({"b": 1})))
    source = tr.to_c(tree, output="probabilities").replace(
        "#if defined", "#define memcpy(a, b, n) memmove(a, b, n)\n#if defined"
    )
    run_program(program("gcc"), "-fsyntax-only", "-xc", "-", input=source)
    has_x87 = run_program("gcc", "-dumpmachine").startswith("x86")
    with c(tmp_path, ["-mfpmath=387"] if has_x87 else []) as run:
        assert run([Job(tree, [{"x": 0.1}])]) == [["a"]]


def test_javascript_takes_an_instance_with_getters():
    source = tr.to_javascript(tr.build({"x": [1, 2]}, ["a", "b"]))
    call = "console.log(predict(new (class { get x() { return 2 } })()))"
    assert run_program(program("node"), "--input-type=module", input=source + call) == "b\n"
