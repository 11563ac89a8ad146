"""Checks for scalar arguments. Each returns the value as a built-in type, or names the fault."""

import math
import numbers
import reprlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from itertools import count
from typing import Any, SupportsIndex, TypeGuard

from treerules.errors import OptionError, WrongTypeError

Progress = Callable[[float], object]

_BRIEF = reprlib.Repr()
_BRIEF.maxstring = _BRIEF.maxother = 60
_BRIEF.maxlevel = 2


def show(value: object) -> str:
    """A short, one-line repr for use in a message."""
    if isinstance(value, int) and value.bit_length() > 256:
        return "a huge integer"
    return " ".join(_BRIEF.repr(value).splitlines())


def show_some(values: Sequence[object], most: int = 6) -> str:
    """The first few values, and how many more there are."""
    rest = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(show, values[:most])) + rest


def is_whole(value: object) -> TypeGuard[SupportsIndex]:
    """Whether `value` is an integer. Booleans and NumPy's durations claim to be, and are not."""
    return type(value) is int or (
        isinstance(value, numbers.Integral)
        and not isinstance(value, bool)
        and hasattr(value, "__index__")
    )


def whole_number(name: str, value: object, least: int) -> int:
    if not is_whole(value):
        raise WrongTypeError(f"{name} must be a whole number, not {show(value)}.")
    if not least <= int(value) < 2**62:
        raise OptionError(f"{name} must be at least {least} and below 2**62, not {show(value)}.")
    return int(value)


def optional_whole_number(name: str, value: object, least: int) -> int | None:
    return None if value is None else whole_number(name, value, least)


def finite_number(name: str, value: object, least: float = -math.inf) -> float:
    if type(value) is not float and (
        isinstance(value, bool) or not isinstance(value, (int, numbers.Real, Decimal))
    ):
        raise WrongTypeError(f"{name} must be a number, not {show(value)}.")
    try:
        number = float(value)
    except OverflowError, TypeError, ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise OptionError(f"{name} must be a finite number, not {show(value)}.")
    if number < least:
        raise OptionError(f"{name} must be at least {least:g}, not {show(value)}.")
    return number


def of_type(name: str, value: object, kind: Any, wanted: str) -> Any:
    """The value, which must be an instance of `kind`. `wanted` says so in words."""
    if not isinstance(value, kind):
        raise WrongTypeError(f"{name} must be {wanted}, not {show(value)}.")
    return value


def flag(name: str, value: object) -> bool:
    return bool(of_type(name, value, bool, "True or False"))


def text(name: str, value: object) -> str:
    """Text, as an exact `str`."""
    return str.__str__(of_type(name, value, str, "text"))


def one_of[Choice: str](name: str, value: object, choices: Sequence[Choice]) -> Choice:
    if isinstance(value, str) and value in choices:
        return choices[choices.index(value)]
    raise OptionError(f"{name} must be one of {show_some(choices)}, not {show(value)}.")


def items(name: str, value: object) -> tuple[Any, ...]:
    """The items of a list or similar. Text is refused: it would fall apart into letters."""
    if isinstance(value, Iterable) and not isinstance(value, (str, bytes)):
        try:
            return tuple(value)
        except TypeError:  # an array of no dimensions
            pass
    raise WrongTypeError(f"{name} must be a list, not {show(value)}.")


@contextmanager
def reporting(progress: object) -> Iterator[Progress | None]:
    """A user's `progress` option, checked. It is told when the work is done."""
    callback = None if progress is None else of_type("progress", progress, Callable, "a function")
    yield callback
    if callback is not None:
        callback(1.0)


def stages(progress: Progress | None) -> Iterator[Progress | None]:
    """Callbacks for any number of stages. Each takes a fifth of what is left."""
    for stage in count():
        yield portion(progress, 1 - 0.8**stage, 1 - 0.8 ** (stage + 1))


def portion(progress: Progress | None, start: float, stop: float) -> Progress | None:
    """A callback for one stage of a longer job, which runs from `start` to `stop`."""
    if progress is None:
        return None
    return lambda done: progress(min(stop, start + done * (stop - start)))
