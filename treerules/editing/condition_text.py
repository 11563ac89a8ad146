"""A condition in Python's syntax, as a tree's conditions. The text is parsed, and never run."""

import ast
import math
import re
from collections.abc import Iterable
from difflib import get_close_matches
from itertools import chain, pairwise, permutations, product
from typing import Any, NoReturn

import attrs
import numpy as np

from treerules import options
from treerules.data.training import TrainingSet
from treerules.errors import OptionError
from treerules.model import Value
from treerules.model.column_types import Bound, Clock, from_iso, is_zoned, micros, timestamp_at
from treerules.model.conditions import Condition, Interval, Membership, Presence
from treerules.model.feature import Feature
from treerules.model.values import as_category, plain

LONGEST_TEXT = 20_000
MOST_RULES = 1000
_MOST_TESTS = 200
# Quoted text is matched too, so that a backtick inside it is left alone.
_QUOTED = re.compile(r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+"|`([^`]*+)`|[#'"`]""", re.DOTALL)
_MIRRORED: dict[type, type] = {ast.Lt: ast.Gt, ast.Gt: ast.Lt, ast.LtE: ast.GtE, ast.GtE: ast.LtE}
_ALLOWED = (
    "Compare a column with a value, as in age < 18, plan in ('a', 'b'), smoker == True or "
    "age is None, and join those with and. An odd name goes in backticks."
)

# A number that is one of several, or is not one, takes more than one range, and a rule for each.
Ways = list[tuple[Condition, ...]]


def nearest(text: object, known: Iterable[object]) -> str:
    """The end of a message about something that the table lacks."""
    by_text = {str(each).lower(): each for each in known}
    if matches := get_close_matches(str(text).lower()[:200], by_text, 1, cutoff=0.4):
        return f"The nearest is {options.show(by_text[matches[0]])}."
    return f"It has {options.show_some(list(by_text.values())) or 'none'}."


class ConditionText:
    """Reads one condition against a table."""

    def __init__(self, text: object, training: TrainingSet) -> None:
        self._text, self._training = options.text("Each condition", text), training
        self._features = {str(each.name): each for each in training.schema.features}
        self._odd_names: dict[str, str] = {}
        if len(self._text) > LONGEST_TEXT:
            self._refuse(f"is over {LONGEST_TEXT:,} characters long.")
        self._source = re.sub("[\r\n]", " ", _QUOTED.sub(self._plainly_named, self._text)).strip()

    def ways(self) -> Ways:
        """The ways to meet it, which no row shares. Each is conditions that must all hold."""
        try:
            parsed = ast.parse(self._source, mode="eval").body
        except SyntaxError, ValueError, RecursionError, MemoryError:
            self._refuse(f"cannot be read. {_ALLOWED}")
        if ways := self._all_of(parsed):
            return ways
        # No value meets it, but its rule keeps its place and its number.
        name = self._feature(next(x for x in ast.walk(parsed) if isinstance(x, ast.Name))).name
        return [(Presence(name, True), Presence(name, False))]

    def _refuse(self, fault: str) -> NoReturn:
        raise OptionError(f"The condition {options.show(self._text)} {fault}")

    def _plainly_named(self, match: re.Match[str]) -> str:
        if len(match[0]) == 1:  # an open quote, or a comment that would hide the rest
            self._refuse(f"has a stray {match[0]}. {_ALLOWED}")
        if match[1] is None:
            return match[0]
        self._odd_names[name := f"_in_backticks_{len(self._odd_names)}"] = match[1]
        return f" {name} "

    def _all_of(self, node: ast.expr) -> Ways:
        tests: list[Ways] = []
        pending = [node]
        while pending:
            match pending.pop():
                case ast.BoolOp(ast.And(), values):
                    pending += values[::-1]
                case ast.BoolOp(ast.Or(), values):
                    tests.append(self._or_blank(values))
                case ast.Compare(left, signs, rights):
                    for sign, sides in zip(signs, pairwise([left, *rights]), strict=True):
                        tests.append(self._comparison(type(sign), *sides))
                case _:
                    self._refuse(f"has a part that is not a comparison. {_ALLOWED}")
            if len(tests) > _MOST_TESTS or math.prod(filter(None, map(len, tests))) > MOST_RULES:
                self._refuse(f"needs over {_MOST_TESTS} tests, or over {MOST_RULES:,} rules.")
        return [tuple(chain(*each)) for each in product(*tests)]

    def _or_blank(self, values: list[ast.expr]) -> Ways:
        for blank, ways in permutations(map(self._all_of, values) if len(values) == 2 else (), 2):
            match blank:
                case [(Presence(name, True),)] if all(
                    c.feature == name and not isinstance(c, Presence) for c in chain(*ways)
                ):  # the first way takes the blanks
                    first = [tuple([attrs.evolve(c, missing=True) for c in w]) for w in ways[:1]]
                    return (first or blank) + ways[1:]
        self._refuse(
            "uses or, which can only admit blanks, as in age < 18 or age is None. "
            "Write a rule for each side, use in, or put brackets round that part."
        )

    def _comparison(self, sign: type, left: ast.expr, right: ast.expr) -> Ways:
        if not isinstance(left, ast.Name) and sign not in (ast.In, ast.NotIn):
            sign, left, right = _MIRRORED.get(sign, sign), right, left
        feature = self._feature(left)
        if sign in (ast.Is, ast.IsNot):
            if not (isinstance(right, ast.Constant) and right.value is None):
                self._refuse("uses is, which is only for None. Use == for a value.")
            return [(Presence(feature.name, sign is ast.Is),)]
        nodes = [right]
        if sign in (ast.In, ast.NotIn):
            if not (isinstance(right, (ast.List, ast.Tuple, ast.Set)) and right.elts):
                self._refuse("needs a list of values after in, such as ['a', 'b'].")
            sign, nodes = ast.Eq if sign is ast.In else ast.NotEq, right.elts
        values = list(map(self._value, nodes))
        if feature.categories is None:
            return _ranges(feature, sign, sorted({self._edges(feature, each) for each in values}))
        levels = [self._level(feature, each) for each in values]
        if sign not in (ast.Eq, ast.NotEq):
            if feature.scale is None:
                self._refuse(f"needs an order for {feature.name!r}. Give one with ordered=.")
            cut = feature.codes[levels[0]] - (sign in (ast.Lt, ast.GtE))
            lower, higher = feature.categories[:cut], feature.categories[cut:]
            levels = list(lower if sign in (ast.Lt, ast.LtE) else higher)
        return [(Membership(feature.name, tuple(levels), sign is ast.NotEq),)] if levels else []

    def _feature(self, node: ast.expr) -> Feature:
        if not isinstance(node, ast.Name):
            self._refuse(f"has a comparison with no plain column in it. {_ALLOWED}")
        typed = ast.get_source_segment(self._source, node) or ""  # `id` is normalised, as in Python
        if (name := self._odd_names.get(typed, typed)) not in self._features:
            hint = nearest(name, self._features)
            self._refuse(f"names {options.show(name)}, which the table lacks as a column. {hint}")
        if (feature := self._features[name]).left_out:
            way = " To keep it, name it in categorical=." * (feature.left_out == "identifier")
            self._refuse(f"names {name!r}, which is left out as the {feature.left_out}.{way}")
        return feature

    def _value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(str() | int() | float() as value):
                return plain("A condition's value", value)
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as size)):
                return plain("A condition's value", -size)
        self._refuse("has a value that is not a number, quoted text, True or False. " + _ALLOWED)

    def _level(self, feature: Feature, value: Value) -> Value:
        if (level := feature.by_key.get(feature.key(as_category(value)))) is None:
            hint = nearest(value, feature.codes)
            self._refuse(f"names {options.show(value)}, which {feature.name!r} lacks. {hint}")
        return level

    def _edges(self, feature: Feature, value: Value) -> tuple[Bound, Bound]:
        """The last bound that is below a value, and the last that is not above it."""
        if isinstance(scale := feature.scale, Clock):
            moment = from_iso(value) if isinstance(value, str) else None
            if moment is None or is_zoned(moment) != feature.zoned or not 1 < moment.year < 9999:
                example = "2024-03-01 09:00Z" if feature.zoned else "2024-03-01"
                self._refuse(f"must compare {feature.name!r} with text such as {example!r}.")
            below, at = (timestamp_at(micros(moment) - step, feature.zoned) for step in (1, 0))
            return scale.fitted(below), scale.fitted(at)
        if isinstance(value, str):
            self._refuse(f"compares {feature.name!r}, which holds numbers, with text.")
        # Where the column holds 0.1 in four bytes, that is what the writer means by 0.1.
        column = self._training.columns[self._training.schema.positions[feature.name]]
        stored = float(np.float32(value)) if abs(value) < 1e38 and value % 1 else float(value)
        forms = [float(value), *[stored] * bool(stored != value and (column == stored).any())]
        return math.nextafter(min(forms), -math.inf), max(forms)


def _ranges(feature: Feature, sign: type, edges: list[tuple[Bound, Bound]]) -> Ways:
    below, at = edges[0]
    ends = [None, *chain(*edges), None]
    ranges: dict[type, Any] = {
        ast.Lt: [(None, below)],
        ast.LtE: [(None, at)],
        ast.Gt: [(at, None)],
        ast.GtE: [(below, None)],
        ast.Eq: edges,
        ast.NotEq: zip(ends[::2], ends[1::2], strict=True),
    }
    return [(Interval(feature.name, low, high),) for low, high in ranges[sign]]
