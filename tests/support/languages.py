"""Generated programs, formulas and expressions, run for real."""

import datetime
import json
import math
import sys
from contextlib import contextmanager
from functools import partial

import pytest

import treerules as tr
from support.jobs import as_text, kind_of, program, run_program
from support.oracles import is_missing


def load_python(source, name="predict"):
    module = {}
    exec(compile(source, "<rules>", "exec"), module)  # noqa: S102
    return module[name]


@contextmanager
def python(folder, checks=True):
    def run_one(job):
        function = load_python(tr.to_python(job.tree, output=job.output, checks=checks))
        answers = list(map(function, job.rows))
        if job.output == "probabilities":
            return [[shares[label] for label in job.tree.schema.classes] for shares in answers]
        return answers

    yield lambda jobs: list(map(run_one, jobs))


def _node_calls(at, job, ending):
    """Every other row has its dates as text, and the rest as objects where those are exact."""

    def value(each, as_object):
        is_exact = isinstance(each, datetime.date) and not getattr(each, "microsecond", 0) % 1000
        if not (as_object and is_exact):
            return json.dumps(as_text(each))
        is_naive = isinstance(each, datetime.datetime) and each.tzinfo is None
        return f'new Date("{each.isoformat()}{"Z" if is_naive else ""}")'

    rows = [
        ", ".join(f"[{json.dumps(str(name))}, {value(each, n % 2)}]" for name, each in row.items())
        for n, row in enumerate(job.rows)
    ]
    return (
        f'import {{ predict as f{at} }} from "./{at}.{ending}";\n'
        f"console.log(JSON.stringify([[{'], ['.join(rows)}]].map(r => "
        f"f{at}(Object.fromEntries(r)))));"
    )


def _run_node(folder, jobs):
    (folder / "main.mjs").write_text(
        "\n".join(_node_calls(at, job, "mjs") for at, job in enumerate(jobs))
    )
    printed = run_program(program("node"), folder / "main.mjs", encoding="utf-8")
    return [json.loads(line, parse_int=float) for line in printed.split("\n")[:-1]]


@contextmanager
def javascript(folder, checks=True):
    program("node")

    def run(jobs):
        for at, job in enumerate(jobs):
            (folder / f"{at}.mjs").write_text(
                tr.to_javascript(job.tree, output=job.output, checks=checks), "utf-8"
            )
        return _run_node(folder, jobs)

    yield run


@contextmanager
def typescript(folder, checks=True):
    tsc = program("tsc")

    def run(jobs):
        for at, job in enumerate(jobs):
            (folder / f"{at}.mts").write_text(
                tr.to_typescript(job.tree, output=job.output, checks=checks), "utf-8"
            )
        flags = ["--strict", "--noUnusedLocals", "--target", "es2022", "--module", "nodenext"]
        run_program(tsc, *flags, *[f"{at}.mts" for at in range(len(jobs))], cwd=folder)
        return _run_node(folder, jobs)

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
    if kind == "date":
        value = (value - datetime.date(1970, 1, 1)).days
    elif kind in ("timestamp", "instant"):
        value = value.replace(tzinfo=value.tzinfo or datetime.UTC).timestamp()
    return float(value).hex() if math.isfinite(value) else f"{'-' * (value < 0)}INFINITY"


def _c_driver(at, job):
    """A loop that prints one line for each row, and the function that reads such a line."""
    schema = job.tree.schema
    used = job.asked
    rows = [
        "{" + (", ".join(_c_value(row[f.name], kind_of(f)) for f in used) or "0") + "}"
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
def c(folder, more_flags=()):
    gcc = program("gcc")

    def run(jobs):
        sources = [
            tr.to_c(job.tree, name=f"f{at}", output=job.output) for at, job in enumerate(jobs)
        ]
        loops, readers = zip(*[_c_driver(at, job) for at, job in enumerate(jobs)], strict=True)
        main = "\n".join(["#include <stdio.h>", *sources, "int main(void) {", *loops, "}\n"])
        (folder / "main.c").write_text(main, "utf-8")
        flags = ["-std=c99", "-pedantic", "-O0", "-Wall", "-Wextra", "-Werror"]
        run_program(gcc, *flags, *more_flags, folder / "main.c", "-o", folder / "main")
        lines = iter(run_program(folder / "main").split("\n"))
        return [
            [read(next(lines)) for _ in job.rows] for job, read in zip(jobs, readers, strict=True)
        ]

    yield run


_JAVA_DRIVER = """
import java.nio.file.*;
import java.time.*;
import java.util.*;

public class Main {
    static String text(String hex) { return new String(HexFormat.of().parseHex(hex), java.nio.charset.StandardCharsets.UTF_16BE); }

    public static void main(String[] arguments) throws Exception {
        for (String line : Files.readAllLines(Path.of("rows.txt"))) {
            String[] words = line.split(" ", -1);
            Map<String, Object> row = new HashMap<>();
            for (int at = 1; at < words.length; at += 2) {
                String value = words[at + 1].substring(1);
                row.put(text(words[at]), switch (words[at + 1].charAt(0)) {
                    case 'f' -> Double.valueOf(value);
                    case 'b' -> Boolean.valueOf(value);
                    case 's' -> text(value);
                    case 'd' -> LocalDate.parse(value);
                    case 't' -> LocalDateTime.parse(value);
                    case 'z' -> OffsetDateTime.parse(value);
                    default -> null;
                });
            }
            Object answer = Class.forName(words[0]).getMethod("predict", Map.class).invoke(null, row);
            if (answer instanceof String label) answer = '"' + HexFormat.of().formatHex(label.getBytes("UTF-8")) + '"';
            System.out.println(answer instanceof double[] shares ? Arrays.toString(shares) : answer);
        }
    }
}
"""


def _java_value(value, as_object):
    if isinstance(value, datetime.date) and as_object:
        letter = "z" if getattr(value, "tzinfo", None) else "t" if hasattr(value, "hour") else "d"
        return letter + value.isoformat()
    if isinstance(value := as_text(value), str):
        return "s" + value.encode("utf-16-be").hex()
    return "n" if value is None else ("b" if isinstance(value, bool) else "f") + json.dumps(value)


@contextmanager
def java(folder):
    javac = program("javac")

    def run(jobs):
        lines = []
        for at, job in enumerate(jobs):
            (folder / f"R{at}.java").write_text(
                tr.to_java(job.tree, class_name=f"R{at}", output=job.output), "ascii"
            )
            for n, row in enumerate(job.rows):
                cells = [
                    f"{str(name).encode('utf-16-be').hex()} {_java_value(value, n % 2)}"
                    for name, value in row.items()
                ]
                lines.append(" ".join([f"R{at}", *cells]))
        (folder / "rows.txt").write_text("\n".join(lines))
        (folder / "Main.java").write_text(_JAVA_DRIVER)
        run_program(
            javac,
            "--release",
            "17",
            "-Xlint:all",
            "-Werror",
            "Main.java",
            *[f"R{at}.java" for at in range(len(jobs))],
            cwd=folder,
        )
        answers = map(
            json.loads, run_program(program("java"), "-cp", ".", "Main", cwd=folder).splitlines()
        )
        answers = (
            bytes.fromhex(each).decode() if isinstance(each, str) else each for each in answers
        )
        return [[next(answers) for _ in job.rows] for job in jobs]

    yield run


def _cell(value):
    if isinstance(value, bool) or not isinstance(value, (str, float)):
        return value
    if isinstance(value, float):
        return None if math.isnan(value) else value
    # A formula can hold any text, where a file's cell cannot.
    return "=" + ("&".join(f"_xlfn.UNICHAR({ord(letter)})" for letter in value) or '""')


@contextmanager
def excel(folder):
    soffice, openpyxl = program("soffice"), pytest.importorskip("openpyxl")
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.table import Table

    def run(jobs):
        """A job whose names are plain is a named table, and any other gives its cells."""
        book = openpyxl.Workbook()
        for at, job in enumerate(jobs):
            sheet, names = book.create_sheet(f"job{at}"), list(job.rows[0])
            is_table = all(
                isinstance(name, str) and name.replace(" ", "").isalnum() and name.isascii()
                for name in names
            )
            sheet.append([*(names if is_table else map(repr, names)), "answer_"])
            for line, row in enumerate(job.rows, 2):
                cells = {name: f"{get_column_letter(n)}{line}" for n, name in enumerate(names, 1)}
                where = {"table": f"Table_{at}"} if is_table else {"cells": cells}
                sheet.append(
                    [
                        *[_cell(row[name]) for name in names],
                        tr.to_excel(job.tree, output=job.output, **where),
                    ]
                )
            if is_table:
                sheet.add_table(Table(displayName=f"Table_{at}", ref=sheet.dimensions))
        book.save(folder / "book.xlsx")
        profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
        run_program(
            soffice,
            profile,
            "--headless",
            "--convert-to",
            "xlsx",
            "--outdir",
            folder / "out",
            folder / "book.xlsx",
        )
        done = openpyxl.load_workbook(folder / "out" / "book.xlsx", data_only=True)
        answers = [
            [row[-1] for row in done[f"job{at}"].iter_rows(min_row=2, values_only=True)]
            for at in range(len(jobs))
        ]
        return [
            [openpyxl.utils.escape.unescape(v) if isinstance(v, str) else v for v in each]
            for each in answers
        ]

    yield run


def arrow_table(job):
    """The rows in the types that a careful user would store them in. NaN stays NaN."""
    import pyarrow as pa

    types = {
        "number": {"double": pa.float64(), "single": pa.float32(), "boolean": pa.bool_()}[
            job.number_type
        ],
        "text": pa.string(),
        "boolean": pa.bool_(),
        "date": pa.date32(),
        "timestamp": pa.timestamp("us"),
        "instant": pa.timestamp("us", "America/New_York"),
    }
    columns = {"position_": pa.array(range(len(job.rows)))}
    for feature in job.tree.schema.features:
        kind, values = job.stored_kind(feature), [row[feature.name] for row in job.rows]
        if kind != "number" or job.number_type == "boolean":
            values = [None if is_missing(value) else value for value in values]
        else:
            values = [None if value is None else float(value) for value in values]
        columns[str(feature.name)] = pa.array(values, types[kind])
    return pa.table(columns)


def _frames(convert):
    @contextmanager
    def engine(folder):
        import narwhals as nw

        def run_one(job):
            frame = nw.from_native(convert(arrow_table(job)))
            scored = frame.with_columns(answer_=tr.to_expression(job.tree, output=job.output))
            return (
                scored.lazy()
                .select("position_", "answer_")
                .collect()
                .sort("position_")["answer_"]
                .to_list()
            )

        yield lambda jobs: list(map(run_one, jobs))

    return engine


def _imported(name):
    return sys.modules.get(name) or pytest.importorskip(name)


def _lazy_in_utc(table):
    import polars as pl

    return (
        pl.from_arrow(table)
        .lazy()
        .with_columns(pl.selectors.datetime(time_zone="*").dt.convert_time_zone("UTC"))
    )


LANGUAGES = {
    "python": python,
    "javascript": javascript,
    "typescript": typescript,
    "java": java,
    "c": c,
}
UNCHECKED = {
    f"plain_{each.__name__}": partial(each, checks=False)
    for each in (python, javascript, typescript)
}
FRAMES = {
    "pandas_frame": _frames(lambda table: table.to_pandas(date_as_object=False)),
    "polars_frame": _frames(_lazy_in_utc),
    "duckdb_relation": _frames(lambda table: _imported("duckdb").from_arrow(table)),
}
