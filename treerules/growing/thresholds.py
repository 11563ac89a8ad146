"""Short thresholds: 2.5 where a midpoint would give 2.449999988."""

import numpy as np

from treerules.arrays.basics import Flags, Floats

# Decimals are not exact in binary, so "on the edge" and "equally near" allow this share of a step.
_SLACK = 1e-9
_LARGEST_EXACT_POWER = 22


def short_thresholds(low: Floats, high: Floats, whole: Flags) -> Floats:
    """The shortest decimal in the middle half of each gap, nearest its middle; or else `low`."""
    middle, half_width = low / 2 + high / 2, np.maximum(high / 4 - low / 4, 5e-324)
    # The middle half always holds a multiple of the power of ten that fits in it. It holds at most
    # one of the next power up, and anything shorter still would be that same number.
    power = np.floor(np.log10(half_width * 2))
    coarse_middle, coarse_reach = (_shifted(each, -power - 1) for each in (middle, half_width))
    coarse = np.rint(coarse_middle)
    fits = np.abs(coarse - coarse_middle) <= coarse_reach + _SLACK
    digits = np.where(fits, coarse, np.ceil(_shifted(middle, -power) - 0.5 - _SLACK))
    value = _decimal(digits, power + fits)
    usable = (low <= value) & (value < high) & ~(whole & (value != np.rint(value)))
    return np.where(usable, value, low) + 0.0


def _shifted(values: Floats, places: Floats) -> Floats:
    """`values * 10**places`, in two steps so that the factor cannot overflow."""
    half = places // 2
    return np.asarray(values * 10.0**half * 10.0 ** (places - half))


def _decimal(digits: Floats, power: Floats) -> Floats:
    """The float nearest to `digits * 10**power`."""
    size = np.abs(power)
    factor = (10.0 ** np.arange(_LARGEST_EXACT_POWER + 1)).take(size.astype(np.int64), mode="clip")
    values = np.where(power < 0, digits / factor, digits * factor)
    for at in np.flatnonzero(size > _LARGEST_EXACT_POWER):
        values[at] = float(f"{digits[at]:.0f}e{power[at]:.0f}")
    return values
