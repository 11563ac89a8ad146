"""Thresholds that read well: `<= 2.5` where a midpoint would give 2.449999988, and `< 1`."""

import numpy as np

from treerules.model import Flags, Floats

# Decimals are not exact in binary, so "on the edge" and "equally near" allow this share of a step.
_SLACK = 1e-9
_LARGEST_EXACT_POWER = 22
_NEAREST_FIRST = np.array([0, 1, -1, 2, -2])[:, None]


@np.errstate(over="ignore", invalid="ignore")
def short_decimals(low: Floats, high: Floats) -> Floats:
    """A bound in each gap: "at most" or "below" the roundest decimal in its middle half.

    A tie goes to "at most", and then to the nearest to the middle. "Below" is held as the float
    just under the decimal. A gap that is too narrow for any decimal gives `low`.
    """
    unit, ends = _last_place(np.array([low, high]))
    middle, reach = ends[0] / 2 + ends[1] / 2, np.maximum(ends[1] / 4 - ends[0] / 4, 5e-324)
    # The middle half always holds a multiple of the power of ten that fits in it. It holds at most
    # one of the next power up, and anything shorter still would be that same number.
    power = np.floor(np.log10(reach * 2 + unit))
    bounds, gaps = low.copy(), np.arange(len(low))  # those that have no bound yet
    for finer in (-1, 0, 1):
        place = power[gaps] - finer
        centre, radius, half = (_shifted(each[gaps], -place) for each in (middle, reach, unit / 2))
        half *= half < 1  # among whole numbers, "at most 4" and "below 5" both reach to 4.5
        nearest = np.ceil(centre - 0.5 - _SLACK)
        steps = _NEAREST_FIRST[:1] if finer < 0 else _NEAREST_FIRST
        digits = nearest + steps * np.where(centre >= nearest, 1, -1)  # (steps, gaps)
        values = _decimal(digits, np.broadcast_to(place, digits.shape))
        found = np.concatenate([values, np.nextafter(values, -np.inf)])
        offset = np.concatenate([digits - centre, centre - digits])
        fits = (-radius - half - _SLACK <= offset) & (offset <= radius + _SLACK)
        fits &= (low[gaps] <= found) & (found < high[gaps]) & _survives_float32(values)
        is_solved = fits.any(axis=0)
        bounds[gaps[is_solved]] = found[fits.argmax(axis=0), np.arange(len(gaps))][is_solved]
        if not len(gaps := gaps[~is_solved]):
            break
    return np.asarray(bounds + 0.0)


def _last_place(ends: Floats) -> tuple[Floats, Floats]:
    """The unit in which the (2, gaps) ends are written, and the ends without four-byte noise.

    It is 1 for whole numbers, 0.01 for cents, and 0 where it is too fine to matter to the gap.
    """
    gap = np.maximum(ends[1] / 2 - ends[0] / 2, 5e-324)
    unit, plain, power = np.zeros(len(gap)), ends, np.floor(np.log10(gap))
    for coarser in (-1, 0, 1):  # each that fits replaces the last
        place = np.broadcast_to(np.minimum(power + coarser, 0), ends.shape)
        rounded = _decimal(np.rint(_shifted(ends, -place)), place)
        fits = ((rounded == ends) | (rounded.astype(np.float32) == ends)).all(axis=0)
        unit, plain = np.where(fits, 10.0 ** place[0], unit), np.where(fits, rounded, plain)
    return unit, plain


def _survives_float32(values: Floats) -> Flags:
    """Whether each stays on its side when it is stored in four bytes: "at most", then "below"."""
    stored = np.where(np.abs(values) > 1e38, values, values.astype(np.float32))
    return np.concatenate([stored <= values, stored >= values])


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
