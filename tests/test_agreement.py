"""One tree, one answer: every exporter's code is run on its real engine."""

import math
from functools import cache

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from support import large_trees, oracles, shared_tables, strategies
from support.engines import DATABASES, ENGINES, FRAMES, within_limits
from support.jobs import Job

import treerules as tr


@pytest.fixture(scope="module", params=ENGINES)
def engine(request, tmp_path_factory):
    with ENGINES[request.param](tmp_path_factory.mktemp(request.param)) as run:
        yield request.param, run


def expected(job):
    if job.output == "probabilities":
        return tr.predict_proba(job.tree, job.rows).tolist()
    if job.output == "probability":
        schema = job.tree.schema
        return tr.predict_proba(job.tree, job.rows)[
            :, schema.classes.index(schema.positive)
        ].tolist()
    return (tr.apply if job.output == "rule" else tr.predict)(job.tree, job.rows).tolist()


def assert_agrees(engine, jobs):
    name, run = engine
    jobs = list(filter(None, [within_limits(name, job) for job in jobs]))
    for job, answers in zip(jobs, run(jobs) if jobs else [], strict=True):
        wanted = expected(job)
        if name == "excel" and isinstance(wanted[0], float):  # it keeps 15 digits
            wanted = [pytest.approx(each, rel=1e-14) for each in wanted]
        wrong = [
            (row, got, each)
            for row, got, each in zip(job.rows, answers, wanted, strict=True)
            if got != each
        ]
        assert not wrong, tr.to_json(job.tree)[:2500]


def outputs(tree):
    return ["prediction", "rule", "probabilities", "probability"][
        : 2 + bool(tree.schema.classes) + (tree.schema.positive is not None)
    ]


@given(strategies.trees_and_rows())
def test_every_reading_of_a_tree_matches_a_naive_walk(case):
    tree, rows = case
    leaves, numbers = zip(
        *[oracles.follow(tree.root, oracles.cleaned(row, tree.schema)) for row in rows], strict=True
    )
    answers = [oracles.answer(leaf, tree.schema) for leaf in leaves]
    assert tr.apply(tree, rows).tolist() == list(numbers)
    assert tr.apply(tree, rows * 700)[: len(rows)].tolist() == list(numbers)  # the route by masks
    assert tr.predict(tree, rows).tolist() == answers
    assert [tr.predict_one(tree, row) for row in rows] == answers
    listed = tr.rules(tree)
    for row, number in zip(rows, numbers, strict=True):
        plain = oracles.cleaned(row, tree.schema)
        met = [r for r in listed if all(c.holds(plain[c.feature]) for c in r.conditions)]
        assert met[0] == listed[number - 1] == tr.explain(tree, row).rule
        assert all(rule.follows_earlier for rule in met[1:])
    if tree.schema.classes:
        shares = [oracles.probabilities(leaf, tree.schema) for leaf in leaves]
        np.testing.assert_allclose(tr.predict_proba(tree, rows), shares)


@given(strategies.trees_and_rows())
def test_python_agrees_with_the_types_that_came_in(case):
    tree, rows = case
    with ENGINES["python"](None) as run:
        jobs = [Job(tree, rows, output) for output in outputs(tree)]
        assert repr(run(jobs)) == repr(list(map(expected, jobs)))


@cache
def drawn_jobs():
    """Cases are drawn first and run in one batch, since engines are slow to start."""
    jobs = []

    @settings(phases=[Phase.generate], max_examples=settings().max_examples // 2)
    @given(strategies.trees_and_rows())
    def collect(case):
        jobs.extend(Job(*case, output) for output in outputs(case[0]))

    collect()
    return jobs


def test_drawn_trees(engine):
    assert_agrees(engine, drawn_jobs())


@pytest.mark.parametrize("bound", [5e-324, -5e-324])
def test_a_spreadsheet_takes_a_threshold_next_to_zero(bound, tmp_path):
    with ENGINES["excel"](tmp_path) as run:
        sides = tr.Leaf({"low": 2}), tr.Leaf({"high": 1})
        tree = tr.Tree(tr.Branch(tr.Threshold("x", bound), *sides))
        assert_agrees(("excel", run), [Job(tree, [{"x": -1e-9}, {"x": 0.0}, {"x": 1e-9}])])


def test_example_rows(engine):
    trees = list(dict.fromkeys(job.tree for job in drawn_jobs()))[:30]
    blanks = [dict.fromkeys(tree.schema.positions) for tree in trees]
    rows = [
        [{name: row.get(name) for name in blank} for row in tr.example_rows(tree)]
        for tree, blank in zip(trees, blanks, strict=True)
    ]
    assert_agrees(engine, [Job(tree, each, "rule") for tree, each in zip(trees, rows, strict=True)])


def test_every_awkward_name_and_value(engine):
    texts, jobs = strategies.AWKWARD_TEXT, []
    by_value = tr.build({"c": texts}, texts, categorical=["c"], task="classification")
    for rule, reason in zip(tr.rules(by_value), texts, strict=True):
        by_value = tr.override(by_value, rule.path, rule.prediction, reason=reason)
    jobs.append(Job(by_value, [{"c": text} for text in texts]))
    names = strategies.AWKWARD_NAMES
    rows = [{name: float(name == one) for name in names} for one in names]
    jobs.append(Job(tr.build(rows, names, task="classification"), rows))
    assert list(map(expected, jobs)) == [texts, names]
    assert_agrees(engine, jobs)


@pytest.mark.parametrize(
    ("x", "y", "probes", "answers"),
    [
        ([0.6, 0.7], "ab", [math.nextafter(0.65, 0), 0.65, math.nextafter(0.65, 1)], "aab"),
        ([0.3, 0.4], "ab", [math.nextafter(0.4, 0), 0.4, math.nextafter(0.4, 1), None], "abbb"),
        ([-1, 0], "ab", [-1e-9, -0.0, 0.0, math.nan], "abbb"),
        ([9.0, 9.15], "ab", [9.0, 9.15], "ab"),
        ([0.001, 0.002, 0.003], "aba", [0.001, 0.002, 0.003], "aba"),
        ([5, 5, 5, None, None], "aaabb", [5, 9, None, math.nan], "aabb"),
        ([1, 2, 8, 9, None, None], "aabbaa", [None, math.nan, 9], "aab"),
        (list("pppq"), [0, 0, 0, 1], ["z", "q", None], [0, 1, 0]),
        ([True, False, None], "abc", [True, False, None], "abc"),
        ([1, 1], "aa", [3, None], "aa"),
    ],
)
def test_small_traps(engine, x, y, probes, answers):
    job = Job(tr.build({"x": x}, list(y)), [{"x": value} for value in probes])
    assert expected(job) == list(answers)
    assert_agrees(engine, [job])


def test_thresholds_of_every_magnitude_are_exact(engine):
    random = np.random.default_rng(0)
    values = [*strategies.EDGE_NUMBERS, *random.random(150).round(6), *random.standard_normal(100)]
    values += [*random.standard_normal(50) * 10.0 ** random.integers(-300, 300, 50)]
    node = tr.Leaf(0.0)
    for value in sorted(values, reverse=True):
        node = tr.Branch(tr.Threshold("x", value), tr.Leaf(min(max(value, -1e80), 1e80)), node)
    tree = tr.Tree(node)
    rows = [{"x": value} for value in strategies.probe_values(tree, tree.schema.features[0])]
    assert_agrees(engine, [Job(tree, rows, "rule"), Job(tree, rows)])


@pytest.mark.parametrize("shape", ["right chain", "left chain", "balanced", "built"])
def test_large_trees(engine, shape):
    if shape == "built":
        tree = tr.build({"x": range(1200)}, ["a", "b"] * 600)
    elif shape == "balanced":
        tree = large_trees.balanced(2000 if engine[0] in FRAMES else 5000)
    else:
        tree = large_trees.chain(100 if engine[0] in FRAMES else 4999, shape.split()[0])
    rows = [{"x": x} for x in [None, -1, *range(0, 5100, 37), 1199, 4998, 4999, 5000]]
    assert_agrees(engine, [Job(tree, rows, "rule")])


def test_four_byte_floats(engine):
    tree = tr.Tree(tr.Branch(tr.Threshold("x", 0.1, "left"), tr.Leaf(1.0), tr.Leaf(2.0)))
    rows = [{"x": float(np.float32(x))} for x in (0.1, 0.09999999, math.nan)]
    job = Job(tree, rows, number_type="single")
    assert expected(job) == [2.0, 1.0, 1.0]
    assert_agrees(engine, [job])


@pytest.mark.parametrize("number", [0.1, 0.7])  # in four bytes one rounds up, and one down
def test_four_byte_floats_on_a_strict_bound(engine, number):
    split = tr.Threshold("x", math.nextafter(number, 0))
    tree = tr.Tree(tr.Branch(split, tr.Leaf(1.0), tr.Leaf(2.0)))
    assert tr.rules(tree)[0].when == f"x < {number}"
    assert_agrees(engine, [Job(tree, [{"x": float(np.float32(number))}], number_type="single")])


def test_four_byte_categories(engine):
    short, widened = [0.1, 0.3, 0.7], [float(np.float32(x)) for x in (0.1, 0.3, 0.7)]
    thirds = [1 / 3, 2 / 3, 4 / 3]
    for learned, stored, stored_as in (
        (short, widened, "single"),
        (widened, short, "double"),
        (thirds, np.float32(thirds).tolist(), "single"),
    ):
        tree = tr.build({"x": learned}, list("abc"), categorical=["x"])
        job = Job(tree, [{"x": x} for x in stored], number_type=stored_as)
        assert expected(job) == list("abc")
        assert_agrees(engine, [job])


def test_both_spellings_of_a_bin(engine):
    short, long = ["(0, 2.5]", "(2.5, 5]", "(5, inf]"], ["(0.0, 2.5]", "(2.5, 5.0]", "(5.0, inf]"]
    rows = [{"x": each} for each in short + long]
    trees = [
        tr.build({"x": levels}, list("abc"), **options)
        for levels in (short, long)
        for options in ({}, {"ordered": {"x": levels}})
    ]
    trees.append(tr.build({"x": [*short, ""]}, list("abcd"), categorical=["x"]))  # matched exactly
    jobs = [Job(tree, rows) for tree in trees]
    assert list(map(expected, jobs)) == [list("abcabc")] * 5
    assert_agrees(engine, jobs)


ISO_TEXT = {
    "date": ["2024-02-28", " 2024-02-29 ", "2024-03-01", "2024-03-02"],
    "timestamp": ["2024-03-01", "2024-03-01T11:59:59.999999", "2024-03-01 12:00", "2024-03-02"],
    "instant": [
        *["2024-03-01 11:59:59.999999+00", "2024-03-01T17:44:59+0545", "2024-03-01 06:59:00-05"],
        *["2024-03-01T12:00Z", "2024-03-01 11:30:00.5-00:30", "2024-03-01 07:00-0500"],
    ],
}


def test_times_that_are_stored_as_text(engine):
    jobs = []
    for texts in ISO_TEXT.values():
        y = ["early"] * (len(texts) // 2) + ["late"] * (len(texts) // 2)
        rows = [{"x": each} for each in [*texts, "", "  ", None]]
        for blank in ("early", "late", "neither"):
            job = Job(tr.build({"x": [*texts, None]}, [*y, blank]), rows, times_are_text=True)
            assert expected(job) == y + [blank] * 3
            jobs.append(job)
    assert_agrees(engine, jobs)


def test_a_numeric_column_that_takes_booleans(engine):
    root = tr.Branch(tr.Threshold("x", 0.5, "left"), tr.Leaf(1.0), tr.Leaf(2.0))
    tree = tr.Tree(root, tr.Schema([tr.Feature("x", takes_booleans=True)]))
    flags = Job(tree, [{"x": x} for x in (False, True, None)], number_type="boolean")
    numbers = Job(tree, [{"x": x} for x in (0.5, 7.0, math.nan)])
    assert engine[1]([flags, numbers]) == [[1, 2, 1]] * 2 == [expected(flags), expected(numbers)]


def test_a_misspelt_column_is_an_error(engine):
    name, run = engine
    tree, rows = tr.build({"age": [1, 2]}, ["a", "b"]), [{"aeg": 1.0}]
    named = r"\bage\b"  # and not as in "message" or "package"
    if name == "bigquery":
        with pytest.raises(Exception, match=named):
            run.execute(f"SELECT {tr.to_sql(tree, dialect=name)} FROM (SELECT 1 AS aeg)")
    elif name in ("plain_javascript", "plain_typescript"):  # where it is undefined, and so missing
        assert run([Job(tree, rows)]) == [[tr.predict_one(tree, {"age": None})]]
    elif name == "excel":
        assert run([Job(tree, rows)]) in ([["#REF!"]], [["#NAME?"]], [["#VALUE!"]], [["#N/A"]])
    elif name in DATABASES:
        run([Job(tr.build(rows, ["a"]), rows)])
        with pytest.raises(Exception, match=named):
            run.execute(f"SELECT {tr.to_sql(tree, dialect=run.dialect)} FROM probe")
    else:
        with pytest.raises(Exception if name in FRAMES else (KeyError, RuntimeError), match=named):
            run([Job(tree, rows)])


@cache
def public_lists():
    classified = [each for each in shared_tables.tables() if each.task == "classification"]
    return {name: tr.fit_rules(X[::2], y[::2], task=task) for name, X, y, task in classified}


def test_public_tables(engine):
    jobs = []
    for name, X, y, task in shared_tables.tables():
        full = tr.build(X[::2], y[::2], task=task)
        pruned = tr.prune_to_leaves(full, 300, X[1::2], y[1::2])
        # Some engines take their rows as source code, which is slow.
        rows = shared_tables.records(
            X[:: 1 + len(X) // (100 if engine[0] in ("bigquery", "excel") else 2000)]
        )
        jobs.append(Job(pruned, rows, "rule"))
        if task == "classification":
            jobs.append(Job(public_lists()[name], rows, "rule"))
    assert_agrees(engine, jobs)
