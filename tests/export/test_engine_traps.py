"""Settings, clients and column types under which an export must still agree."""

import os

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support.engines import ENGINES
from support.jobs import Job, program, run_program

import treerules as tr

CITIES = ["zürich", "名前", "bern"]


def by_value(values, **options):
    labels = [f"v{at}" for at in range(len(values))]
    return tr.build({"c": values}, labels, **options), labels


@pytest.mark.parametrize("name", ["mysql", "mariadb"])
def test_mysql_from_a_client_in_the_c_locale(name, tmp_path):
    tree, labels = by_value(CITIES)
    with ENGINES[name](tmp_path) as run:
        run([Job(tree, [{"c": each} for each in CITIES])])
        query = f"SELECT {tr.to_sql(tree, dialect='mysql')} FROM probes.probe ORDER BY position_"
        client = [program("mariadb"), "--no-defaults", "-N", "-uroot", f"--socket={run.socket}"]
        printed = run_program(*client, input=query, encoding="utf-8", env={"LANG": "C"})
        assert printed.split() == labels


@pytest.mark.parametrize("mode", ["EMPTY_STRING_IS_NULL", "ORACLE"])
def test_mariadb_where_empty_text_is_null(mode, tmp_path):
    values = ["a", "b", "c", "", " ", None, "new"]
    trees = [tr.build({"c": values[:4]}, list(y)) for y in ("pqqp", "pqqq", "pqrs", "pppq")]
    trees.append(tr.build({"c": values[:4]}, list("pqqp"), categorical=["c"]))
    with ENGINES["mariadb"](tmp_path) as run:
        run([Job(trees[0], [{"c": each} for each in values])])
        run.execute(f"SET sql_mode = '{mode}'")
        for tree in trees:
            query = f"SELECT {tr.to_sql(tree, dialect='mysql')} FROM probe ORDER BY position_"
            assert [each for (each,) in run.execute(query)] == list(tr.predict(tree, {"c": values}))


def test_postgres_keeps_the_padding_that_an_imported_tree_saw(tmp_path):
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder
    from sklearn.tree import DecisionTreeClassifier

    with ENGINES["postgres"](tmp_path) as run:
        run.execute("CREATE TABLE t (n serial, c char(5))")
        run.execute("INSERT INTO t (c) VALUES ('ab'), ('cde'), ('fghij'), (NULL)")
        X = pd.DataFrame(run.execute("SELECT c FROM t ORDER BY n"), columns=["c"]).fillna(np.nan)
        model = make_pipeline(OneHotEncoder(), DecisionTreeClassifier()).fit(X, list("wxyz"))
        query = f"SELECT {tr.to_sql(tr.from_sklearn(model), dialect='postgres')} FROM t ORDER BY n"
        assert [each for (each,) in run.execute(query)] == list("wxyz")


def test_sqlite_before_3_32():
    shell = os.environ.get("OLD_SQLITE") or pytest.skip("OLD_SQLITE does not name an old sqlite3")
    case = tr.to_sql(tr.build({"age": [1, 2]}, ["a", "b"]), dialect="sqlite")
    query = f"CREATE TABLE t (age); INSERT INTO t VALUES (1), (VALUE); SELECT {case} FROM t;"
    assert run_program(shell, input=query.replace("(VALUE)", "(2)")).split() == ["a", "b"]
    with pytest.raises(RuntimeError, match="wrong type in age: text"):
        run_program(shell, input=query.replace("(VALUE)", "('2')"))


@pytest.mark.parametrize("name", ["Petal.Length", "a/b", "mass (g)", "_PARTITIONx", "€", "x" * 301])
def test_a_name_that_bigquery_forbids_is_refused(name):
    with pytest.raises(tr.ExportError, match="column name.*rename"):
        tr.to_sql(tr.build({name: [1, 2]}, ["a", "b"]), dialect="bigquery")


@pytest.mark.parametrize("name", ["R&D 5%", "आयु", "名" * 300, "a–b"])
def test_a_flexible_name_goes_to_bigquery(name):
    assert f"`{name}` <= 1" in tr.to_sql(tr.build({name: [1, 2]}, ["a", "b"]), dialect="bigquery")


def test_a_query_too_long_for_bigquery_is_refused():
    tree = tr.build(
        {"x": range(3500)},
        np.random.default_rng(0).integers(0, 94, 3500).astype(str),
        task="classification",
    )
    assert len(tr.to_sql(tree, dialect="bigquery")) < 1024 * 1024
    with pytest.raises(tr.ExportError, match="bytes.*limit"):
        tr.to_sql(tree, dialect="bigquery", output="probabilities")


@pytest.mark.parametrize("name", ["*", "^a.*$"])
def test_a_name_that_a_frame_reads_as_a_pattern_is_refused(name):
    with pytest.raises(tr.ExportError, match="pattern.*rename"):
        tr.to_expression(tr.build({name: [1, 2]}, ["a", "b"]))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("values", [["a", "NaN"], [True, False], ["2024-01-01", "2025-01-01"]])
def test_a_column_of_nan_is_blank_in_an_expression(frame, values):
    tree = tr.rename(by_value([*values, None])[0], {"c": "c.d"})
    for column, answers in (([np.nan] * 2, ["v2"] * 2), (values, ["v0", "v1"])):
        table = nw.from_native(
            frame({"c.d": column, **dict.fromkeys(["c_d", "c.d2", "ac.d"], [np.nan] * 2)})
        )
        assert table.select(tr.to_expression(tree))["prediction"].to_list() == answers


def test_an_expression_beside_a_numbered_column_and_on_objects():
    for values in (["a", "b", None], [True, False, pd.NA]):
        tree, labels = by_value(values)
        table = nw.from_native(pd.DataFrame({"c": values, 0: 1.5}))
        assert table.select(tr.to_expression(tree))["prediction"].to_list() == labels


def opened_in_a_spreadsheet(tree, texts, folder, filter_options):
    """The formula's answers in a CSV file, which the spreadsheet reads in its own way."""
    formulas = [tr.to_excel(tree, cells={"c": f"A{row + 1}"}) for row in range(len(texts))]
    pd.DataFrame({"c": texts, "answer": formulas}).to_csv(
        folder / "t.csv", header=False, index=False
    )
    run_program(
        program("soffice"),
        f"-env:UserInstallation={(folder / 'profile').as_uri()}",
        *["--headless", f"--infilter=CSV:44,34,76,1,,1033,{filter_options}"],
        *["--convert-to", "csv", "--outdir", folder / "out", folder / "t.csv"],
    )
    return pd.read_csv(folder / "out" / "t.csv", header=None, keep_default_na=False)[1].tolist()


@pytest.mark.parametrize("reads_like_excel", ["false", "true"])
@pytest.mark.parametrize("exact", [[], ["Aa", "AA"]])
def test_excel_on_text_that_a_csv_file_turns_into_values(reads_like_excel, exact, tmp_path):
    texts = ["0", "1", "2", "3+", "007", "2.50", "10%", "TRUE", "false", "1/2/2024", *exact, None]
    tree, _ = by_value(texts, categorical=["c"])
    texts += ["9", "new"]
    answers = opened_in_a_spreadsheet(tree, texts, tmp_path, f"false,{reads_like_excel}")
    assert answers == tr.predict(tree, {"c": texts}).tolist()


def test_excel_where_a_trailing_sign_makes_a_number(tmp_path):
    texts = ["0", "1", "2", "3+"]
    tree = tr.build({"c": texts}, list("aaab"))
    assert opened_in_a_spreadsheet(tree, texts, tmp_path, "false,true") == list("aaab")


@pytest.mark.parametrize("pair", [("01", "1"), ("50%", "0.5"), ("1,000", "1e3")])
def test_excel_does_not_guess_which_text_a_number_was(pair, tmp_path):
    tree = tr.build({"c": [*pair, "x"]}, list("abb"), categorical=["c"])
    answers = opened_in_a_spreadsheet(tree, [*pair, "x"], tmp_path, "false,true")
    assert answers == ["#N/A", "#N/A", "b"]


def test_javascript_refuses_local_midnight_for_a_date():
    source = tr.to_javascript(by_value(["2024-02-29", "2024-03-01"])[0])

    def answer(date):
        call = f"console.log(predict({{ c: {date} }}))"
        zone = os.environ | {"TZ": "Europe/Berlin"}
        return run_program(program("node"), "--input-type=module", input=source + call, env=zone)

    assert answer('new Date("2024-03-01")') == "v1\n"
    with pytest.raises(RuntimeError, match="c must be .* midnight in UTC"):
        answer("new Date(2024, 2, 1)")


def test_java_reads_the_types_of_jdbc(tmp_path):
    cases = {
        "Days": ("2024-02-29", "2024-03-01", 'java.sql.Date.valueOf("{}")'),
        "Clocks": (
            "2024-03-01 11:59:59",
            "2024-03-01 12:00:00",
            'java.sql.Timestamp.valueOf("{}")',
        ),
        "Instants": (
            "2024-03-01T11:59:59Z",
            "2024-03-01T12:00:00Z",
            'java.sql.Timestamp.from(java.time.Instant.parse("{}"))',
        ),
    }
    calls = ""
    for name, (*texts, made) in cases.items():
        (tmp_path / f"{name}.java").write_text(tr.to_java(by_value(texts)[0], class_name=name))
        for text in texts:
            calls += (
                f'System.out.println({name}.predict(java.util.Map.of("c", {made.format(text)})));'
            )
    (tmp_path / "Main.java").write_text(
        f"class Main {{ public static void main(String[] a) {{ {calls} }} }}"
    )
    run_program(program("javac"), "Main.java", cwd=tmp_path)
    printed = run_program(program("java"), "-Duser.timezone=Europe/Berlin", "Main", cwd=tmp_path)
    assert printed.split() == ["v0", "v1"] * 3
