"""The questions that a branch can ask. Each yields the conditions of its two sides."""

from collections.abc import Callable, Iterable
from typing import Any, Literal, assert_never

import attrs

from treerules import options
from treerules.errors import InvalidTreeError
from treerules.model import Name, Value
from treerules.model.column_types import Bound, plain_bound
from treerules.model.conditions import Condition, Interval, Membership, Presence
from treerules.model.values import as_category, ordered_levels, plain, plain_name, sorted_categories

Side = Literal["left", "right"]
SIDES: tuple[Side, Side] = ("left", "right")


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
    `value` is a number, a date, a timestamp, or a level of an ordered column.

    >>> [str(side) for side in Threshold("age", 30, missing="right").conditions()]
    ['age <= 30', 'age > 30 or missing']
    """

    feature: Name = attrs.field(converter=plain_name)
    value: Bound = attrs.field(converter=plain_bound)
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

    feature: Name = attrs.field(converter=plain_name)
    values: tuple[Value, ...] = attrs.field(converter=_listed)
    missing: Side | None = attrs.field(default=None, converter=_side)

    def condition(self, is_left: bool) -> Condition:
        """The condition of one side."""
        missing = (self.missing == "left") == is_left
        return Membership(self.feature, self.values, not is_left, missing)


@attrs.frozen(weakref_slot=False)
class IsMissing(_TwoSided):
    """Send rows whose `feature` is missing left, and all others right.

    >>> [str(side) for side in IsMissing("age").conditions()]
    ['age is missing', 'age is not missing']
    """

    feature: Name = attrs.field(converter=plain_name)

    def condition(self, is_left: bool) -> Condition:
        """The condition of one side."""
        return Presence(self.feature, is_left)


def _level(value: Value) -> Value:
    return as_category(plain("A level", value))


@attrs.frozen(weakref_slot=False)
class UpTo(_TwoSided):
    """Send the ordered `levels` up to and including `value` left, and others to `undeclared`.

    By hand, write `Threshold("grade", "B")`, which a tree with an ordered column turns into this.

    >>> [str(side) for side in UpTo("grade", "A", ["A", "B", "C"], "left", "right").conditions()]
    ['grade = A or missing', 'grade != A']
    """

    feature: Name = attrs.field(converter=plain_name)
    value: Value = attrs.field(converter=_level)
    levels: tuple[Value, ...] = attrs.field(converter=ordered_levels)
    missing: Side | None = attrs.field(default=None, converter=_side)
    undeclared: Side = "right"

    def __attrs_post_init__(self) -> None:
        options.one_of("undeclared", self.undeclared, SIDES)
        if self.value not in self.levels[:-1]:
            raise InvalidTreeError(
                f"{options.show(self.feature)} cannot be cut at {options.show(self.value)}. "
                f"It can be cut after {options.show_some(self.levels[:-1])}."
            )

    def condition(self, is_left: bool) -> Condition:
        """The condition of one side. It lists the levels that no undeclared value goes with."""
        cut = self.levels.index(self.value) + 1
        lists_left = self.undeclared == "right"
        listed = self.levels[:cut] if lists_left else self.levels[cut:]
        missing = (self.missing == "left") == is_left
        return Membership(self.feature, listed, is_left != lists_left, missing)


def _checked(condition: Condition) -> Condition:
    """A condition that was made by hand, with its parts checked and as built-in types."""
    options.of_type("A condition", condition, Condition, "an Interval, Membership or Presence")
    name, missing = plain_name(condition.feature), options.flag("missing", condition.missing)
    match condition:
        case Interval(_, None, None):
            raise InvalidTreeError("An Interval needs low or high. For blanks, use Presence.")
        case Interval(_, low, high):
            low, high = (None if end is None else plain_bound(end) for end in (low, high))
            return Interval(name, low, high, missing)
        case Membership():
            if not (values := sorted_categories(condition.values)):
                raise InvalidTreeError("A Membership needs a value. For blanks, use Presence.")
            return Membership(name, values, options.flag("negated", condition.negated), missing)
        case Presence():
            return Presence(name, missing)
    assert_never(condition)


def _conditions(conditions: Iterable[Condition]) -> tuple[Condition, ...]:
    checked = tuple(map(_checked, options.items("conditions", conditions)))
    if not checked:
        raise InvalidTreeError("AllOf needs at least one condition.")
    return checked


@attrs.frozen(weakref_slot=False)
class AllOf:
    """Send rows that meet every condition left, and all others right.

    A chain of these, each with a leaf on its left, is a rule list.

    >>> young_pro = AllOf([Interval("age", high=30), Membership("plan", ["pro"])])
    >>> tree = Tree(Branch(young_pro, Leaf({"yes": 5}), Leaf({"no": 9})))
    >>> predict_one(tree, {"age": 25, "plan": "pro"})
    'yes'
    """

    conditions: tuple[Condition, ...] = attrs.field(converter=_conditions)

    def side(self, is_left: bool) -> tuple[Condition, ...]:
        """The conditions that the rows of one side meet. Those on the right share none."""
        return self.conditions if is_left else ()


Split = Threshold | InSet | IsMissing | UpTo | AllOf


def check_split(split: object) -> Any:
    return options.of_type("split", split, Split, "a Threshold, InSet, IsMissing or AllOf")


def with_blanks_sent(split: Split, side: Side) -> Split:
    """The split with missing values going to `side`, if it had left that open."""
    match split:
        case Threshold() | InSet() | UpTo():
            return attrs.evolve(split, missing=side) if split.missing is None else split
        case IsMissing() | AllOf():
            return split
    assert_never(split)


def renamed(split: Split, name_of: Callable[[Name], Name]) -> Split:
    """The same question, asked of columns with other names."""
    if isinstance(split, AllOf):
        return AllOf([attrs.evolve(c, feature=name_of(c.feature)) for c in split.conditions])
    name = name_of(split.feature)
    return split if name == split.feature else attrs.evolve(split, feature=name)
