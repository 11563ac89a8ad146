"""The one wording of a condition, for text, tables, explanations and diagrams.

It speaks of what training saw. The exact wording, which is the condition's own, covers every case.
"""

from collections.abc import Callable, Sequence
from itertools import compress
from typing import assert_never

from treerules.formatting import value_text
from treerules.model import conditions
from treerules.model.column_types import Bound
from treerules.model.conditions import Condition, Interval, Membership, Phrase, Presence, passes
from treerules.model.feature import Feature
from treerules.model.schema import Schema

UNSEEN = "Blanks and values that training never saw have a place too"
_MOST_VALUES_SHOWN = 8
_LONGEST_LIST = 120
_VALUES_BEFORE_A_COUNT = 3


def phrase(
    condition: Condition, schema: Schema, *, exact: bool = False, above: Condition | None = None
) -> Phrase:
    """A condition in words. `above` is what is already known of its column."""
    name = condition.feature
    feature = schema.features[schema.positions[name]]
    exact = exact or not schema.from_training
    may_be_missing = exact or (feature.has_missing and (above is None or above.missing))
    or_missing = condition.missing and may_be_missing
    match condition:
        case Interval():
            return Phrase.between(name, conditions.comparisons(condition), or_missing)
        case Membership(_, values, negated):
            seen = None if exact else _as_training_saw_it(condition, feature, above, or_missing)
            texts = map(value_text, sorted(values, key=feature.codes.__getitem__))
            return seen or Phrase.among(name, texts, negated, or_missing)
        case Presence():
            return Phrase(value_text(name), "is missing" if condition.missing else "is not missing")
    assert_never(condition)


def _as_training_saw_it(
    condition: Membership, feature: Feature, above: Condition | None, or_missing: bool
) -> Phrase | None:
    if feature.scale and (ends := _ends_of_range(condition, feature)):
        return Phrase.between(feature.name, ends, or_missing)
    name, reaching = value_text(feature.name), list(feature.codes)
    if above is not None:
        reaching = list(compress(reaching, passes(above, reaching)))
    meets = passes(condition, reaching)
    if not any(meets):
        return Phrase(name, "is missing") if or_missing else None
    if all(meets):
        return Phrase(name, "is not missing") if feature.has_missing and not or_missing else None
    if feature.kind == "boolean":
        return Phrase(name, "=", ("yes" if condition.holds(True) else "no",), or_missing)
    negated = 2 * sum(meets) > len(meets)  # the shorter side is listed
    texts = [value_text(each) for each, met in zip(reaching, meets, strict=True) if met != negated]
    if negated and len(texts) == 1:
        return Phrase(name, "is not", tuple(texts), or_missing)
    is_long = len(texts) > _MOST_VALUES_SHOWN or sum(map(len, texts)) > _LONGEST_LIST
    if is_long and len(texts) > _VALUES_BEFORE_A_COUNT + 1:
        texts[_VALUES_BEFORE_A_COUNT:] = [f"… {len(texts):,} values"]
    return Phrase.among(feature.name, texts, negated, or_missing)


def _ends_of_range(condition: Membership, feature: Feature) -> list[tuple[str, Bound]]:
    """Levels that are neighbours in their order, as comparisons. Any others give none."""
    levels = list(compress(feature.codes, passes(condition, feature.codes)))
    if not levels:
        return []
    first, last = feature.codes[levels[0]], feature.codes[levels[-1]]
    if last - first >= len(levels) or 1 < first == last < len(feature.codes):
        return []
    ends = [(">=", levels[0])] if first > 1 else []
    return [*ends, ("<=", levels[-1])] if last < len(feature.codes) else ends


def all_of(phrases: Sequence[Phrase], *, has_more: bool = False) -> list[str]:
    """Phrases as the parts of one rule, in brackets where "or" could be misread."""
    is_alone = len(phrases) == 1 and not has_more
    return [f"({each})" if each.or_missing and not is_alone else str(each) for each in phrases]


def left_out_notes(schema: Schema, quoted: Callable[[str], str] = value_text) -> list[str]:
    """The columns that learning never saw, for every output. `quoted` makes their names safe."""
    notes = []
    for why, role in (("identifier", "an identifier"), ("groups", "the groups")):
        if names := [quoted(str(each.name)) for each in schema.features if each.left_out == why]:
            notes.append(f"Left out as {role}: {', '.join(names)}.")
    return notes


def closing_line(schema: Schema, *, exact: bool) -> list[str]:
    """What the rules leave unsaid, in one line, or in none if there is nothing."""
    notes = left_out_notes(schema)
    if schema.from_training and not exact:
        notes.insert(0, f"{UNSEEN}: to_text(tree, exact=True) shows it.")
    return [" ".join(notes)] if notes else []
