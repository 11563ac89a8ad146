"""What a node remembers of its training rows."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import attrs

from treerules import options
from treerules.errors import InvalidTreeError
from treerules.model import ROUNDING, Value
from treerules.model.values import LARGEST_MAGNITUDE, of_one_kind

MOST_ROWS = 1 << 40
_LARGEST_WEIGHT = LARGEST_MAGNITUDE * 1e12


def _bounded(name: str, value: object, least: float, most: float) -> float:
    if type(value) is float and least <= value <= most:
        return value
    number = options.finite_number(name, value, least)
    if number > most:
        raise InvalidTreeError(f"{name} must be at most {most:g}, not {number:g}.")
    return number


def _row_count(rows: object, weight: float) -> int:
    if rows is None:
        return min(math.ceil(weight), MOST_ROWS)
    if (count := options.whole_number("rows", rows, 0)) > MOST_ROWS:
        raise InvalidTreeError(f"rows must be at most 2**40, not {count}.")
    return count


@attrs.frozen(init=False, weakref_slot=False)
class ClassCounts:
    """The weight of each class among `rows` training rows. Absent classes are left out.

    `rows` defaults to the total weight. When it is 0, no row reached the node in a refit: the
    weights only keep its earlier answer, and count for nothing.

    >>> ClassCounts(["yes", "no"], [5, 2]).counts
    {'no': 2.0, 'yes': 5.0}
    """

    labels: tuple[Value, ...]
    weights: tuple[float, ...]
    rows: int

    def __init__(
        self, labels: Iterable[Value], weights: Iterable[float], rows: int | None = None
    ) -> None:
        names = of_one_kind("the labels", labels)
        given = options.items("weights", weights)
        amounts = [_bounded("a class count", weight, 0, _LARGEST_WEIGHT) for weight in given]
        if not len(set(names)) == len(names) == len(amounts) or not any(amounts):
            raise InvalidTreeError(
                "Class counts need distinct labels, one weight each, and a weight above zero; "
                f"got {options.show(names)} and {options.show(amounts)}."
            )
        present = sorted(pair for pair in zip(names, amounts, strict=True) if pair[1])
        labels, weights = zip(*present, strict=True)
        self.__attrs_init__(labels, weights, _row_count(rows, sum(amounts)))

    @property
    def weight(self) -> float:
        """The total weight of the rows."""
        return sum(self.weights) if self.rows else 0.0

    @property
    def counts(self) -> dict[Value, float]:
        """The weight of each class that has any."""
        return dict(zip(self.labels, self.weights, strict=True)) if self.rows else {}

    def emptied(self) -> ClassCounts:
        """The same answer, backed by no rows."""
        return attrs.evolve(self, rows=0)

    def __add__(self, other: ClassCounts) -> ClassCounts:
        if bool(self.rows) != bool(other.rows):
            return self if self.rows else other
        total: dict[Any, float] = dict(zip(self.labels, self.weights, strict=True))
        for label, weight in zip(other.labels, other.weights, strict=True):
            total[label] = total.get(label, 0.0) + weight
        return ClassCounts(total, total.values(), self.rows + other.rows)


@attrs.frozen(init=False, weakref_slot=False)
class Moments:
    """The mean, weight and centred squared error of `rows` numeric targets.

    `rows` defaults to the weight. When both are 0, no row reached the node in a refit, and the
    mean only keeps its earlier answer. A Poisson tree also keeps `log_sum`, the weighted sum of
    `y * log(y)`, from which its deviance follows.

    >>> Moments(1.0) + Moments(3.0)
    Moments(mean=2.0, weight=2.0, squared_error=2.0, rows=2)
    """

    mean: float
    weight: float
    squared_error: float
    rows: int
    log_sum: float | None = attrs.field(repr=False)

    def __init__(
        self,
        mean: float,
        weight: float = 1.0,
        squared_error: float = 0.0,
        rows: int | None = None,
        *,
        log_sum: float | None = None,
    ) -> None:
        mean = _bounded("mean", mean, -LARGEST_MAGNITUDE, LARGEST_MAGNITUDE)
        weight = _bounded("weight", weight, 0, _LARGEST_WEIGHT)
        largest_error = 4 * weight * LARGEST_MAGNITUDE**2
        squared_error = _bounded("squared_error", squared_error, 0, largest_error)
        rows = _row_count(rows, weight)
        if bool(rows) != bool(weight):
            raise InvalidTreeError(f"{rows} rows cannot have a weight of {weight:g}.")
        log_sum = None if log_sum is None else options.finite_number("log_sum", log_sum)
        self.__attrs_init__(mean, weight, squared_error, rows, log_sum)

    def emptied(self) -> Moments:
        """The same answer, backed by no rows."""
        return Moments(self.mean, 0.0, log_sum=None if self.log_sum is None else 0.0)

    def __add__(self, other: Moments) -> Moments:
        if bool(self.rows) != bool(other.rows):
            return self if self.rows else other
        heavy, light = (self, other) if self.weight >= other.weight else (other, self)
        weight = heavy.weight + light.weight
        share = light.weight / weight if weight else 0.5
        mean, between = pooled(heavy.mean, heavy.weight, light.mean, share)
        squared_error = heavy.squared_error + light.squared_error + between
        log_sum = None if heavy.log_sum is None else heavy.log_sum + (light.log_sum or 0.0)
        return Moments(mean, weight, squared_error, heavy.rows + light.rows, log_sum=log_sum)


def pooled(heavy_mean: Any, heavy_weight: Any, light_mean: Any, light_share: Any) -> Any:
    """The mean of two groups, and the squared error that lies between them. Takes arrays too.

    Stepping from the heavier mean keeps equal means exact, and cannot overshoot.
    """
    gap = light_mean - heavy_mean
    return heavy_mean + gap * light_share, gap * gap * heavy_weight * light_share


def left_is_heavier(left_weight: Any, right_weight: Any) -> Any:
    """Whether the left weight is greater by more than rounding. Takes arrays too."""
    return left_weight > right_weight * (1 + ROUNDING)


Summary = ClassCounts | Moments


def as_summary(value: Summary | Mapping[Any, float] | float) -> Summary:
    """A summary from itself, from counts by label, or from a single numeric target."""
    if isinstance(value, (ClassCounts, Moments)):
        return value
    if isinstance(value, Mapping):
        return ClassCounts(value.keys(), value.values())
    return Moments(options.finite_number("A leaf's summary, unless it is counts by label,", value))
