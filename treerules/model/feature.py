"""What a tree knows about one column."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, pairwise
from typing import Literal, get_args

import attrs

from treerules import options
from treerules.errors import InvalidTreeError
from treerules.model import Direction, Name, Value, values
from treerules.model.column_types import COLUMN_TYPES, ColumnType, Scale, Timestamp, TypeName
from treerules.model.conditions import Condition, Interval, comparisons, passes
from treerules.model.values import ValueKind

DIRECTIONS: tuple[Direction, Direction] = ("up", "down")
LeftOut = Literal["identifier", "groups"]


@attrs.frozen(init=False)
class Feature:
    """A column. Its `type` is "number", or "category" if it has `categories`, unless you say.

    Args:
        name: Text, or a number or tuple if that is how the table names it.
        categories: The values seen in training or, for an ordered column, its levels in order.
        has_missing: Whether training saw blanks.
        takes_booleans: Whether a numeric column also accepts True and False, as 1 and 0.
        type: "number", "category", "ordered", "date" or "timestamp".
        zoned: Whether timestamps carry a time zone, and so are compared as instants.
        exact: Whether case and spaces count in its text. They must if categories differ only so.
        monotone: "up" or "down", if the tree was grown to move one way as the column rises.
        left_out: "identifier" or "groups", if that is why it was not split on.
        is_binary: Whether a numeric column is known to hold only 0 and 1.
    """

    name: Name
    categories: tuple[Value, ...] | None
    has_missing: bool
    takes_booleans: bool
    type: TypeName
    zoned: bool
    exact: bool
    monotone: Direction | None
    left_out: LeftOut | None
    is_binary: bool

    def __init__(
        self,
        name: Name,
        categories: Iterable[Value] | None = None,
        has_missing: bool = False,
        takes_booleans: bool = False,
        *,
        type: TypeName | None = None,
        zoned: bool = False,
        exact: bool = False,
        monotone: Direction | None = None,
        left_out: LeftOut | None = None,
        is_binary: bool = False,
    ) -> None:
        usual = "number" if categories is None else "category"
        type = options.one_of("type", usual if type is None else type, list(COLUMN_TYPES))
        levels = _levels(categories, type)
        self.__attrs_init__(
            values.plain_name(name),
            levels,
            options.flag("has_missing", has_missing),
            _only_for("takes_booleans", takes_booleans, type == "number", "numeric columns"),
            type,
            _only_for("zoned", zoned, type == "timestamp", "timestamps"),
            options.flag("exact", exact) or _needs_exact_matching(levels or ()),
            None if monotone is None else options.one_of("monotone", monotone, DIRECTIONS),
            None if left_out is None else options.one_of("left_out", left_out, get_args(LeftOut)),
            _only_for("is_binary", is_binary, type == "number", "numeric columns"),
        )
        _only_for("monotone", monotone is not None, type != "category", "columns with an order")

    @cached_property
    def column_type(self) -> ColumnType:
        """The object that knows how a column of this `type` is held, cut and written."""
        return Timestamp(zoned=True) if self.zoned else COLUMN_TYPES[self.type]

    @cached_property
    def scale(self) -> Scale | None:
        """The same, if the column is cut along an order, and None if into sets of categories."""
        return self.column_type if isinstance(self.column_type, Scale) else None

    @cached_property
    def kind(self) -> ValueKind:
        """The kind of value that a column of numbers or categories holds."""
        if self.categories is None:
            return "number"
        return values.kind_of(self.categories[0]) if self.categories else "text"

    @cached_property
    def codes(self) -> dict[Value, int]:
        """Each category's code, from 1. Code 0 is missing, and the code after the last is new."""
        return {value: code for code, value in enumerate(self.categories or (), 1)}

    @cached_property
    def by_key(self) -> dict[Value, Value]:
        """Each category, by the `key` of each of its `forms`."""
        own = {self.key(value): value for value in self.codes}
        stored = {(form, value) for key, value in own.items() for form in values.stored_forms(key)}
        n_owners = Counter(form for form, _ in stored)
        return {form: value for form, value in stored if n_owners[form] == 1} | own

    def forms(self, category: Value) -> list[Value]:
        """A category, and any other form that storage gives it, unless another category has it."""
        key = self.key(category)
        others = [form for form in dict.fromkeys(values.stored_forms(key)) if form != key]
        return [category, *[form for form in others if self.by_key.get(form) == category]]

    def key(self, value: Value) -> Value:
        """What is compared when a value is matched to the categories."""
        return values.trimmed_lower(value) if isinstance(value, str) and not self.exact else value


def _only_for(name: str, value: object, applies: bool, what: str) -> bool:
    if options.flag(name, value) and not applies:
        raise InvalidTreeError(f"{name} is for {what}.")
    return bool(value)


def _levels(categories: Iterable[Value] | None, type_name: TypeName) -> tuple[Value, ...] | None:
    if (type_name in ("category", "ordered")) != (categories is not None):
        needs = "needs" if categories is None else "cannot have"
        raise InvalidTreeError(f"A column of the type {type_name!r} {needs} categories.")
    if categories is None or type_name == "category":
        return None if categories is None else values.sorted_categories(categories)
    if len(set(levels := values.ordered_levels(categories))) < len(levels):
        raise InvalidTreeError(f"An order names each level once, unlike {options.show(levels)}.")
    return levels


def _needs_exact_matching(levels: Sequence[Value]) -> bool:
    keys = [values.trimmed_lower(level) for level in levels if isinstance(level, str)]
    return "" in keys or len(set(keys)) < len(keys)


def orders_of(condition: Condition, feature: Feature) -> list[bool]:
    """True if values that meet a condition lie below some that do not, and False if above some."""
    if isinstance(condition, Interval):  # one number, as a special code is, has no place in order
        ends = [] if condition.is_one_number else comparisons(condition)
        return [sign.startswith("<") for sign, _ in reversed(ends)]
    meets = passes(condition, feature.codes)
    return sorted({before for before, after in pairwise(meets) if before != after})


class Input:
    """A column that is asked about, and the categories that are `listed` in questions.

    `predict` and all generated code read this, so they accept and refuse the same values.
    """

    def __init__(self, feature: Feature, listed: frozenset[Value]) -> None:
        self.feature, self.listed = feature, listed

    @cached_property
    def watched(self) -> dict[str | float, str | None]:
        """By `normalized` form, the listed value (or None, for a blank) that other text may mean.

        A near miss of any other category goes the same way as that category, so it does no harm.
        """
        if self.feature.exact:
            return {}
        blanks = ("", *values.NULL_WORDS) if self.feature.has_missing else ("",)
        owner = self.feature.by_key
        texts = [text for text in self._texts if owner[values.trimmed_lower(text)] in self.listed]
        return {**dict.fromkeys(blanks), **{values.normalized(text): text for text in texts}}

    @cached_property
    def known(self) -> tuple[str, ...]:
        """The listed categories, and those like them or like a blank. No other enters any code."""
        return tuple([text for text in self._texts if values.normalized(text) in self.watched])

    @cached_property
    def _texts(self) -> list[str]:
        forms = chain.from_iterable(map(self.feature.forms, self.feature.codes))
        return [form for form in forms if isinstance(form, str)]


def all_inputs(features: Iterable[Feature]) -> dict[Name, Input]:
    """Columns that a new split may ask anything about."""
    return {each.name: Input(each, frozenset(each.codes)) for each in features}
