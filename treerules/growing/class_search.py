"""Scoring cuts by class impurity, at a cost that does not grow with the number of classes.

Moving a sample across a cut changes only its own class's term, by an amount that depends on how
much of that class has moved before it. Sorting by class lines those amounts up; they are then put
back in the column's order and summed.
"""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.growing import subsets
from treerules.growing.impurity import Formula, Impurity
from treerules.growing.level import Cells, Cuts, Level, Masses, starts_after, steps
from treerules.growing.search import Search
from treerules.model.values import Flags, Floats, Ints, gather

# Entropy terms of 1,000 classes sum to less than 10, which leaves room below 2**63.
_TERM_SCALE = 2.0**58
# The most (cell, class) counts that are held at once.
_MOST_COUNTS = 1 << 21


class ClassSearch(Search):
    """Scores for one level. A *run* is one class in one node; runs are sorted by class."""

    def __init__(
        self, level: Level, masses: Masses, labels: NDArray[Any], impurity: Impurity
    ) -> None:
        self.level, self.masses, self._labels, self._impurity = level, masses, labels, impurity
        label = gather(labels, level.samples)
        self._by_class = label.argsort(kind="stable")
        node = gather(level.node, self._by_class)
        run_id = gather(label, self._by_class).astype(np.int64) * len(level.sizes) + node
        run_lasts = np.append((run_id[1:] != run_id[:-1]).nonzero()[0], level.width - 1)
        self._run_sizes = run_lasts + 1 - starts_after(run_lasts)
        self._run_node = gather(node, run_lasts)

        mass = masses.of_samples(gather(level.samples, self._by_class))
        through = gather(mass.cumsum(), run_lasts)
        run_mass = steps(through)
        self._run_before = (through - run_mass).repeat(self._run_sizes)
        self._run_mass = run_mass.repeat(self._run_sizes)
        # Shares of a power of two stay exact, which keeps equal gains equal.
        self._unit = np.ldexp(1.0, -np.frexp(masses.total)[1])
        self._run_unit = gather(self._unit, node)
        self._position_unit = level.spread(self._unit)

        terms = np.zeros(len(level.sizes), np.int64)
        np.add.at(terms, self._run_node, self._term(run_mass * gather(self._unit, self._run_node)))
        self._right_offset = level.spread(terms.cumsum())
        self._left_offset = level.spread(terms) - self._right_offset
        total = masses.total * self._unit
        self._parent = impurity.base(total) - impurity.slope(total) * (terms / _TERM_SCALE)
        self.impurity = self._parent / self._unit
        # Without weights, every order has the same steps, and the same sides at each position.
        self._shared: tuple[tuple[Ints, Ints], Formula] | None = None
        if masses.by_sample is None:
            self._shared = (
                self._steps(mass),
                self._formula(masses.sides(level.samples, Cuts()), Cuts()),
            )

    def _formula(self, sides: tuple[Floats, Floats], cuts: Cuts) -> Formula:
        unit = cuts.of_level(self._position_unit)
        parent = gather(self._parent, cuts.of_level(self.level.node))
        formula = self._impurity.formula(sides[0] * unit, sides[1] * unit, parent, 1 / _TERM_SCALE)
        np.copyto(formula.constant, -np.inf, where=cuts.of_level(self.level.is_last))
        return formula

    def _term(self, share: Floats) -> Ints:
        return (self._impurity.term(share) * _TERM_SCALE).astype(np.int64)

    def _steps(self, mass: Ints) -> tuple[Ints, Ints]:
        """How the left and the right terms change as each sample crosses, in run order."""
        moved = mass.cumsum(axis=-1) - self._run_before
        kept = self._run_mass - moved
        unit = self._run_unit
        gained = self._term(moved * unit) - self._term((moved - mass) * unit)
        lost = self._term(kept * unit) - self._term((kept + mass) * unit)
        return gained, lost

    def score_cuts(self, samples: Ints, cuts: Cuts) -> tuple[Floats, Flags]:
        """The score of each cut through a block, and whether its sides are large enough."""
        by_class = gather(self._labels, samples).argsort(axis=1, kind="stable")
        if len(samples) > 1:
            by_class += np.arange(0, samples.size, self.level.width)[:, None]
        sides = None
        if self._shared is None:
            sides = self.masses.sides(samples, cuts)
            gained, lost = self._steps(self.masses.of_samples(gather(samples, by_class)))
            formula = self._formula(sides, cuts)
        else:
            (gained, lost), formula = self._shared[0], Formula(*map(cuts.of_level, self._shared[1]))

        def running(step: Ints, offset: Ints) -> Floats:
            placed = np.empty(samples.shape, np.int64)
            placed.ravel()[by_class] = step
            terms = cuts.of_block(placed.cumsum(axis=1, out=placed))
            terms += cuts.of_level(offset)
            return terms.astype(np.float64)

        scores = formula.score(
            running(gained, self._left_offset), running(lost, self._right_offset)
        )
        return scores, self.allowed(cuts, sides)

    @cached_property
    def _local_labels(self) -> tuple[Ints, int]:
        """Each sample's class, numbered among those in its node, and the most that a node has."""
        n_classes = np.bincount(self._run_node)
        local = np.empty(len(self._run_node), np.int64)
        firsts = (n_classes.cumsum() - n_classes).repeat(n_classes)
        local[self._run_node.argsort(kind="stable")] = np.arange(len(local)) - firsts
        by_sample = np.empty(len(self._labels), np.int64)
        by_sample[gather(self.level.samples, self._by_class)] = local.repeat(self._run_sizes)
        return by_sample, int(n_classes.max())

    def best_subsets(self, samples: Ints, cells: Cells, prior: float) -> tuple[Ints, Ints]:
        """The best key of each group, and the rank of each cell: 0 for left and 1 for right."""
        labels, n_classes = self._local_labels
        samples, sizes = samples.ravel(), cells.sizes()
        bounds = np.append(cells.group_starts, len(sizes))
        node = gather(self.level.node, gather(cells.position, cells.group_starts))
        limits = subsets.Limits(
            self._impurity,
            gather(self._parent, node),
            self.level.min_rows,
            gather(
                np.zeros(len(self._unit)) if self.min_mass is None else self.min_mass * self._unit,
                node,
            ),
            prior * gather(self.masses.scale * self._unit, node),
        )
        keys, rank = np.zeros(len(node), np.int64), np.zeros(len(sizes), np.int64)
        for groups in _batches(bounds, _MOST_COUNTS // n_classes):
            first, stop = bounds[groups.start], bounds[groups.stop]
            batch = samples[cells.ends[first] + 1 - sizes[first] : cells.ends[stop - 1] + 1]
            slot = np.arange(0, (stop - first) * n_classes, n_classes).repeat(sizes[first:stop])
            mass = None if self.masses.by_sample is None else gather(self.masses.by_sample, batch)
            counts = np.bincount(slot + gather(labels, batch), mass, (stop - first) * n_classes)
            unit = gather(self._position_unit, cells.position[first:stop])
            keys[groups], rank[first:stop] = subsets.best_subsets(
                counts.reshape(-1, n_classes) * unit[:, None],
                sizes[first:stop],
                bounds[groups.start : groups.stop + 1] - first,
                limits.of(groups),
            )
        return keys, rank


def _batches(bounds: Ints, most_cells: int) -> list[slice]:
    """Runs of whole groups, of about `most_cells` cells each."""
    if bounds[-1] <= most_cells:
        return [slice(0, len(bounds) - 1)]
    firsts = np.unique(bounds[:-1] // most_cells, return_index=True)[1].tolist()
    return list(map(slice, firsts, [*firsts[1:], len(bounds) - 1]))
