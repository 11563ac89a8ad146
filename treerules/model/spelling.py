"""The one rule by which text is matched, and the near misses that it does not cover."""

import re
import string
import unicodedata

# What readers of files turn into blanks, or leave as text, each by its own habit.
NULL_WORDS = ("na", "n/a", "#n/a", "<na>", "nan", "null", "none")

_LOWER_CASE = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
NUMBER_FORM = r"[-+]?[0-9]{1,15}(\.[0-9]*)?"
_NUMBER = re.compile(NUMBER_FORM)


def folded(text: str) -> str:
    """Text without the spaces around it, and with A to Z in lower case.

    These are the only two things that every language and SQL engine does alike.
    """
    text = text.strip(" ")
    return text.lower() if text.isascii() else text.translate(_LOWER_CASE)


def gist(text: str) -> str | float:
    """What text says, whatever its case, Unicode form, spacing, unseen characters or notation."""
    # The dot is what Turkish İ leaves behind in lower case.
    text = unicodedata.normalize("NFKC", text).upper().lower().replace("\u0307", "")
    text = "".join(filter(str.isprintable, " ".join(text.split()))).strip()
    return float(text) if _NUMBER.fullmatch(text) else text
