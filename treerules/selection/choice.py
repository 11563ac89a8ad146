"""Which size a cross-validated curve favours."""

import numpy as np

from treerules.model.values import Floats, Ints
from treerules.pruning.curve import last_of_least

# The price of multiplying the leaves by e: a share of the loss, and a share of its standard error.
_PRICE_OF_GROWTH = 0.057
_PRICE_OF_DOUBT = 0.3
# A tree must beat a single leaf by this many standard errors.
_LEAST_EVIDENCE = 0.75


def chosen_size(leaves: Ints, loss: Floats, standard_error: Floats, thrift: float = 1.0) -> int:
    """The point with the least `loss + price * log(leaves)`. The last point is a single leaf.

    Readers feel a tree's size by ratios, so each doubling must earn the same amount. The price is
    scaled by the geometric mean of the loss that the best tree removes and the loss that it leaves.
    It vanishes when data has no noise, so an exact rule is found whole, and when there is little to
    gain, so a weak but certain pattern is kept.
    """
    best = last_of_least(loss)
    removed, doubt = loss[-1] - loss[best], standard_error[best]
    if removed <= _LEAST_EVIDENCE * doubt:
        return len(loss) - 1
    price = _PRICE_OF_GROWTH * np.sqrt(removed) * np.sqrt(loss[best]) + _PRICE_OF_DOUBT * doubt
    return last_of_least(loss + thrift * price * np.log(leaves))
