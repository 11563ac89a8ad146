"""Which size a cross-validated curve favours."""

from typing import NamedTuple

import numpy as np

from treerules.arrays.basics import Floats, Ints
from treerules.pruning.curve import last_of_least
from treerules.selection.tuning import TUNING


class Estimate(NamedTuple):
    """Cross-validated losses, by size."""

    loss: Floats
    standard_error: Floats
    # The standard error of the gain over a single leaf, where that is less. An outlier makes every
    # size's loss doubtful, but not the differences between them.
    doubt: Floats


def chosen_size(leaves: Ints, estimate: Estimate, thrift: float = 1.0) -> int:
    """The point with the least `loss + price * log(leaves)`. The last point is a single leaf.

    Readers feel a tree's size by ratios, so each doubling must earn the same amount. The price is
    scaled by the geometric mean of the loss that the best tree removes and the loss that it leaves.
    It vanishes when data has no noise, so an exact rule is found whole, and when there is little to
    gain, so a weak but certain pattern is kept. `thrift` lowers it for a tree that is worth having.
    """
    loss, best = estimate.loss, last_of_least(estimate.loss)
    removed, doubt = loss[-1] - loss[best], estimate.doubt[best]
    price = (
        TUNING.price_of_growth * np.sqrt(removed) * np.sqrt(loss[best])
        + TUNING.price_of_doubt * doubt
    )
    growth = price * np.log(leaves)
    if removed <= TUNING.least_evidence * doubt or loss[-1] <= (loss + growth).min():
        return len(loss) - 1
    return last_of_least(loss + thrift * growth)
