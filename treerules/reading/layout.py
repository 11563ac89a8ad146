"""Rules and other tables laid out in columns, as text and as HTML."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from treerules.formatting import width_of
from treerules.reading.rule import Rule, headline, notes_of, parts_of, voice_in

# A rule's conditions wrap at this width, and a longer label or title does not widen its column.
_CONDITIONS_WIDTH = 64
_WIDEST_LABEL = 28


def _padded(text: str, width: int) -> str:
    return text + " " * (width - width_of(text))


def _widest(texts: Iterable[str], most: int) -> int:
    return max([width for width in map(width_of, texts) if width <= most], default=0)


def wrapped(parts: Sequence[str]) -> list[str]:
    """Parts joined by "and", with a new line before any that would not fit."""
    lines = list(parts[:1]) or [""]
    for part in parts[1:]:
        if len(lines[-1]) + len(part) + len(" and ") > _CONDITIONS_WIDTH:
            lines.append(f"and {part}")
        else:
            lines[-1] += f" and {part}"
    return lines


def rule_lines(rules: Sequence[Rule], *, exact: bool) -> Iterator[str]:
    """All of a tree's rules: "if, else if, otherwise" for a list, and else one after another."""
    is_list = voice_in(rules[0]).is_list
    bodies = [wrapped(parts_of(rule, exact=exact, stands_alone=not is_list)) for rule in rules]
    openings = [f"{rule.title}: if" if rule.path else f"{rule.title}: always" for rule in rules]
    if is_list:
        openings = ["if", *["else if"] * (len(rules) - 2), ""]
    headlines = list(map(headline, rules))
    margin, label_width = _widest(openings, _WIDEST_LABEL), _widest(headlines, _WIDEST_LABEL)
    width = margin + 1 + _widest(chain.from_iterable(bodies), _CONDITIONS_WIDTH + len("and "))
    gap = "  " if is_list else " "
    for rule, opening, body, lead in zip(rules, openings, bodies, headlines, strict=True):
        if not is_list:  # so that the word "if" lines up too
            title, _, word = opening.rpartition(" ")
            opening = f"{_padded(title, margin - len(word) - 1)} {word}"
        lines = [
            f"{_padded(opening if at == 0 else '', margin)} {line}".rstrip()
            for at, line in enumerate(body)
        ]
        *first, last = lines if opening else ["otherwise"]
        notes = f"rule {rule.number}: {notes_of(rule)}" if is_list else notes_of(rule)
        yield from first
        word = "then" if opening else "    "
        yield (
            f"{_padded(last, width if rule.path else 0)}{gap}{word} "
            f"{_padded(lead, label_width)}{gap}({notes})"
        )
