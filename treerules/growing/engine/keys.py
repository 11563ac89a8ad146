"""One integer per cut, so that a plain maximum finds the best cut and settles ties.

A *score* is the share of its node's impurity that a cut removes, times `FULL_SCORE`. A *key* holds
the score rounded to a whole number, above the cut's code counted downwards. Gains that differ only
by rounding therefore tie, whatever the scale of the data, and the lowest threshold wins the tie.
Key 0 means that no cut is allowed.
"""

import numpy as np

from treerules.arrays.basics import Floats, Ints
from treerules.growing.engine.rankings import CODE_BITS

FULL_SCORE = 2.0**35
_CODE_MASK = (1 << CODE_BITS) - 1
# Adding 2**52 leaves a float's nearest whole number in its low bits. The rest keeps keys above 0.
_FLOOR = 2
_ROUNDER = 2.0**52 + _FLOOR


def make_keys(scores: Floats, codes: Ints | int) -> Ints:
    """The keys of cuts after `codes`. This overwrites `scores`."""
    scores += _ROUNDER
    keys = scores.view(np.int64)
    keys <<= CODE_BITS
    keys -= codes
    return keys


def rounded_scores(keys: Ints) -> Ints:
    """The score in each key. It is negative where no cut is allowed."""
    return ((keys + _CODE_MASK) >> CODE_BITS) - _FLOOR


def last_left_codes(keys: Ints) -> Ints:
    """The highest code that each key's cut sends left."""
    return -keys & _CODE_MASK


def charged(keys: Ints, share: Floats) -> Ints:
    """Keys whose scores are lower by a share of the full one. Any that cannot pay are 0."""
    charge = np.rint(np.minimum(share, 1) * FULL_SCORE).astype(np.int64)
    return np.where(charge <= rounded_scores(keys), keys - (charge << CODE_BITS), 0)
