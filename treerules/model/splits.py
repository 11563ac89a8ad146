"""The three questions that a branch can ask. Each yields the conditions of its two sides."""

from collections.abc import Iterable
from typing import Literal

import attrs

from treerules import options
from treerules.errors import InvalidTreeError, WrongTypeError
from treerules.model.conditions import Condition, Interval, Membership, Presence
from treerules.model.values import Value, sorted_categories

Side = Literal["left", "right"]
SIDES: tuple[Side, Side] = ("left", "right")


def _feature(name: str) -> str:
    return options.text("feature, a column's name,", name)


def _threshold(value: float) -> float:
    return options.finite_number("A threshold", value)


def _side(side: Side | None) -> Side | None:
    return None if side is None else options.one_of("missing", side, SIDES)


def _listed(values: Iterable[Value]) -> tuple[Value, ...]:
    listed = sorted_categories(values)
    if not listed:
        raise InvalidTreeError("InSet needs at least one value. To split on blanks use IsMissing.")
    return listed


class _TwoSided:
    __slots__ = ()

    def condition(self, is_left: bool) -> Condition:
        raise NotImplementedError

    def side(self, is_left: bool) -> tuple[Condition, ...]:
        """The conditions that the rows of one side meet. Everything else reads a split by this."""
        return (self.condition(is_left),)

    def conditions(self) -> tuple[Condition, Condition]:
        """The conditions of the left and the right side. Any value meets exactly one."""
        return self.condition(True), self.condition(False)


@attrs.frozen(weakref_slot=False)
class Threshold(_TwoSided):
    """Send rows with `feature <= value` left, and missing values to the side `missing`.

    With `missing=None`, `split_at` learns the side, and `Branch` takes the heavier one.

    >>> [str(side) for side in Threshold("age", 30, missing="right").conditions()]
    ['age <= 30', 'age > 30 or missing']
    """

    feature: str = attrs.field(converter=_feature)
    value: float = attrs.field(converter=_threshold)
    missing: Side | None = attrs.field(default=None, converter=_side)

    def condition(self, is_left: bool) -> Condition:
        """The condition of one side."""
        if is_left:
            return Interval(self.feature, None, self.value, self.missing == "left")
        return Interval(self.feature, self.value, None, self.missing != "left")


@attrs.frozen(weakref_slot=False)
class InSet(_TwoSided):
    """Send rows whose `feature` is one of `values` left, and all others, new ones included, right.

    `missing` is as for `Threshold`.

    >>> [str(side) for side in InSet("plan", ["pro", "team"], missing="left").conditions()]
    ['plan in {pro, team} or missing', 'plan not in {pro, team}']
    """

    feature: str = attrs.field(converter=_feature)
    values: tuple[Value, ...] = attrs.field(converter=_listed)
    missing: Side | None = attrs.field(default=None, converter=_side)

    def condition(self, is_left: bool) -> Condition:
        """The condition of one side."""
        return Membership(
            self.feature, self.values, not is_left, (self.missing == "left") == is_left
        )


@attrs.frozen(weakref_slot=False)
class IsMissing(_TwoSided):
    """Send rows whose `feature` is missing left, and all others right.

    >>> [str(side) for side in IsMissing("age").conditions()]
    ['age is missing', 'age is not missing']
    """

    feature: str = attrs.field(converter=_feature)

    def condition(self, is_left: bool) -> Condition:
        """The condition of one side."""
        return Presence(self.feature, is_left)


Split = Threshold | InSet | IsMissing


def check_split(split: object) -> Split:
    """`split`, if it is one."""
    if not isinstance(split, (Threshold, InSet, IsMissing)):
        raise WrongTypeError(
            f"split must be a Threshold, InSet or IsMissing, not {options.show(split)}."
        )
    return split
