"""A table that is written and read back gets the same answers, or a refusal with the cause."""

import datetime
import io
from typing import NamedTuple

import duckdb
import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings, strategies as st
from support.engines import ENGINES

import treerules as tr

days = st.dates(datetime.date(1950, 1, 1), datetime.date(2050, 1, 1))
moments = st.builds(datetime.datetime.combine, days, st.times())
tenths = st.integers(-50, 50).map(lambda n: n / 10)
words = st.sampled_from(["free", "Pro", "zürich", "it's", "a, b", 'say "hi"', "名前", "3+", "x "])
GRADES = ["low", "mid", "high"]


def bins(edges, **options):
    return lambda values: pd.cut(pd.Series(values, dtype=float), edges, **options)


def typed(dtype):
    return lambda values: pd.Series(values, dtype=dtype)


def instants(values):
    return pd.Series(values, dtype="M8[us]").dt.tz_localize("UTC").dt.tz_convert("Asia/Kolkata")


# For each type of column: its values, how pandas holds them, and the options that declare it.
COLUMNS = {
    "float": (tenths, typed(float), {}),
    "float32": (tenths, typed("float32"), {}),
    "integer": (st.integers(-5, 2**40), typed("Int64"), {}),
    "boolean": (st.booleans(), typed("boolean"), {}),
    "text": (words, typed(object), {}),
    "ordered": (st.sampled_from(GRADES), typed(pd.CategoricalDtype(GRADES, True)), {}),
    "codes": (st.integers(0, 5), typed("Int64"), {"categorical": ["x"]}),
    "fractional codes": (tenths, typed(float), {"categorical": ["x"]}),
    "float32 codes": (tenths, typed("float32"), {"categorical": ["x"]}),
    "whole bins": (tenths, bins([-6, -2, 0, 6]), {}),
    "open bins": (tenths, bins([-np.inf, -2, 0.5, np.inf], right=False), {}),
    "closed bins": (tenths, bins([-5, 0, 5], include_lowest=True), {}),
    "date": (days, typed(object), {}),
    "date as text": (days.map(str), typed(object), {}),
    "timestamp": (moments, typed("M8[us]"), {}),
    "timestamp as text": (moments.map(datetime.datetime.isoformat), typed(object), {}),
    "instant": (moments, instants, {}),
}


class Stored(NamedTuple):
    table: object  # as it is read back
    exported: object  # gives a tree's rule numbers by the engine's own export


def in_frame(table):
    def exported(tree):
        rule = tr.to_expression(tree, output="rule")
        return nw.from_native(table).with_columns(rule=rule)["rule"].to_list()

    return Stored(table, exported)


def in_database(table, execute, dialect):
    def exported(tree):
        rule = tr.to_sql(tree, dialect=dialect, output="rule")
        return [each for (each,) in execute(f"SELECT {rule} FROM stored ORDER BY n")]

    return Stored(table, exported)


def as_arrow(frame):
    """Only pandas has a type for bins, so they leave it as its text."""
    if isinstance(getattr(frame["x"].dtype, "categories", None), pd.IntervalIndex):
        frame = frame.assign(x=frame["x"].astype(str).where(frame["x"].notna(), None))
    return pa.Table.from_pandas(frame, preserve_index=False)


def unwritten(frame, **_):
    return in_frame(frame)


def pandas_csv(frame, **_):
    return in_frame(pd.read_csv(io.StringIO(frame.to_csv(index=False))))


def pandas_parquet(frame, **_):
    return in_frame(pd.read_parquet(io.BytesIO(as_arrow(frame).to_pandas().to_parquet())))


def polars_csv(frame, **_):
    return in_frame(pl.read_csv(pl.from_arrow(as_arrow(frame)).write_csv().encode()))


def duckdb_table(frame, duck, **_):
    duck.register("given", as_arrow(frame))
    duck.execute("CREATE OR REPLACE TABLE stored AS FROM given")
    table = pa.table(duck.sql("FROM stored ORDER BY n").arrow())
    return in_database(table, lambda query: duck.execute(query).fetchall(), "duckdb")


def duckdb_csv(frame, duck, folder, **_):
    duckdb_table(frame, duck)
    duck.execute(f"COPY stored TO '{folder}/table.csv'")
    return in_frame(pd.read_csv(folder / "table.csv"))


def postgres_table(frame, postgres, **_):
    table = as_arrow(frame)
    types = {"double": "float8", "float": "real", "int64": "bigint", "bool": "boolean"}
    types |= {"date32[day]": "date", "timestamp[us]": "timestamp"}
    types |= {"timestamp[us, tz=Asia/Kolkata]": "timestamptz"}
    postgres.execute("DROP TABLE IF EXISTS stored")
    postgres.execute(f"CREATE TABLE stored (n int, x {types.get(str(table['x'].type), 'text')})")
    with postgres.connection.cursor().copy("COPY stored FROM STDIN") as copy:
        for row in table.to_pylist():
            copy.write_row((row["n"], row["x"]))
    table = {"x": [each for (each,) in postgres.execute("SELECT x FROM stored ORDER BY n")]}
    return in_database(table, postgres.execute, "postgres")


def postgres_csv(frame, postgres, **_):
    postgres_table(frame, postgres)
    with postgres.connection.cursor().copy("COPY stored TO STDOUT (FORMAT csv, HEADER)") as copy:
        return in_frame(pl.read_csv(b"".join(map(bytes, copy))))


ROUTES = [unwritten, pandas_csv, pandas_parquet, polars_csv]
ROUTES += [duckdb_table, duckdb_csv, postgres_table, postgres_csv]


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    with duckdb.connect() as duck:
        duck.execute("SET TimeZone = 'America/New_York'")
        yield {"duck": duck, "folder": tmp_path_factory.mktemp("stores")}


@pytest.fixture(scope="module")
def postgres(tmp_path_factory):
    with ENGINES["postgres"](tmp_path_factory.mktemp("postgres")) as run:
        yield run


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("kind", COLUMNS)
@settings(max_examples=settings().max_examples // 25)
@given(data=st.data())
def test_a_stored_table_gets_the_same_answers(stores, request, route, kind, data):
    if route in (postgres_table, postgres_csv):
        stores = stores | {"postgres": request.getfixturevalue("postgres")}
    values, hold, options = COLUMNS[kind]
    drawn = data.draw(st.lists(values, min_size=2, max_size=6, unique=True))
    drawn += data.draw(st.sampled_from([[None], []]))
    frame = pd.DataFrame({"n": range(len(drawn)), "x": hold(drawn)})
    tree = tr.build(frame[["x"]], [f"class {at}" for at in range(len(frame))], **options)
    # The whole table; and batches, whose types a reader may guess otherwise.
    for batch in (frame, frame.dropna(), frame[-1:]):
        stored, wanted = route(batch, **stores), tr.apply(tree, batch).tolist()
        if (kind, route) == ("boolean", postgres_csv) and batch["x"].notna().any():
            with pytest.raises(tr.DataError, match="'x' holds text, such as '[tf]'"):
                tr.apply(tree, stored.table)
            continue
        assert tr.apply(tree, stored.table).tolist() == wanted
        if kind != "instant" or route in (unwritten, pandas_parquet, duckdb_table, postgres_table):
            assert stored.exported(tree) == wanted  # an expression takes no text with a zone
