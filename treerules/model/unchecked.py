"""Making frozen objects from fields that are already known to be valid.

Checked constructors cost about ten times as much, which would be most of the time that a large
tree takes to build.
"""

from collections import deque
from collections.abc import Iterable
from itertools import repeat
from typing import Any, TypeVar

Made = TypeVar("Made")


def blanks(cls: type[Made], count: int) -> list[Made]:
    """Instances whose slots are still to be filled."""
    return list(map(object.__new__, repeat(cls, count)))


def fill(cls: type[Made], instances: list[Made], **fields: Iterable[Any]) -> list[Made]:
    """Fill slots a field at a time, in loops that run inside the interpreter."""
    for name, values in fields.items():
        deque(map(getattr(cls, name).__set__, instances, values), maxlen=0)
    return instances


def many(cls: type[Made], count: int, **fields: Iterable[Any]) -> list[Made]:
    """`count` instances, from one iterable of values per field."""
    return fill(cls, blanks(cls, count), **fields)


def one(cls: type[Made], **fields: object) -> Made:
    """A single instance."""
    instance = object.__new__(cls)
    for name, value in fields.items():
        object.__setattr__(instance, name, value)
    return instance
