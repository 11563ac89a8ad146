"""The best cut of every node in every order, whichever way cuts are scored."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from treerules.growing.keys import charged, make_keys
from treerules.growing.level import Cells, Cuts, Level, Masses, value_changes
from treerules.growing.orders import CODE_SHIFT, SAMPLE_MASK
from treerules.model.values import Flags, Floats, Ints, gather


class Ranks(NamedTuple):
    """How a block's categories were arranged. Those up to some rank go left."""

    ends: Ints  # by cell: its last index, among all orders laid end to end
    rank: Ints


class Search(ABC):
    """Scores the cuts of one level."""

    level: Level
    masses: Masses
    impurity: Floats  # by node, times its mass
    min_mass: Floats | None = None  # by node: the least that either side may weigh
    level_price: Floats | None = None  # by node: the share of its impurity that a level costs

    @abstractmethod
    def score_cuts(self, samples: Ints, cuts: Cuts) -> tuple[Floats, Flags]:
        """The score of each cut through a block, and whether its sides are large enough."""

    @abstractmethod
    def best_subsets(self, samples: Ints, cells: Cells, prior: float) -> tuple[Ints, Ints]:
        """The best key of each group, and the rank of each cell among those that it cuts.

        `prior` is the weight of imagined average rows that each category is ordered with.
        """

    def allowed(self, cuts: Cuts, sides: tuple[Floats, Floats] | None) -> Flags:
        """Whether both sides of each cut have enough rows and enough weight."""
        allowed: Flags = cuts.of_level(self.level.allowed)
        if self.min_mass is None or sides is None:
            return allowed
        is_heavy: Flags = np.minimum(*sides) >= gather(
            self.min_mass, cuts.of_level(self.level.node)
        )
        return is_heavy & allowed

    def best_of_all_cuts(self, entries: Ints, *, has_repeats: bool) -> Ints:
        """Keys as (orders, nodes), scoring every position. Best where values seldom repeat."""
        codes = entries >> CODE_SHIFT
        scores, allowed = self.score_cuts(entries & SAMPLE_MASK, Cuts())
        keys = make_keys(scores, codes)
        # Otherwise only a node's last position is ruled out, and it gains nothing and loses ties.
        if has_repeats or self.level.min_rows > 1 or self.min_mass is not None:
            keys *= value_changes(codes) & allowed
        return np.maximum.reduceat(keys, self.level.starts, axis=1)

    def best_between_values(self, entries: Ints) -> Ints:
        """The same keys, scoring only where the value changes. Best where values repeat."""
        codes = entries >> CODE_SHIFT
        cells = Cells.find(codes, self.level)
        scores, allowed = self.score_cuts(entries & SAMPLE_MASK, Cuts(cells.ends, cells.position))
        keys = make_keys(scores, gather(codes, cells.ends))
        keys *= allowed
        return np.maximum.reduceat(keys, cells.group_starts).reshape(len(entries), -1)

    def best_of_categories(
        self, entries: Ints, first_order: int, prior: float
    ) -> tuple[Ints, Ranks]:
        """Keys as (orders, nodes) for categorical orders. Their codes are ranks."""
        cells = Cells.find(entries >> CODE_SHIFT, self.level)
        keys, rank = self.best_subsets(entries & SAMPLE_MASK, cells, prior)
        ends = cells.ends + first_order * self.level.width
        keys = keys.reshape(len(entries), -1)
        if self.level_price is not None:
            n_levels = np.bincount(cells.group()).reshape(keys.shape)
            keys = charged(keys, np.maximum(n_levels - 2, 0) * self.level_price)
        return keys, Ranks(ends, rank)
