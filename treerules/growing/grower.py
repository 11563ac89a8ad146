"""Growing trees a whole level at a time."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treerules.data.targets import Outcomes
from treerules.growing import keys as key_format
from treerules.growing.class_search import ClassSearch
from treerules.growing.impurity import IMPURITIES
from treerules.growing.journal import Journal
from treerules.growing.level import Level, Masses
from treerules.growing.mean_search import MeanSearch
from treerules.growing.orders import BLOCK_ENTRIES, CODE_SHIFT, SAMPLE_MASK, Orders, spans
from treerules.growing.search import Ranks, Search
from treerules.growing.settings import Progress, Settings
from treerules.model.schema import Schema
from treerules.model.values import Flags, Floats, Ints
from treerules.threads import Mapper, in_turn

_SETTLED, _LEFT, _RIGHT = 0, 1, 2
# Below this share of distinct values, finding where they change costs less than scoring every row.
_FEW_VALUES = 0.2
_SMALL_BLOCK = 4096


class Nodes(NamedTuple):
    """Some nodes of one depth."""

    ids: Ints
    roots: Ints  # by node: which of the trees it is in
    sizes: Ints
    samples: Ints  # node after node

    def only(self, wanted: Flags) -> "Nodes":
        """Some of the nodes."""
        samples = self.samples.compress(wanted.repeat(self.sizes))
        return Nodes(self.ids[wanted], self.roots[wanted], self.sizes[wanted], samples)


class Grower:
    """Grows one tree for each run of samples in `entries`, which it uses up.

    `picks[tree, depth]` makes a tree take its second or third best column near the top.
    """

    def __init__(
        self,
        schema: Schema,
        orders: Orders,
        entries: Ints,
        outcomes: Outcomes,
        settings: Settings,
        run: Mapper,
    ) -> None:
        self._schema, self._orders, self._entries = schema, orders, entries
        self._settings, self._run = settings, run
        self._cost = outcomes.cost(schema)
        self._by_mean = schema.criterion == "squared_error" or (
            schema.criterion == "gini" and len(schema.class_codes) <= 2
        )
        n_classes = len(schema.class_codes)
        self._target = (
            outcomes.target.astype(np.min_scalar_type(n_classes)) if n_classes else outcomes.target
        )
        self._width = entries.shape[1]
        self._fate = np.full(
            self._width, _LEFT, np.uint8
        )  # by sample, since the entries last moved
        self._min_rows, self._min_weight = settings.min_samples_leaf, settings.min_weight_leaf
        if outcomes.weight is None:
            self._min_rows, self._min_weight = max(self._min_rows, math.ceil(self._min_weight)), 0
        self._min_weight *= min(schema.class_weight or [1.0])  # masses include class weights

    def grow(
        self, sizes: Sequence[int], journal: Journal, picks: Ints | None, progress: Progress | None
    ) -> None:
        """Grow the trees, whose roots have `sizes` samples, and write them in the journal."""
        roots = np.arange(len(sizes))
        nodes = Nodes(journal.plant(len(sizes)), roots, np.array(sizes), np.arange(self._width))
        cost = np.ones(self._width) if self._cost is None else self._cost
        root_weight = np.add.reduceat(cost, nodes.sizes.cumsum() - nodes.sizes)
        all_work = self._work_left(nodes, 0)
        depth = 0
        while len(nodes.ids):
            nodes, lowest, extent = self._open_nodes(nodes, depth, journal)
            if progress is not None:
                progress(1 - self._work_left(nodes, depth) / all_work if all_work else 1.0)
            if not len(nodes.ids):
                return
            level = Level(nodes.samples, nodes.sizes, self._min_rows)
            search = self._search(level, lowest, extent)
            keys, ranks = self._scan(search)
            pick = (
                picks[nodes.roots, depth] if picks is not None and depth < picks.shape[1] else None
            )
            order, key = self._choose(keys, pick)
            splits = key > 0
            if self._settings.min_gain:
                gains = self._gains(search, key, extent) / root_weight[nodes.roots]
                splits &= gains >= self._settings.min_gain
            nodes = self._divide(nodes, level, order, key * splits, ranks, journal)
            depth += 1

    def _work_left(self, nodes: Nodes, depth: int) -> float:
        """Rows times the levels that they would still need if every cut were even."""
        limit = self._settings.max_depth
        levels = np.log2(nodes.sizes).clip(max=math.inf if limit is None else limit - depth)
        return float((nodes.sizes * levels).sum())

    def _open_nodes(
        self, nodes: Nodes, depth: int, journal: Journal
    ) -> tuple[Nodes, NDArray[Any], NDArray[Any]]:
        """The nodes that may still split, with the lowest target and the range of each."""
        starts = nodes.sizes.cumsum() - nodes.sizes
        journal.arrive(nodes.ids, nodes.sizes, nodes.samples, starts, depth)
        target = self._target.take(nodes.samples)
        lowest = np.minimum.reduceat(target, starts)
        extent = np.maximum.reduceat(target, starts) - lowest
        fewest = max(self._settings.min_samples_split, 2 * self._min_rows)
        is_open = (extent > 0) & (nodes.sizes >= fewest) & (depth != self._settings.max_depth)
        if is_open.all():
            return nodes, lowest, extent
        self._fate[nodes.samples] *= is_open.repeat(nodes.sizes)
        return nodes.only(is_open), lowest[is_open], extent[is_open]

    def _search(self, level: Level, lowest: NDArray[Any], extent: NDArray[Any]) -> Search:
        masses = Masses(level, self._cost, len(self._fate))
        search: Search
        if self._by_mean:
            unit = self._target.take(level.samples).astype(np.float64, copy=False)
            if self._schema.classes is None:
                unit = (unit - level.spread(lowest)) / level.spread(extent)
            search = MeanSearch(level, masses, unit, len(self._fate))
        else:
            search = ClassSearch(level, masses, self._target, IMPURITIES[self._schema.criterion])
        if self._min_weight:
            search.min_mass = masses.scale * (self._min_weight * (1 - 1e-9))
        return search

    def _gains(self, search: Search, key: Ints, extent: NDArray[Any]) -> Floats:
        """The fall in weighted impurity, in the target's units and nudged above rounding."""
        share = key_format.rounded_scores(key) * ((1 + 1e-9) / key_format.FULL_SCORE)
        gains: Floats = share * search.impurity / search.masses.scale
        if not self._by_mean:
            return gains
        return gains * (np.square(extent) if self._schema.classes is None else 2)

    def _scan(self, search: Search) -> tuple[Ints, list[Ranks]]:
        """Move the entries into this level's nodes, and find keys as (orders, nodes)."""
        level, orders, old_width = search.level, self._orders, self._width
        keys = np.empty((len(orders.feature), len(level.sizes)), np.int64)
        has_moved = level.width != old_width or (self._fate == _RIGHT).any()

        def scan(span: slice) -> Ranks | None:
            if has_moved:
                self._regroup(self._entries[span], old_width, level.width)
            block = self._entries[span, : level.width]
            if span.start >= orders.n_numeric:
                prior = self._settings.category_prior
                keys[span], ranks = search.best_of_categories(block, span.start, prior)
                return ranks
            share = orders.distinct[span] * len(level.sizes) ** 0.5
            if block.size > _SMALL_BLOCK and share.clip(max=0.7).mean() < 2 * _FEW_VALUES:
                keys[span] = search.best_between_values(block)
            else:
                keys[span] = search.best_of_all_cuts(block)
            return None

        blocks = spans(0, orders.n_numeric, level.width)
        blocks += spans(orders.n_numeric, len(keys), level.width)
        run = self._run if len(keys) * level.width > 2 * BLOCK_ENTRIES else in_turn
        ranks = [each for each in run(scan, blocks) if each is not None]
        self._width = level.width
        return keys, ranks

    def _regroup(self, block: Ints, old_width: int, width: int) -> None:
        """All left children, then all right ones. Being stable, this keeps each node sorted."""
        entries = block[:, :old_width].ravel()
        fate = self._fate.take(entries & SAMPLE_MASK)
        left, right = (
            entries.compress(fate == side).reshape(len(block), -1) for side in (_LEFT, _RIGHT)
        )
        block[:, : left.shape[1]] = left
        block[:, left.shape[1] : width] = right

    def _choose(self, keys: Ints, pick: Ints | None) -> tuple[Ints, Ints]:
        """Each node's order and key. Ties go to the first column."""
        orders, node = self._orders, np.arange(keys.shape[1])
        best = keys.take(orders.by_feature, axis=0)
        has_twins = len(best) < len(keys)
        if has_twins:
            np.maximum(best, keys.take(orders.twin.take(orders.by_feature), axis=0), out=best)
        scores = key_format.rounded_scores(best)
        if pick is None:
            which = scores.argmax(axis=0)
        else:
            which = np.argsort(-scores, axis=0, kind="stable")[pick.clip(max=len(best) - 1), node]
        order, key = orders.by_feature.take(which), best[which, node]
        if has_twins:
            order = np.where(keys[order, node] == key, order, orders.twin.take(order))
        return order, key

    def _divide(
        self,
        nodes: Nodes,
        level: Level,
        order: Ints,
        key: Ints,
        ranks: list[Ranks],
        journal: Journal,
    ) -> Nodes:
        """Make the cuts, and return the children. A node whose key is 0 stays a leaf."""
        splits, position = key > 0, np.arange(level.width)
        order_at = level.spread(order)
        chosen = self._entries.take(order_at * self._entries.shape[1] + position)
        samples, codes = chosen & SAMPLE_MASK, chosen >> CODE_SHIFT
        last_left = level.spread(key_format.last_left_codes(key))
        splitting = level.spread(splits)
        goes_left = codes <= last_left
        if ranks and len(
            listing := ((order_at >= self._orders.n_numeric) & splitting).nonzero()[0]
        ):
            ends, rank = (
                ranks[0] if len(ranks) == 1 else map(np.concatenate, zip(*ranks, strict=True))
            )
            wanted = order_at.take(listing) * level.width + listing
            cell = ends.searchsorted(wanted)
            goes_left[listing] = rank.take(cell) <= last_left.take(listing)
            once = listing.compress(ends.take(cell) == wanted)
            journal.categories.append(
                (nodes.ids.take(level.node.take(once)), codes.take(once), goes_left.take(once))
            )

        goes_left &= splitting
        goes_right = goes_left ^ splitting
        self._fate[samples] = goes_left + goes_right * np.uint8(_RIGHT)
        starts, sizes = level.starts[splits], level.sizes[splits]
        n_left = np.add.reduceat(goes_left, level.starts, dtype=np.int64)[splits]
        cut = starts + n_left
        landmarks = chosen.take(np.array([starts, cut - 1, cut, starts + sizes - 1]))
        roots = nodes.roots[splits]
        return Nodes(
            journal.split(nodes.ids[splits], order[splits], landmarks),
            np.concatenate([roots, roots]),
            np.concatenate([n_left, sizes - n_left]),
            np.concatenate([samples.compress(goes_left), samples.compress(goes_right)]),
        )
