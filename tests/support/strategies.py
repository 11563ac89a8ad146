"""Hypothesis strategies for trees, tables and the rows that probe them."""

import datetime
import math
from typing import NamedTuple
from zoneinfo import ZoneInfo

from hypothesis import strategies as st

import treerules as tr
from support import oracles

# No two of these differ only by case or spaces.
AWKWARD_TEXT = [
    *["a", "b", "C", "it's", 'say "hi"', "C:\\new", "a\\", "<50K", "<none>", "&lt;", "R&D", "`x`"],
    *[
        "what??!",
        "??/",
        "*/",
        "--",
        "two\nlines",
        "cr\r#",
        "\u2028x",
        "é",
        "Éa",
        "ﬁ",
        "😀",
        "%s",
        "{0}",
    ],
    *["${env:HOME}", "$$", "None", "NULL", "nan", "1", "true", "\x01", "\\N", "# noqa", "a, b"],
]
AWKWARD_NAMES = [
    *["class", "a b", "a_b", "2nd", "it's", "R&D", "row", "float", "math", "constructor", "select"],
    *["__proto__", "__debug__", "µ", "ﬁ", "fi", "x²", "back`tick", 'q"uote', "a\\", "a.b", "NAN"],
    *["unix", "predict", "arguments", "two\nlines", "*/", "100%", "_number", "read", "名前", "l"],
]
EDGE_NUMBERS = [0.0, 0.1, -2.5, 0.002877, 0.064186, 9.15, 1e-7, 1e22, 1e300, 5e-324, 2.0**53]
numbers = st.sampled_from(EDGE_NUMBERS) | st.floats(allow_nan=False, allow_infinity=False)
quarters = st.integers(-12, 12).map(lambda n: n / 4)
sides = st.sampled_from(["left", "right"])
# Before 1970, a leap day, and the day on which New York's clocks went forward.
DAYS = [datetime.date(1969, 12, 31), datetime.date(2024, 2, 29), datetime.date(2024, 3, 9)]
SECOND, MICROSECOND = datetime.timedelta(seconds=1), datetime.timedelta(microseconds=1)


def bounds(feature):
    if feature.type == "number":
        return numbers
    if feature.type == "date":
        return st.sampled_from(DAYS)
    zone = ZoneInfo("America/New_York") if feature.zoned else None
    clocks = [
        datetime.time(23, 59, 59, 999_999),
        datetime.time(1, 29, 59, 999_999),
        datetime.time(12),
    ]
    return st.sampled_from(
        [datetime.datetime.combine(d, clock, zone) for d in DAYS for clock in clocks]
    )


def _some(values, least=1, most=5):
    return st.lists(st.sampled_from(values), min_size=least, max_size=most, unique=True)


@st.composite
def features(draw, name):
    column_type = draw(st.sampled_from([None] * 6 + ["ordered", "date", "timestamp", "exact"]))
    has_missing = draw(st.booleans())
    if column_type == "ordered":
        levels = draw(_some(AWKWARD_TEXT, 2) | _some([3, 1, 2, 10], 2))
        return tr.Feature(name, levels, has_missing, type="ordered")
    if column_type == "exact":
        return tr.Feature(
            name, draw(_some(["Aa", "AA", "aa", "", " aa", "á"])), has_missing, exact=True
        )
    if column_type is not None:
        zoned = column_type == "timestamp" and draw(st.booleans())
        return tr.Feature(name, None, has_missing, type=column_type, zoned=zoned)
    categories = st.one_of(
        st.none(),
        _some(AWKWARD_TEXT),
        st.just([False, True]),
        _some([-1, 0, 2, 2.5, 2**40]),
        st.none(),
    )
    return tr.Feature(name, draw(categories), has_missing)


@st.composite
def schemas(draw):
    found = [
        draw(features(name)) for name in draw(_some([*AWKWARD_NAMES, 0, ("spend", "sum")], most=4))
    ]
    labels = st.one_of(
        _some(AWKWARD_TEXT, 2, 4),
        st.just([False, True]),
        _some([-3, 0, 1, 2**40], 2),
        _some([0.0, 1.0, 2.5], 2),
    )
    if draw(st.integers(0, 2)) == 0:
        return tr.Schema(found)
    classes = sorted(draw(labels))
    costs = st.lists(st.sampled_from([0.5, 1, 3]), min_size=len(classes), max_size=len(classes))
    return tr.Schema(
        found, classes, draw(st.none() | costs), draw(st.sampled_from(["gini", "entropy"]))
    )


@st.composite
def splits(draw, schema):
    feature = draw(st.sampled_from(schema.features))
    if draw(st.integers(0, 7)) == 7:
        return tr.IsMissing(feature.name)
    if feature.categories is None:
        return tr.Threshold(feature.name, draw(bounds(feature)), draw(sides))
    if feature.type == "ordered":
        level = draw(st.sampled_from(feature.categories[:-1]))
        return tr.UpTo(feature.name, level, feature.categories, draw(sides), draw(sides))
    return tr.InSet(feature.name, draw(_some(feature.categories)), draw(sides))


@st.composite
def conditions(draw, schema):
    feature, missing = draw(st.sampled_from(schema.features)), draw(st.booleans())
    if draw(st.integers(0, 7)) == 7:
        return tr.Presence(feature.name, missing)
    if feature.categories is not None:
        return tr.Membership(
            feature.name, draw(_some(feature.categories)), draw(st.booleans()), missing
        )
    low, high = sorted([draw(bounds(feature)), draw(bounds(feature))])
    ends = draw(st.sampled_from([(low, None), (None, high), (low, high)]))
    return tr.Interval(feature.name, *ends, missing)


def all_ofs(schema):
    return st.lists(conditions(schema), min_size=1, max_size=3).map(tr.AllOf)


@st.composite
def leaves(draw, schema, overrides):
    if schema.classes is None:
        rows = draw(st.integers(1, 5))
        summary = tr.Moments(
            draw(quarters | st.sampled_from([0.1, 0.003])),
            rows,
            draw(st.integers(0, 3)) * (rows > 1),
        )
    else:
        summary = draw(
            st.dictionaries(st.sampled_from(schema.classes), st.integers(1, 6), min_size=1)
        )
    if overrides and draw(st.integers(0, 9)) == 9:
        return tr.Leaf(
            summary, tr.Override(draw(targets(schema)), draw(st.sampled_from(AWKWARD_TEXT)))
        )
    return tr.Leaf(summary)


def targets(schema):
    return quarters if schema.classes is None else st.sampled_from(schema.classes)


@st.composite
def made_trees(draw, most_leaves=9, overrides=True):
    """Trees, lists and mixtures, made by hand. Their splits may contradict those above them."""
    schema, form = draw(schemas()), draw(st.sampled_from(["tree", "list", "tree", "mixture"]))
    split = {
        "tree": splits(schema),
        "list": all_ofs(schema),
        "mixture": splits(schema) | all_ofs(schema),
    }[form]

    def node(n_leaves):
        if n_leaves == 1:
            return draw(leaves(schema, overrides))
        n_left = 1 if form == "list" else draw(st.integers(1, n_leaves - 1))
        return tr.Branch(draw(split), node(n_left), node(n_leaves - n_left))

    return tr.Tree(node(draw(st.sampled_from(range(most_leaves, 0, -1)))), schema)


class Training(NamedTuple):
    rows: list
    y: list
    options: dict

    def build(self, **more):
        return tr.build(self.rows, self.y, **self.options | more)


@st.composite
def training_sets(draw, most_rows=24):
    """Small tables full of ties and blanks, with options for `build`."""
    n_rows = draw(st.sampled_from(range(most_rows, 0, -1)))

    def column(values):
        return draw(st.lists(values, min_size=n_rows, max_size=n_rows))

    kinds = [quarters, st.integers(0, 3), st.sampled_from("pqrst"), st.booleans()]
    kinds = st.sampled_from(kinds + [st.one_of(kind, kind, st.none()) for kind in kinds])
    table = {name: column(draw(kinds)) for name in draw(_some(AWKWARD_NAMES, most=3))}
    options = (
        {"sample_weight": column(st.sampled_from([1, 2, 3, 0.5]))} if draw(st.booleans()) else {}
    )
    options["weights_are"] = "importance"
    if draw(st.integers(0, 2)) == 0:
        y, options["task"] = column(quarters), "regression"
    else:
        y = column(st.sampled_from(draw(st.sampled_from(["ab", "abcd"]))))
        options["criterion"] = draw(st.sampled_from(["gini", "entropy"]))
        options["class_weight"] = draw(st.sampled_from([None, None, {y[0]: 3}]))
    rows = [dict(zip(table, values, strict=True)) for values in zip(*table.values(), strict=True)]
    return Training(rows, y, options)


built_trees = training_sets().map(lambda training: training.build(max_depth=3))
trees = made_trees() | built_trees


def probe_values(tree, feature):
    """Values on and beside every threshold, or every category and a new one; and blanks."""
    if feature.categories is not None:
        new = {"text": ["never seen"], "number": [77], "boolean": [False, True]}[feature.kind]
        if feature.kind == "text":  # as people type
            typed = [
                "".join(c.swapcase() if c.isascii() else c for c in v) for v in feature.categories
            ]
            new += [*[f" {each}  " for each in typed], "", "  "]
        return [*feature.categories, *new, None]
    splits = [node.split for _, node in tr.walk(tree) if isinstance(node, tr.Branch)]
    asked = [each for split in splits for each in split.side(True) if each.feature == feature.name]
    ends = [
        end
        for each in asked
        if isinstance(each, tr.Interval)
        for end in (each.low, each.high)
        if end is not None
    ]
    if feature.type == "number":
        beside = [math.nextafter(end, to) for end in ends for to in (end, -math.inf, math.inf)]
        return [0.0, None, math.nan, math.inf, -math.inf, *beside]
    if feature.type == "date":
        return [None, *[day + datetime.timedelta(step) for day in DAYS for step in (-1, 0, 1)]]
    steps = [0 * SECOND, MICROSECOND, MICROSECOND - SECOND, MICROSECOND + SECOND, 3 * 3600 * SECOND]
    return [None, *[end + step for end in ends for step in steps]]


@st.composite
def trees_and_rows(draw, trees=trees):
    tree, random = draw(trees), draw(st.randoms(use_true_random=True))
    values = {feature.name: probe_values(tree, feature) for feature in tree.schema.features}
    count = draw(st.sampled_from([40, 12, 3]))
    return tree, [
        {name: random.choice(each) for name, each in values.items()} for _ in range(count)
    ]


@st.composite
def trees_and_labelled_rows(draw, trees=trees):
    tree, rows = draw(trees_and_rows(trees))
    rows = [oracles.cleaned(row, tree.schema) for row in rows[:12]]
    return tree, rows, [draw(targets(tree.schema)) for _ in rows]
