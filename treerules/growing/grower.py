"""Growing trees a whole level at a time."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treerules.data.targets import Outcomes
from treerules.growing.class_search import ClassSearch
from treerules.growing.impurity import IMPURITIES
from treerules.growing.journal import Journal
from treerules.growing.keys import FULL_SCORE, rounded_scores
from treerules.growing.level import Level, Masses
from treerules.growing.mean_search import MeanSearch
from treerules.growing.orders import CODE_SHIFT, SAMPLE_MASK
from treerules.growing.scanning import Choice, Scanner
from treerules.growing.search import Search
from treerules.growing.settings import Progress, Settings
from treerules.model.schema import Schema
from treerules.model.values import Floats, Ints, gather


class Nodes(NamedTuple):
    """The nodes of one depth: all the left children, and then all the right ones."""

    ids: Ints
    roots: Ints  # by node: which of the trees it is in
    sizes: Ints
    samples: Ints  # node after node
    n_left: int  # the number of samples in left children


class OpenNodes(NamedTuple):
    """The nodes of one depth that may still split, with the range of each one's targets."""

    ids: Ints
    roots: Ints
    level: Level
    lowest: NDArray[Any]
    extent: NDArray[Any]


class Grower:
    """Grows one tree for each run of samples in the scanner, and notes it in the journal."""

    def __init__(
        self,
        schema: Schema,
        outcomes: Outcomes,
        settings: Settings,
        scanner: Scanner,
        journal: Journal,
    ) -> None:
        self._schema, self._settings = schema, settings
        self._scanner, self._journal = scanner, journal
        self._target, self._weight = outcomes
        self._cost = outcomes.cost(schema)
        if n_classes := len(schema.class_codes):
            self._target = self._target.astype(np.min_scalar_type(n_classes))
        self._by_mean = schema.criterion != "entropy" and n_classes <= 2
        self._min_rows, self._min_weight = settings.min_samples_leaf, settings.min_weight_leaf
        if outcomes.weight is None:
            self._min_rows, self._min_weight = max(self._min_rows, math.ceil(self._min_weight)), 0
        self._min_weight *= min(schema.class_weight or [1.0])  # masses include class weights
        self._fewest_to_split = max(settings.min_samples_split, 2 * self._min_rows)

    def grow(
        self, root_sizes: Sequence[int], picks: Ints | None, progress: Progress | None
    ) -> None:
        """Grow the trees. `picks[tree, depth]` makes one take a runner-up column near its top."""
        sizes, n_samples = np.array(root_sizes), len(self._target)
        ids = self._journal.plant(len(sizes))
        nodes = Nodes(ids, np.arange(len(sizes)), sizes, np.arange(n_samples), n_samples)
        weight = (
            sizes if self._cost is None else np.add.reduceat(self._cost, sizes.cumsum() - sizes)
        )
        depth = 0
        while len(nodes.ids) and (opened := self._open(nodes, depth)) is not None:
            if progress is not None:
                progress(1 - self._work(opened.level.sizes, depth) / self._work(sizes, 0))
            search = self._search(opened)
            pick = None if picks is None or depth >= picks.shape[1] else picks[opened.roots, depth]
            choice = self._scanner.best_cuts(search, pick)
            if self._settings.min_gain:
                gains = self._gains(search, choice.key, opened.extent) / weight[opened.roots]
                choice.key[gains < self._settings.min_gain] = 0
            del search  # it is as large as several columns
            nodes = self._divide(opened, choice)
            depth += 1

    def _work(self, sizes: Ints, depth: int) -> float:
        """Rows times the levels that they would still need if every cut were even."""
        limit = self._settings.max_depth
        levels = np.log2(sizes).clip(max=math.inf if limit is None else limit - depth)
        return float((sizes * levels).sum())

    def _open(self, nodes: Nodes, depth: int) -> OpenNodes | None:
        ids, roots, sizes, samples, n_left = nodes
        starts = sizes.cumsum() - sizes
        self._journal.arrive(ids, sizes, samples, starts, depth)
        if depth == self._settings.max_depth:
            return None
        target = gather(self._target, samples)
        lowest = np.minimum.reduceat(target, starts)
        extent = np.maximum.reduceat(target, starts) - lowest
        may_split = extent > 0
        if self._fewest_to_split > 2:
            may_split &= sizes >= self._fewest_to_split
        kept = may_split.nonzero()[0]
        if not len(kept):
            return None
        is_open = may_split.repeat(sizes) if len(kept) < len(ids) else None
        self._scanner.follow(samples, n_left, is_open)
        level = Level(
            samples if is_open is None else samples.compress(is_open), sizes[kept], self._min_rows
        )
        return OpenNodes(ids[kept], roots[kept], level, lowest[kept], extent[kept])

    def _search(self, nodes: OpenNodes) -> Search:
        level, n_samples = nodes.level, len(self._target)
        masses = Masses(level, self._cost, n_samples)
        search: Search
        if self._by_mean:
            unit = gather(self._target, level.samples).astype(np.float64, copy=False)
            if self._schema.classes is None:
                unit -= level.spread(nodes.lowest)
                unit /= level.spread(nodes.extent)
            search = MeanSearch(level, masses, unit, n_samples)
        else:
            search = ClassSearch(level, masses, self._target, IMPURITIES[self._schema.criterion])
        if self._min_weight:
            search.min_mass = np.asarray(masses.scale * (self._min_weight * (1 - 1e-9)))
        if self._settings.level_price:
            weight = level.sizes if self._weight is None else level.sum(self._weight[level.samples])
            search.level_price = self._settings.level_price / weight
        return search

    def _gains(self, search: Search, key: Ints, extent: NDArray[Any]) -> Floats:
        """The fall in weighted impurity, in the target's units and nudged above rounding."""
        share = rounded_scores(key) * ((1 + 1e-9) / FULL_SCORE)
        gains: Floats = share * search.impurity / search.masses.scale
        if not self._by_mean:
            return gains
        return gains * (np.square(extent) if self._schema.classes is None else 2)

    def _divide(self, nodes: OpenNodes, choice: Choice) -> Nodes:
        """Make the cuts, and return the children."""
        level = nodes.level
        entries, goes_left, listed = self._scanner.sides(level, choice)
        if listed is not None:
            seen = nodes.ids[level.node[listed]], entries[listed] >> CODE_SHIFT, goes_left[listed]
            self._journal.categories.append(seen)
        splits = choice.key.nonzero()[0]
        goes_right = ~goes_left
        if len(splits) < len(level.sizes):
            splitting = level.spread(choice.key > 0)
            goes_left &= splitting
            goes_right &= splitting
        left, right = goes_left.nonzero()[0], goes_right.nonzero()[0]
        n_left = np.bincount(gather(level.node, left), minlength=len(level.sizes))[splits]
        starts, sizes, roots = level.starts[splits], level.sizes[splits], nodes.roots[splits]
        cut = starts + n_left
        landmarks = entries[np.array([starts, cut - 1, cut, level.lasts[splits]])]
        return Nodes(
            self._journal.split(nodes.ids[splits], choice.order[splits], landmarks),
            np.concatenate([roots, roots]),
            np.concatenate([n_left, sizes - n_left]),
            gather(entries, np.concatenate([left, right])) & SAMPLE_MASK,
            len(left),
        )
