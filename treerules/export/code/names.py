"""Column names as identifiers."""

import re
import unicodedata
from collections.abc import Callable, Iterable

from treerules import options
from treerules.errors import OptionError
from treerules.model.values import Name

# C99 guarantees that 63 characters tell names apart.
_LONGEST = 56


def words(text: str) -> frozenset[str]:
    """The names in a list that is written as running text."""
    return frozenset(text.split())


def identifiers(
    names: Iterable[Name], is_reserved: Callable[[str], bool], *, ascii_only: bool = True
) -> dict[Name, str]:
    """A distinct identifier for each name. Names that need no change are the first to be served."""
    stems = {name: _stem(str(name), is_reserved, ascii_only) for name in names}
    chosen: dict[Name, str] = {name: stem for name, stem in stems.items() if stem == name}
    taken, last_suffix = set(chosen), dict[str, int]()
    for name, stem in stems.items():
        candidate = stem
        while name not in chosen and (candidate in taken or is_reserved(candidate)):
            last_suffix[stem] = last_suffix.get(stem, 1) + 1
            candidate = f"{stem.rstrip('_')}_{last_suffix[stem]}"
        taken.add(chosen.setdefault(name, candidate))
    return {name: chosen[name] for name in stems}


def _stem(name: str, is_reserved: Callable[[str], bool], ascii_only: bool) -> str:
    if ascii_only:
        name = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    # Python reads identifiers in this normal form, so names must differ in it.
    letters = [c if f"a{c}".isidentifier() else " " for c in unicodedata.normalize("NFKC", name)]
    stem = "_".join("".join(letters).split()).lstrip("_")[:_LONGEST]
    if not stem.isidentifier():
        stem = f"x_{stem}" if stem else "x"
    return f"{stem}_" if is_reserved(stem) else stem


def function_name(name: object, is_reserved: Callable[[str], bool], language: str) -> str:
    """A user's `name` option, which is used as it is or not at all."""
    text = options.text("name", name)
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", text) or is_reserved(text):
        raise OptionError(
            f"name must be letters, digits and underscores that {language} and the generated code "
            f"do not already use, not {options.show(text)}."
        )
    return text
