"""Short thresholds: 2.5 where a midpoint would give 2.449999988."""

import numpy as np

from treerules.model.column_types import is_time
from treerules.model.schema import Schema
from treerules.model.values import Flags, Floats, Ints

# Decimals are not exact in binary, so "on the edge" and "equally near" allow this share of a step.
_SLACK = 1e-9
_LARGEST_EXACT_POWER = 22
# About half of all decimals round up as four-byte floats, so a few neighbours nearly always do.
_NEAREST_FIRST = np.array([0, 1, -1, 2, -2, 3, -3, 4, -4, 5, -5])[:, None]
_MOST_EXTRA_DIGITS = 3


def thresholds(low: Floats, high: Floats, feature: Ints, schema: Schema, is_whole: Flags) -> Floats:
    """A cut that reads well in each gap between two values of a feature."""
    on_clock = np.array([is_time(each.type) for each in schema.features])[feature]
    cuts = _short_decimals(low, high, is_whole[feature])
    if on_clock.any():
        cuts[on_clock] = _round_times(low[on_clock], high[on_clock])
    return cuts


def _round_times(low: Floats, high: Floats) -> Floats:
    """Just before the roundest moment above `low` and up to `high`, nearest their middle."""
    middle, cuts = np.floor(low / 2 + high / 2).astype(np.int64).view("M8[us]"), high
    for unit in ("us", "ms", "s", "m", "h", "D", "M"):  # each that fits replaces the last
        edges = middle.astype(f"M8[{unit}]") + np.arange(2)[:, None].astype(f"m8[{unit}]")
        moments = edges.astype("M8[us]").view(np.int64).astype(np.float64)
        distance = np.where(
            (low < moments) & (moments <= high), np.abs(2 * moments - low - high), np.inf
        )
        cuts = np.where(
            np.isfinite(distance).any(axis=0), np.choose(distance.argmin(axis=0), moments), cuts
        )
    return np.nextafter(cuts, -np.inf)


def _short_decimals(low: Floats, high: Floats, is_whole: Flags) -> Floats:
    """The shortest decimal in the middle half of each gap, nearest its middle; or else `low`.

    It is one that does not round up as a four-byte float, wherever the gap has such a value. A
    column of those floats then sends it the same way, however it is read.
    """
    middle, reach = low / 2 + high / 2, np.maximum(high / 4 - low / 4, 5e-324)
    # The middle half always holds a multiple of the power of ten that fits in it. It holds at most
    # one of the next power up, and anything shorter still would be that same number.
    power = np.floor(np.log10(reach * 2))
    cuts, is_safe = np.full(len(low), np.nan), np.zeros(len(low), np.bool_)
    for finer in range(-1, _MOST_EXTRA_DIGITS + 1):
        at = np.flatnonzero(~is_safe)
        centre, radius = (_shifted(each[at], finer - power[at]) for each in (middle, reach))
        nearest = np.ceil(centre - 0.5 - _SLACK)
        digits = nearest + _NEAREST_FIRST[: 1 if finer < 0 else None] * np.where(
            centre >= nearest, 1, -1
        )
        values = _decimal(digits, np.broadcast_to(power[at] - finer, digits.shape))
        fits = (
            (np.abs(digits - centre) <= radius + _SLACK) & (low[at] <= values) & (values < high[at])
        )
        fits &= ~is_whole[at] | (values == np.rint(values))
        safe = fits & _survives_float32(values)
        is_safe[at], column = safe.any(axis=0), np.arange(len(at))
        first = np.where(fits.any(axis=0), values[fits.argmax(axis=0), column], np.nan)
        cuts[at] = np.where(
            is_safe[at],
            values[safe.argmax(axis=0), column],
            np.where(np.isnan(cuts[at]), first, cuts[at]),
        )
        if is_safe.all():
            break
    # A gap too narrow for a short one may still hold a four-byte float itself.
    with np.errstate(over="ignore"):
        single = np.nextafter(high.astype(np.float32), np.float32(-np.inf)).astype(np.float64)
    cuts = np.where(np.isnan(cuts), low, cuts)
    last_resort = np.where(
        _survives_float32(low), low, np.where((low <= single) & (single < high), single, cuts)
    )
    return np.asarray(np.where(_survives_float32(cuts), cuts, last_resort) + 0.0)


def _survives_float32(values: Floats) -> Flags:
    with np.errstate(over="ignore"):
        return np.asarray((values.astype(np.float32) <= values) | (np.abs(values) > 1e38))


def _shifted(values: Floats, places: Floats) -> Floats:
    """`values * 10**places`, in two steps so that the factor cannot overflow."""
    half = places // 2
    return np.asarray(values * 10.0**half * 10.0 ** (places - half))


def _decimal(digits: Floats, power: Floats) -> Floats:
    """The float nearest to `digits * 10**power`."""
    size = np.abs(power)
    factor = (10.0 ** np.arange(_LARGEST_EXACT_POWER + 1)).take(size.astype(np.int64), mode="clip")
    values = np.where(power < 0, digits / factor, digits * factor)
    for at in zip(*np.nonzero(size > _LARGEST_EXACT_POWER), strict=True):
        values[at] = float(f"{digits[at]:.0f}e{power[at]:.0f}")
    return values
