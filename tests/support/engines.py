"""Generated code, run for real. Each engine is a context manager that yields a `run` function.

`run(jobs)` takes `Job`s and returns one list of answers for each.
"""

import glob
import json
import math
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest

import treerules as tr
from support.oracles import is_missing


class Job(NamedTuple):
    tree: tr.Tree
    rows: list
    output: str = "prediction"
    number_type: str = "double"  # how a database stores numbers: or "single", or "boolean"


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def run_program(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed: {done.stdout[-3000:]}{done.stderr[-3000:]}")
    return done.stdout


def load_python(source, name="predict"):
    module = {}
    exec(compile(source, "<rules>", "exec"), module)  # noqa: S102
    return module[name]


@contextmanager
def python(folder):
    def run_one(job):
        function = load_python(tr.to_python(job.tree, output=job.output))
        answers = list(map(function, job.rows))
        if job.output == "probabilities":
            return [[shares[label] for label in job.tree.schema.classes] for shares in answers]
        return answers

    yield lambda jobs: list(map(run_one, jobs))


@contextmanager
def javascript(folder):
    node = program("node")

    def run(jobs):
        lines = []
        for at, job in enumerate(jobs):
            (folder / f"{at}.mjs").write_text(
                tr.to_javascript(job.tree, output=job.output), "utf-8"
            )
            rows = json.dumps([list(row.items()) for row in job.rows])
            lines.append(f'import {{ predict as f{at} }} from "./{at}.mjs";')
            lines.append(
                f"console.log(JSON.stringify({rows}.map(r => f{at}(Object.fromEntries(r)))));"
            )
        (folder / "main.mjs").write_text("\n".join(lines))
        printed = run_program(node, folder / "main.mjs", encoding="utf-8")
        return [json.loads(line, parse_int=float) for line in printed.split("\n")[:-1]]

    yield run


def _c_value(value, kind):
    if kind == "text":
        return (
            "NULL"
            if is_missing(value)
            else '"' + "".join(f"\\{b:03o}" for b in value.encode()) + '"'
        )
    if is_missing(value):
        return "NAN"
    return float(value).hex() if math.isfinite(value) else f"{'-' * (value < 0)}INFINITY"


def _c_driver(at, job):
    """A loop that prints one line for each row, and the function that reads such a line."""
    schema = job.tree.schema
    asked = {node.split.feature for _, node in tr.walk(job.tree) if isinstance(node, tr.Branch)}
    used = [feature for feature in schema.features if feature.name in asked]
    rows = [
        "{" + (", ".join(_c_value(row[f.name], f.kind) for f in used) or "0") + "}"
        for row in job.rows
    ]
    call = f"f{at}(&rows[i])"
    if job.output == "probabilities":
        size = len(schema.classes)
        body = f"double p[{size}]; f{at}(&rows[i], p);"
        body += f'for (int k = 0; k < {size}; k++) printf("%a ", p[k]);'
        read = lambda line: list(map(float.fromhex, line.split()))  # noqa: E731
    elif job.output == "prediction" and isinstance((schema.classes or [0])[0], str):
        body = f'for (const char *c = {call}; *c; c++) printf("%02x", (unsigned char)*c);'
        read = lambda line: bytes.fromhex(line).decode()  # noqa: E731
    else:
        body, read = f'printf("%a", (double){call});', float.fromhex
    loop = f'for (int i = 0; i < {len(rows)}; i++) {{ {body} puts(""); }}'
    return f"{{ static const f{at}_row rows[] = {{{', '.join(rows)}}};\n{loop} }}", read


@contextmanager
def c(folder):
    gcc = program("gcc")

    def run(jobs):
        sources = [
            tr.to_c(job.tree, name=f"f{at}", output=job.output) for at, job in enumerate(jobs)
        ]
        loops, readers = zip(*[_c_driver(at, job) for at, job in enumerate(jobs)], strict=True)
        main = "\n".join(["#include <stdio.h>", *sources, "int main(void) {", *loops, "}\n"])
        (folder / "main.c").write_text(main, "utf-8")
        flags = ["-std=c99", "-pedantic", "-O0", "-Wall", "-Wextra", "-Werror"]
        run_program(gcc, *flags, folder / "main.c", "-o", folder / "main")
        lines = iter(run_program(folder / "main").split("\n"))
        return [
            [read(next(lines)) for _ in job.rows] for job, read in zip(jobs, readers, strict=True)
        ]

    yield run


def _stored(job):
    """The rows as tuples, each after its position. NaN stays NaN in columns of numbers."""
    features = job.tree.schema.features

    def cell(value, kind):
        if kind == "number" and job.number_type != "boolean":
            return None if value is None else float(value)
        return None if is_missing(value) else value

    return [(at, *[cell(row[f.name], f.kind) for f in features]) for at, row in enumerate(job.rows)]


def _column_types(job):
    number = {"double": "DOUBLE PRECISION", "single": "FLOAT4", "boolean": "BOOLEAN"}[
        job.number_type
    ]
    types = {"number": number, "text": "TEXT", "boolean": "BOOLEAN"}
    quoted = {f.name: '"' + f.name.replace('"', '""') + '"' for f in job.tree.schema.features}
    columns = [f"{quoted[f.name]} {types[f.kind]}" for f in job.tree.schema.features]
    return ", ".join(["position_ INTEGER", *columns])


def _query(job, dialect):
    expression = tr.to_sql(job.tree, dialect=dialect, output=job.output)
    return f"SELECT {expression} FROM probe ORDER BY position_"


def _database(connection, dialect, insert):
    def run_one(job):
        connection.execute("DROP TABLE IF EXISTS probe")
        connection.execute(f"CREATE TABLE probe ({_column_types(job)})")
        insert(_stored(job))
        answers = [answer for (answer,) in connection.execute(_query(job, dialect)).fetchall()]
        is_json = dialect == "sqlite" and job.output == "probabilities"
        return list(map(json.loads, answers)) if is_json else answers

    def run(jobs):
        return list(map(run_one, jobs))

    run.execute = lambda query: connection.execute(query).fetchall()
    return run


@contextmanager
def sqlite(folder):
    with closing(sqlite3.connect(":memory:")) as connection:

        def insert(rows):
            connection.executemany(
                f"INSERT INTO probe VALUES ({','.join('?' * len(rows[0]))})", rows
            )

        yield _database(connection, "sqlite", insert)


def _arrow_table(rows):
    import pyarrow as pa

    return pa.table({f"c{at}": list(column) for at, column in enumerate(zip(*rows, strict=True))})


@contextmanager
def duckdb(folder):
    with pytest.importorskip("duckdb").connect() as connection:
        yield _database(
            connection,
            "duckdb",
            lambda rows: connection.from_arrow(_arrow_table(rows)).insert_into("probe"),
        )


@contextmanager
def _postgres_server():
    """The port of a throw-away server on loopback."""
    found = shutil.which("initdb") or max(
        glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None
    )
    programs = Path(found or pytest.skip("PostgreSQL's server is not installed")).parent
    # The server refuses to run as root.
    user = {"user": "postgres"} if hasattr(os, "geteuid") and os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as home:
        if user:
            shutil.chown(home, **user)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        data, log = f"{home}/data", f"{home}/log"
        run_program(
            programs / "initdb",
            data,
            "-U",
            "test",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-locale",
            "-N",
            cwd=home,
            **user,
        )
        settings = f"-p {port} -k {home} -h 127.0.0.1 -F -c jit=off"
        run_program(
            programs / "pg_ctl", "start", "-D", data, "-l", log, "-o", settings, cwd=home, **user
        )
        try:
            yield port
        finally:
            run_program(
                programs / "pg_ctl", "stop", "-D", data, "-m", "immediate", cwd=home, **user
            )


@contextmanager
def postgres(folder):
    psycopg = pytest.importorskip("psycopg")
    login = {"host": "127.0.0.1", "user": "test", "dbname": "postgres", "autocommit": True}
    with _postgres_server() as port, psycopg.connect(port=port, **login) as connection:

        def insert(rows):
            with connection.cursor().copy("COPY probe FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)

        yield _database(connection, "postgres", insert)


@contextmanager
def spark(folder):
    program("java")
    session_type = pytest.importorskip(
        "pyspark.sql", reason="pyspark is not installed"
    ).SparkSession
    import pyarrow as pa
    import pyarrow.parquet

    settings = {
        "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        session = session_type.builder.master("local[1]").config(map=settings).getOrCreate()
    files = (str(folder / f"{at}.parquet") for at in range(10**9))

    def run_one(job):
        features, path = job.tree.schema.features, next(files)
        types = {
            "text": pa.string(),
            "boolean": pa.bool_(),
            "double": pa.float64(),
            "single": pa.float32(),
        }
        types["number"] = types[job.number_type]
        table = _arrow_table(_stored(job))
        fields = zip(
            table.column_names, [pa.int64(), *[types[f.kind] for f in features]], strict=True
        )
        pyarrow.parquet.write_table(table.cast(pa.schema(fields)), path)
        frame = session.read.parquet(path).toDF("position_", *[f.name for f in features])
        frame.createOrReplaceTempView("probe")
        return [answer for (answer,) in session.sql(_query(job, "spark")).collect()]

    def run(jobs):
        return list(map(run_one, jobs))

    run.execute = lambda query: session.sql(query).collect()
    try:
        yield run
    finally:
        session.stop()


DATABASES = {"sqlite": sqlite, "duckdb": duckdb, "postgres": postgres, "spark": spark}
ENGINES = {"python": python, "javascript": javascript, "c": c, **DATABASES}
