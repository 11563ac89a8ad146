"""Generated code, run for real. Each engine is a context manager that yields a `run` function.

`run(jobs)` takes `Job`s and returns one list of answers for each.
"""

import datetime
import math
import re
from importlib.metadata import version

import treerules as tr
from support.databases import DATABASES
from support.languages import FRAMES, LANGUAGES, UNCHECKED, excel

ENGINES = LANGUAGES | UNCHECKED | DATABASES | FRAMES | {"excel": excel}


def within_limits(engine, job):
    """The job without the rows that an engine cannot store, or None if the manual rules it out."""
    features = job.tree.schema.features
    if engine in ("excel", *FRAMES) and job.output == "probabilities":
        return None
    if engine in FRAMES and (
        job.tree.depth > 100 or not all(isinstance(f.name, str) for f in features)
    ):
        return None
    if engine == "excel" and (job.tree.n_leaves > 40 or any(f.zoned for f in features)):
        return None
    if (
        engine == "sqlite"
        and any(f.zoned for f in features)
        and "Z" in _cuts_within_a_second(job.tree)
    ):
        return None
    if job.times_are_text and (
        engine in ("c", "excel") or (engine in FRAMES and any(f.zoned for f in features))
    ):
        return None
    if engine == "bigquery":
        job = _with_bigquery_names(job)
    rows = [row for row in job.rows if all(_can_store(engine, value) for value in row.values())]
    if engine == "excel":
        conditions = [each for rule in tr.rules(job.tree) for each in rule.conditions]
        rows = [row for row in rows if not _is_taken_for_a_bound(conditions, row)]
    return job._replace(rows=rows) if rows else None


def _is_taken_for_a_bound(conditions, row):
    """LibreOffice takes numbers that are within 2**-48 of each other, by ratio, as equal."""
    return any(
        isinstance(bound, float)
        and isinstance(value := row.get(each.feature), float)
        and 0 < value - bound < abs(bound) * 2**-48
        for each in conditions
        if isinstance(each, tr.Interval)
        for bound in (each.low, each.high)
    )


def _with_bigquery_names(job):
    """The job, with a plain name for each column that has a sign which BigQuery forbids."""
    names = {
        name: f"column_{at}" if set(str(name)) & set('!"$()*,./;?@[\\]^`{}~') else name
        for at, name in enumerate(job.tree.schema.positions)
    }
    rows = [{names[name]: value for name, value in row.items()} for row in job.rows]
    return job._replace(tree=tr.rename(job.tree, names), rows=rows)


def _cuts_within_a_second(tree):
    """The ends of the bounds that the exact text shows with "<=" or ">", and so not on a second."""
    text = tr.to_text(tree, style="rules", exact=True)
    return "".join(re.findall(r"Z(?= < )|(?:<=|>) \S+Z|\.\d+Z", text))


def _can_store(engine, value):
    if isinstance(value, str) and re.match(r".{10}[T ]\d\d:\d\d(?!:)", value):  # without seconds
        is_old_duckdb = engine == "duckdb" and version("duckdb").startswith("1.")
        return engine not in ("spark", "bigquery") and not is_old_duckdb
    if engine in ("mysql", "mariadb"):
        is_early = getattr(value, "tzinfo", None) and value.year <= 1970
        return not is_early and value not in (math.inf, -math.inf)
    if engine != "excel":
        return True
    if isinstance(value, float):
        return math.isnan(value) or (
            float(f"{value:.15g}") == value and (value == 0 or 1e-300 < abs(value) < 1e301)
        )
    return not (isinstance(value, datetime.datetime) and value.microsecond % 1000)
