"""Thresholds that read well: 2.5 where a midpoint would give 2.449999988."""

import numpy as np

from treerules.model import Flags, Floats

# Decimals are not exact in binary, so "on the edge" and "equally near" allow this share of a step.
_SLACK = 1e-9
_LARGEST_EXACT_POWER = 22
# About half of all decimals round up as four-byte floats, so a few neighbours nearly always do.
_NEAREST_FIRST = np.array([0, 1, -1, 2, -2, 3, -3, 4, -4, 5, -5])[:, None]
_MOST_EXTRA_DIGITS = 3


def short_decimals(low: Floats, high: Floats, is_whole: Flags) -> Floats:
    """The shortest decimal in the middle half of each gap, nearest its middle; or else `low`.

    It is one that does not round up as a four-byte float, wherever the gap has such a value. A
    column of those floats then sends it the same way, however it is read.
    """
    middle, reach = low / 2 + high / 2, np.maximum(high / 4 - low / 4, 5e-324)
    # The middle half always holds a multiple of the power of ten that fits in it. It holds at most
    # one of the next power up, and anything shorter still would be that same number.
    power = np.floor(np.log10(reach * 2))
    cuts = np.full(len(low), np.nan)
    gaps = np.arange(len(low))  # those that have no safe cut yet
    for finer in range(-1, _MOST_EXTRA_DIGITS + 1):
        centre, radius = (_shifted(each[gaps], finer - power[gaps]) for each in (middle, reach))
        nearest = np.ceil(centre - 0.5 - _SLACK)
        steps = _NEAREST_FIRST[:1] if finer < 0 else _NEAREST_FIRST
        digits = nearest + steps * np.where(centre >= nearest, 1, -1)  # (steps, gaps)
        values = _decimal(digits, np.broadcast_to(power[gaps] - finer, digits.shape))
        fits = np.abs(digits - centre) <= radius + _SLACK
        fits &= (low[gaps] <= values) & (values < high[gaps])
        fits &= ~is_whole[gaps] | (values == np.rint(values))
        safe = fits & _survives_float32(values)
        is_solved = safe.any(axis=0)
        # Until a safe cut turns up, the first that fits is kept.
        usable = np.where(is_solved, safe, fits & np.isnan(cuts[gaps]))
        found = np.flatnonzero(usable.any(axis=0))
        cuts[gaps[found]] = values[usable.argmax(axis=0)[found], found]
        if not len(gaps := gaps[~is_solved]):
            return np.asarray(cuts + 0.0)
    # A gap too narrow for a short one may still hold a four-byte float itself.
    with np.errstate(over="ignore"):
        single = np.nextafter(high.astype(np.float32), np.float32(-np.inf)).astype(np.float64)
    cuts = np.where(np.isnan(cuts), low, cuts)
    choices = [_survives_float32(cuts), _survives_float32(low), (low <= single) & (single < high)]
    return np.asarray(np.select(choices, [cuts, low, single], cuts) + 0.0)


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
    for cell in zip(*np.nonzero(size > _LARGEST_EXACT_POWER), strict=True):
        values[cell] = float(f"{digits[cell]:.0f}e{power[cell]:.0f}")
    return values
