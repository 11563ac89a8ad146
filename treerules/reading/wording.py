"""The one wording of a condition, for text, explanations and diagrams.

It speaks of what training saw. The exact wording, which is the condition's own, covers every case.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, assert_never

from treerules.formatting import value_text
from treerules.model.column_types import bound_text, comparison
from treerules.model.conditions import Condition, Interval, Membership, Presence
from treerules.model.feature import Feature
from treerules.model.schema import Schema
from treerules.model.values import Value

_MOST_VALUES_SHOWN = 8
_LONGEST_LIST = 120
_VALUES_BEFORE_A_COUNT = 3


class Phrase(NamedTuple):
    """A condition in parts, as in `18 <` `age` `<=` `65` `or missing`."""

    name: str
    relation: str
    values: tuple[str, ...] = ()
    or_missing: bool = False
    low: str = ""  # what stands before the name

    def __str__(self) -> str:
        listed = ", ".join(self.values)
        parts = (
            self.low,
            self.name,
            self.relation,
            f"{{{listed}}}" if self.relation.endswith("in") else listed,
        )
        return " ".join(filter(None, parts)) + (" or missing" if self.or_missing else "")


def phrase(
    condition: Condition, feature: Feature, *, exact: bool, above: Condition | None = None
) -> Phrase:
    """A condition in words. `above` is what is already known of its column."""
    name = value_text(feature.name)
    or_missing = (
        condition.missing and (exact or feature.has_missing) and (above is None or above.missing)
    )
    match condition:
        case Interval(_, low, high, _):
            lower, upper = (
                None if end is None else comparison(end, is_upper=up)
                for end, up in ((low, False), (high, True))
            )
            return _range(name, lower, upper, or_missing)
        case Membership(_, values, negated, _):
            seen = (
                None if exact else _as_training_saw_it(name, condition, feature, above, or_missing)
            )
            in_order = sorted(values, key=feature.codes.__getitem__)
            return seen or _set(name, list(map(value_text, in_order)), negated, or_missing)
        case Presence():
            return Phrase(name, "is missing" if condition.missing else "is not missing")
    assert_never(condition)


def _range(
    name: str, lower: tuple[str, Any] | None, upper: tuple[str, Any] | None, or_missing: bool
) -> Phrase:
    sign, value = upper or lower or ("", "")
    low = f"{bound_text(lower[1])} {lower[0].replace('>', '<')}" if lower and upper else ""
    return Phrase(name, sign, (bound_text(value),), or_missing, low)


def _set(name: str, texts: Sequence[str], negated: bool, or_missing: bool) -> Phrase:
    relations = ("=", "!=") if len(texts) == 1 else ("in", "not in")
    return Phrase(name, relations[negated], tuple(texts), or_missing)


def _as_training_saw_it(
    name: str, condition: Membership, feature: Feature, above: Condition | None, or_missing: bool
) -> Phrase | None:
    if feature.type == "ordered" and (stretch := _stretch(name, condition, feature, or_missing)):
        return stretch
    reaching = list(feature.codes) if above is None else _meeting(above, feature.codes)
    meeting = _meeting(condition, reaching)
    failing = _meeting(condition._replace(negated=not condition.negated), reaching)
    if not meeting:
        return Phrase(name, "is missing") if or_missing else None
    if not failing:
        return Phrase(name, "is not missing") if feature.has_missing and not or_missing else None
    if feature.kind == "boolean":
        return Phrase(name, "=", ("yes" if meeting[0] else "no",), or_missing)
    negated = len(failing) < len(meeting)
    texts = list(map(value_text, failing if negated else meeting))
    if negated and len(texts) == 1:
        return Phrase(name, "is not", tuple(texts), or_missing)
    is_long = len(texts) > _MOST_VALUES_SHOWN or sum(map(len, texts)) > _LONGEST_LIST
    if is_long and (more := len(texts) - _VALUES_BEFORE_A_COUNT) > 1:
        texts[_VALUES_BEFORE_A_COUNT:] = [f"… {more + _VALUES_BEFORE_A_COUNT:,} values"]
    return _set(name, texts, negated, or_missing)


def _meeting(condition: Condition, values: Iterable[Value]) -> list[Value]:
    if not isinstance(condition, Membership):
        return [value for value in values if condition.holds(value)]
    listed = set(condition.values)
    return [value for value in values if (value in listed) != condition.negated]


def _stretch(name: str, condition: Membership, feature: Feature, or_missing: bool) -> Phrase | None:
    """Levels that are neighbours in their order, by the ends of their range."""
    levels = _meeting(condition, feature.codes)
    if not 0 < len(levels) < len(feature.codes):
        return None
    first, last = feature.codes[levels[0]], feature.codes[levels[-1]]
    if last - first >= len(levels) or 1 < first == last < len(feature.codes):
        return None
    lower, upper = (">=", levels[0]), ("<=", levels[-1])
    return _range(
        name, lower if first > 1 else None, upper if last < len(feature.codes) else None, or_missing
    )


def all_of(phrases: Sequence[Phrase], *, has_more: bool = False) -> list[str]:
    """Phrases as the parts of one rule, in brackets where "or" could be misread."""
    is_alone = len(phrases) == 1 and not has_more
    return [f"({each})" if each.or_missing and not is_alone else str(each) for each in phrases]


def closing_line(schema: Schema, *, exact: bool) -> list[str]:
    """What the rules leave unsaid, in one line, or in none if there is nothing."""
    notes = []
    if schema.from_training and not exact:
        notes.append(
            "Blanks and values that training never saw have a place too: to_text(tree, "
            "exact=True) shows it."
        )
    return [" ".join(notes)] if (notes := notes + left_out_notes(schema)) else []


def left_out_notes(schema: Schema, quoted: Callable[[str], str] = value_text) -> list[str]:
    """The columns that learning never saw, for every output. `quoted` makes their names safe."""
    notes = []
    for why, role in (("identifier", "an identifier"), ("groups", "the groups")):
        if names := [quoted(str(each.name)) for each in schema.features if each.left_out == why]:
            notes.append(f"Left out as {role}: {', '.join(names)}.")
    return notes
