"""Making frozen objects from fields that are already known to be valid.

Checked constructors cost about ten times as much, which would be most of the time that a large
tree takes to build.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from itertools import pairwise, repeat, starmap
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from treerules.model.values import Ints

Made = TypeVar("Made")


def blanks(cls: type[Made], count: int) -> list[Made]:
    """Instances whose slots are still to be filled."""
    return list(starmap(object.__new__, repeat((cls,), count)))


def fill(cls: type[Made], instances: list[Made], **fields: Iterable[Any]) -> list[Made]:
    """Fill slots a field at a time, in loops that run inside the interpreter.

    `starmap` is twice as fast as `map` here, since `zip` reuses its tuple.
    """
    for name, values in fields.items():
        deque(starmap(getattr(cls, name).__set__, zip(instances, values, strict=False)), maxlen=0)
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


def objects(items: Sequence[Any]) -> NDArray[Any]:
    """An array of the items themselves, whatever they are."""
    return np.fromiter(items, object, len(items))


def runs(owner: Ints, wanted: Ints) -> tuple[Ints, list[slice]]:
    """The entries of each wanted owner, end to end, and its slice of them. `owner` is sorted."""
    starts = owner.searchsorted(wanted)
    sizes = owner.searchsorted(wanted, side="right") - starts
    ends = sizes.cumsum()
    entries = (starts - ends + sizes).repeat(sizes) + np.arange(sizes.sum())
    return entries, list(starmap(slice, pairwise([0, *ends.tolist()])))
