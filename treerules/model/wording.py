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

_MOST_VALUES_SHOWN = 8
_LONGEST_LIST = 120
_FEW_VALUES = 3


def phrase(
    condition: Condition,
    schema: Schema,
    *,
    exact: bool = False,
    folds_lists: bool = True,
    as_written: bool = False,
    above: Condition | None = None,
) -> Phrase:
    """A condition in words. `above` is what is already known of its column.

    `as_written` keeps the side of a set, and any blanks that it admits, whatever training saw.
    """
    name = condition.feature
    feature = schema.features[schema.positions[name]]
    exact = exact or not schema.from_training
    saw_blanks = feature.has_missing and (above is None or above.missing)
    or_missing = condition.missing and (exact or as_written or saw_blanks)
    match condition:
        case Interval():
            if feature.is_binary and not exact and condition.holds(0) != condition.holds(1):
                return Phrase.among(name, [f"{condition.holds(1):d}"], False, or_missing)
            return Phrase.between(name, conditions.comparisons(condition), or_missing)
        case Membership(_, values, negated):
            if not exact and feature.scale and (ends := _ends_of_range(condition, feature)):
                return Phrase.between(name, ends, or_missing)
            # With what is known, a set reads the same in a tree, in its rule and in a report.
            whole = condition if above is None else conditions.both(above, condition)
            seen = None if exact else _as_training_saw_it(whole, feature, or_missing, as_written)
            if seen is None:
                texts = map(value_text, sorted(values, key=feature.codes.__getitem__))
                return Phrase.among(name, texts, negated, or_missing)
            return _folded(seen) if folds_lists else seen
        case Presence():
            return Phrase(value_text(name), "is missing" if condition.missing else "is not missing")
    assert_never(condition)


def _as_training_saw_it(
    condition: Condition, feature: Feature, or_missing: bool, as_written: bool
) -> Phrase | None:
    name, meets = value_text(feature.name), passes(condition, feature.codes)
    if not any(meets):
        return Phrase(name, "is missing") if or_missing else None
    if all(meets) and not as_written:
        return Phrase(name, "is not missing") if feature.has_missing and not or_missing else None
    if feature.kind == "boolean" and condition.holds(True) != condition.holds(False):
        return Phrase(name, "=", ("yes" if condition.holds(True) else "no",), or_missing)
    # The shorter side is listed, but a few values beside "or missing" read best with no "not".
    negated = 2 * sum(meets) > len(meets) and not (or_missing and sum(meets) <= _FEW_VALUES)
    negated = getattr(condition, "negated", False) if as_written else negated
    texts = list(map(value_text, compress(feature.codes, [met != negated for met in meets])))
    if negated and len(texts) == 1:
        return Phrase(name, "is not", tuple(texts), or_missing)
    return Phrase.among(feature.name, texts, negated, or_missing)


def _folded(words: Phrase) -> Phrase:
    listed, n_more = words.values, len(words.values) - _FEW_VALUES
    is_long = len(listed) > _MOST_VALUES_SHOWN or sum(map(len, listed)) > _LONGEST_LIST
    shorter = (*listed[:_FEW_VALUES], f"and {n_more:,} more")
    return words._replace(values=shorter) if is_long and n_more > 1 else words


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
