"""Splits as arrays: what the builder writes and the router reads."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple, assert_never

import numpy as np

from treerules.arrays.basics import Flags, Floats, Ints
from treerules.arrays.shape import NONE, Shape
from treerules.model.column_types import bound_number
from treerules.model.conditions import Condition, Interval, Membership, Presence
from treerules.model.schema import Schema
from treerules.model.splits import Split


class SplitTable(NamedTuple):
    """Questions about single columns, and where each answer leads.

    A question is `value <= threshold`, or "is the category listed?". With neither, only blanks
    answer yes. Question `i` belongs to node `i`. A split that asks several has the others after
    those of the nodes.
    """

    feature: Ints  # by question: a position in the schema, or NONE at a leaf
    threshold: Floats  # by question: NaN where there is none
    blank_is_yes: Flags  # by question
    undeclared_is_yes: Flags  # by question, where the builder has cut an ordered column by rank
    listed_at: Ints  # by listed category: its question. These are sorted, and then the codes
    listed_code: Ints
    yes: Ints  # by question: the next question, or a leaf
    no: Ints

    @classmethod
    def blank(cls, shape: Shape) -> "SplitTable":
        """A table in which yes leads left, and whose questions are still to be filled in."""
        none, size = np.zeros(0, np.int64), len(shape.left)
        feature, threshold = np.full(size, NONE), np.full(size, np.nan)
        blank, undeclared = np.zeros((2, size), np.bool_)
        return cls(feature, threshold, blank, undeclared, none, none, shape.left, shape.right)


class _Question(NamedTuple):
    feature: int
    threshold: float
    codes: Sequence[int]
    admits_blanks: bool
    passes_on_yes: bool


def _questions(condition: Condition, schema: Schema) -> list[_Question]:
    """What a row must pass to meet a condition."""
    at, missing = schema.positions[condition.feature], condition.missing
    feature = schema.features[at]
    match condition:
        case Interval():
            ends = (condition.low, False), (condition.high, True)
            return [
                _Question(at, bound_number(end), (), missing, upper)
                for end, upper in ends
                if end is not None
            ]
        case Membership():
            codes = sorted([feature.codes[value] for value in condition.values])
            return [_Question(at, np.nan, codes, missing, not condition.negated)]
        case Presence():
            return [_Question(at, np.nan, (), missing, missing)]
    assert_never(condition)


def split_table(schema: Schema, shape: Shape, splits: list[Split]) -> SplitTable:
    """The table of a tree's splits, which are given in the order of its branches."""
    left, right = shape.left.tolist(), shape.right.tolist()
    asked = [_Question(NONE, np.nan, (), False, True)] * len(left)
    for node, split in zip(np.flatnonzero(shape.is_branch).tolist(), splits, strict=True):
        asked[node], *others = [q for each in split.side(True) for q in _questions(each, schema)]
        for question in reversed(others):  # a row that passes one goes on to the next
            asked.append(question)
            left.append(left[node])
            right.append(right[node])
            left[node] = len(asked) - 1
    feature, threshold, codes, admits_blanks, passes_on_yes = zip(*asked, strict=True)
    yes, no = np.where(passes_on_yes, [left, right], [right, left])
    listed_at = np.arange(len(asked)).repeat(list(map(len, codes)))
    listed_code = np.fromiter(chain.from_iterable(codes), np.int64)
    blank_is_yes = np.equal(admits_blanks, passes_on_yes)
    return SplitTable(
        np.array(feature),
        np.array(threshold),
        blank_is_yes,
        np.zeros_like(blank_is_yes),
        listed_at,
        listed_code,
        yes,
        no,
    )
