"""Keeping every order grouped by node, and finding each node's best cut among them all."""

from typing import NamedTuple

import numpy as np

from treerules.growing.keys import last_left_codes, rounded_scores
from treerules.growing.level import Level
from treerules.growing.orders import BLOCK_ENTRIES, CODE_SHIFT, SAMPLE_MASK, Orders, spans
from treerules.growing.search import Ranks, Search
from treerules.model.values import Flags, Ints, gather
from treerules.threads import Mapper, in_turn

_LEFT, _RIGHT = 1, 2  # and 0 for a sample whose node has become a leaf
# Where under this share of cuts lie between distinct values, finding those costs less than scoring
# every row. Blocks of few entries are not worth the extra calls.
_FEW_VALUES = 0.4
_SMALL_BLOCK = 4096
# On narrower levels, threads spend more time waiting for each other than they save.
FEWEST_SAMPLES_FOR_THREADS = 1 << 16


class Choice(NamedTuple):
    """Each node's best cut."""

    order: Ints
    key: Ints  # 0 where the node stays a leaf
    ranks: list[Ranks]


class Sides(NamedTuple):
    """The samples of a level, by position in the order that their node chose."""

    entries: Ints
    goes_left: Flags
    # One position for each category that a node with a split on categories holds.
    categories: Ints | None


class Scanner:
    """Owns the entries matrix, which it rearranges in place as nodes divide."""

    def __init__(self, orders: Orders, entries: Ints, category_prior: float, run: Mapper) -> None:
        self._orders, self._entries, self._prior, self._run = orders, entries, category_prior, run
        self._width = entries.shape[1]
        self._distinct = orders.distinct.tolist()
        # By sample: where it has gone since the entries last moved.
        self._fate = np.empty(self._width, np.uint8)
        self._is_stale = False

    def follow(self, samples: Ints, n_left: int, is_open: Flags | None) -> None:
        """Note the next level: left children, then right ones. `is_open` is by position."""
        fates = np.empty(len(samples), np.uint8)
        fates[:n_left], fates[n_left:] = _LEFT, _RIGHT
        self._fate.fill(0)
        self._fate[samples] = fates if is_open is None else fates * is_open
        self._is_stale = n_left < self._width or is_open is not None

    def best_cuts(self, search: Search, pick: Ints | None) -> Choice:
        """The best cut of each node or, with `pick`, the best in its runner-up column."""
        level, orders = search.level, self._orders
        keys = np.empty((len(orders.feature), len(level.sizes)), np.int64)

        if self._is_stale and len(keys) * self._width <= BLOCK_ENTRIES:
            self._regrouped(slice(None), level.width)  # one set of calls serves all the orders
            self._is_stale = False

        def scan(span: slice) -> Ranks | None:
            block = self._regrouped(span, level.width)
            if span.start >= orders.n_numeric:
                keys[span], ranks = search.best_of_categories(block, span.start, self._prior)
                return ranks
            keys[span] = self._numeric_keys(search, block, self._distinct[span])
            return None

        blocks = spans(0, orders.n_numeric, level.width)
        blocks += spans(orders.n_numeric, len(keys), level.width)
        run = self._run if level.width >= FEWEST_SAMPLES_FOR_THREADS else in_turn
        ranks = [each for each in run(scan, blocks) if each is not None]
        self._width = level.width
        return Choice(*self._choose(keys, pick), ranks)

    def _regrouped(self, span: slice, width: int) -> Ints:
        """All left children, then all right ones. Being stable, this keeps each node sorted."""
        block = self._entries[span, :width]
        if self._is_stale:
            old = self._entries[span, : self._width].ravel()
            fate = gather(self._fate, old & SAMPLE_MASK)
            left = gather(old, (fate == _LEFT).nonzero()[0]).reshape(len(block), -1)
            right = gather(old, (fate == _RIGHT).nonzero()[0]).reshape(len(block), -1)
            np.concatenate([left, right], axis=1, out=block)
        return block

    def _numeric_keys(self, search: Search, block: Ints, distinct: list[float]) -> Ints:
        if block.size > _SMALL_BLOCK:
            # Values repeat less within a node than within the table.
            rarity = len(search.level.sizes) ** 0.5
            if sum([min(share * rarity, 0.7) for share in distinct]) < _FEW_VALUES * len(block):
                return search.best_between_values(block)
        return search.best_of_all_cuts(block, has_repeats=min(distinct) < 1)

    def _choose(self, keys: Ints, pick: Ints | None) -> tuple[Ints, Ints]:
        """Each node's order and key. Ties go to the first column."""
        orders, node = self._orders, np.arange(keys.shape[1])
        best = keys.take(orders.by_feature, axis=0)
        has_twins = len(best) < len(keys)
        if has_twins:
            np.maximum(best, keys.take(orders.twin[orders.by_feature], axis=0), out=best)
        scores = rounded_scores(best)
        if pick is None:
            which = scores.argmax(axis=0)
        else:
            which = np.argsort(-scores, axis=0, kind="stable")[pick, node]
        order, key = orders.by_feature[which], best[which, node]
        if has_twins:
            order = np.where(keys[order, node] == key, order, orders.twin[order])
        return order, key

    def sides(self, level: Level, choice: Choice) -> Sides:
        """Which way the chosen cuts send each sample."""
        order, key, ranks = choice
        entries = gather(
            self._entries, level.spread(order * self._entries.shape[1]) + level.position
        )
        last_left = level.spread(last_left_codes(key))
        goes_left = entries >> CODE_SHIFT <= last_left
        lists = (order >= self._orders.n_numeric) & (key > 0) if ranks else None
        if lists is None or not np.count_nonzero(lists):
            return Sides(entries, goes_left, None)
        ends, rank = ranks[0] if len(ranks) == 1 else map(np.concatenate, zip(*ranks, strict=True))
        listing = level.spread(lists).nonzero()[0]
        flat = gather(order * level.width, gather(level.node, listing)) + listing
        cell = ends.searchsorted(flat)
        goes_left[listing] = gather(rank, cell) <= gather(last_left, listing)
        return Sides(entries, goes_left, listing.compress(gather(ends, cell) == flat))
