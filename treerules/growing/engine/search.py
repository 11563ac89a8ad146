"""Each node's best cut among all the rankings, and which way that cut sends each sample."""

from functools import partial
from operator import call
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treerules.arrays import gather, starts_of
from treerules.growing.engine.cuts import CutFilter, charged, last_codes, make_keys, rounded_scores
from treerules.growing.engine.frontier import Cells, Frontier
from treerules.growing.engine.rankings import CODE_SHIFT, SAMPLE_MASK, Rankings, along, spans
from treerules.growing.engine.subsets import CellSearch, Scorer
from treerules.model import Array, Flags, Floats, Ints
from treerules.threads import Mapper, in_turn

_LEFT, _RIGHT = 1, 2  # and 0 for a sample whose node has become a leaf
# The most (cell, class) counts that are held at once.
_MOST_COUNTS = 1 << 21
# On narrower frontiers, threads spend more time waiting for each other than they save.
FEWEST_FOR_THREADS = 1 << 16


class Problem(NamedTuple):
    """What is searched at one depth. Arrays are by node."""

    frontier: Frontier
    scorer: Scorer
    cut_filter: CutFilter
    # The share of its impurity that a node is charged for each category past two.
    category_penalty: Floats | None = None


class Scores(NamedTuple):
    """The best cut of each node in each ranking."""

    keys: Ints  # (rankings, nodes)
    categories: list[tuple[Ints, Ints, Ints]]  # the node, bin and rank of cells of categories


class Choice(NamedTuple):
    """One cut for each node."""

    ranking: Ints
    key: Ints  # 0 where the node stays a leaf


class Sides(NamedTuple):
    """How chosen cuts divide a frontier."""

    entries: Ints  # by position: `code << 32 | sample` in the ranking that its node chose
    goes_left: Flags  # by position
    categories: tuple[Ints, Ints, Flags] | None  # each one's node, code and whether it goes left


class Search:
    """Owns the rankings, whose sorted entries it rearranges in place as nodes divide."""

    def __init__(self, rankings: Rankings, run: Mapper = in_turn) -> None:
        self.rankings, self._run = rankings, run
        self._width = rankings.entries.shape[1]
        self._fate: NDArray[np.uint8] | None = None  # by sample: where it has gone since

    def follow(self, samples: Ints, n_left: int, is_open: Flags | None) -> None:
        """Note the next depth's samples, left children first. `is_open` is by position."""
        if len(self.rankings.entries) and (n_left < self._width or is_open is not None):
            fates = np.empty(len(samples), np.uint8)
            fates[:n_left], fates[n_left:] = _LEFT, _RIGHT
            self._fate = np.zeros(self.rankings.entries.shape[1], np.uint8)
            self._fate[samples] = fates if is_open is None else fates * is_open

    def score(self, problem: Problem) -> Scores:
        """Find the best cut of each node in each ranking."""
        rankings, frontier = self.rankings, problem.frontier
        width = len(frontier.samples)
        scores = Scores(np.empty((len(rankings.feature), len(frontier.sizes)), np.int64), [])
        sorted_spans = spans(0, len(rankings.entries), width)
        tasks = [partial(self._scan_sorted, problem, scores, span) for span in sorted_spans]
        for span in spans(0, len(rankings.bins), width):
            for nodes in self._node_batches(problem, span):
                tasks.append(partial(self._scan_binned, problem, scores, span, nodes))
        (self._run if width >= FEWEST_FOR_THREADS else in_turn)(call, tasks)
        self._width, self._fate = width, None
        return scores

    def _regrouped(self, span: slice, width: int) -> Ints:
        """All left children, then all right ones. Being stable, this keeps each node sorted."""
        block = self.rankings.entries[span, :width]
        if self._fate is not None:
            old = self.rankings.entries[span, : self._width].ravel()
            fate = gather(self._fate, old & SAMPLE_MASK)
            left, right = (gather(old, (fate == side).nonzero()[0]) for side in (_LEFT, _RIGHT))
            sides = left.reshape(len(block), -1), right.reshape(len(block), -1)
            np.concatenate(sides, axis=1, out=block)
        return block

    def _scan_sorted(self, problem: Problem, scores: Scores, span: slice) -> None:
        frontier, cut_filter = problem.frontier, problem.cut_filter
        entries = self._regrouped(span, len(frontier.samples))
        codes, samples = entries >> CODE_SHIFT, entries & SAMPLE_MASK
        cuts = cut_filter.through(samples, along(self.rankings.direction[span, None], codes))
        keys = make_keys(problem.scorer.score_sorted(samples, cuts), codes)
        if any(self.rankings.has_repeats[span]) or not cut_filter.allows_any:
            value_changes = np.empty(codes.shape, np.bool_)
            np.not_equal(codes.ravel()[1:], codes.ravel()[:-1], out=value_changes.ravel()[:-1])
            keys *= value_changes & cuts.allowed
        else:
            keys[:, frontier.starts - 1] = 0  # a cut after a node's last sample divides nothing
        np.maximum.reduceat(keys, frontier.starts, axis=1, out=scores.keys[span])

    def _node_batches(self, problem: Problem, span: slice) -> list[slice]:
        """Runs of nodes whose cells, times their classes, fit in memory."""
        sizes, first_bin = problem.frontier.sizes, self.rankings.first_bin
        n_bins, n_lines = first_bin[span.stop] - first_bin[span.start], problem.scorer.n_lines
        if len(sizes) * n_bins * n_lines <= _MOST_COUNTS:
            return [slice(0, len(sizes))]
        counts = np.minimum(sizes * (span.stop - span.start), n_bins) * n_lines
        firsts = np.unique(starts_of(counts) // _MOST_COUNTS, return_index=True)[1].tolist()
        return list(map(slice, firsts, [*firsts[1:], len(sizes)], strict=True))

    def _scan_binned(self, problem: Problem, scores: Scores, span: slice, nodes: slice) -> None:
        rankings, n_sorted = self.rankings, len(self.rankings.entries)
        cells = Cells(rankings, span, problem.frontier, nodes)
        search = CellSearch(cells, problem.scorer, problem.cut_filter)
        keys, rank = search.best(rankings.n_numeric)
        if span.stop + n_sorted > rankings.n_numeric:
            scores.categories.append((cells.node, cells.bin, rank))
            if problem.category_penalty is not None:
                lists = cells.ranking[cells.group_starts] >= rankings.n_numeric
                n_charged = np.maximum(cells.group_sizes - 2, 0) * lists
                keys = charged(keys, n_charged * problem.category_penalty.take(cells.node_of_group))
        scores.keys[n_sorted:][span, nodes] = keys.reshape(-1, span.stop - span.start).T

    def choose(self, scores: Scores, pick: Ints | None = None, monotone_share: float = 1) -> Choice:
        """Each node's best cut or, with `pick`, the best in its runner-up column.

        Ties go to the first column.
        """
        rankings, keys, node = self.rankings, scores.keys, np.arange(scores.keys.shape[1])
        best = keys.take(rankings.by_feature, axis=0)
        has_twins = len(best) < len(keys)
        if has_twins:
            np.maximum(best, keys.take(rankings.twin[rankings.by_feature], axis=0), out=best)
        merit: Array = rounded_scores(best)
        if monotone_share != 1:
            is_monotone = rankings.direction[rankings.by_feature, None] != 0
            merit = merit * np.where(is_monotone, monotone_share, 1)
        if pick is None:
            which = merit.argmax(axis=0)
        else:
            which = np.argsort(-merit, axis=0, kind="stable")[pick, node]
        ranking, key = rankings.by_feature[which], best[which, node]
        if has_twins:
            ranking = np.where(keys[ranking, node] == key, ranking, rankings.twin[ranking])
        return Choice(ranking, key)

    def sides(self, frontier: Frontier, scores: Scores, choice: Choice) -> Sides:
        """Which way the chosen cuts send each sample. That means nothing in a node without one."""
        rankings, (n_sorted, n_samples) = self.rankings, self.rankings.entries.shape
        last_left = last_codes(choice.key)  # by node: a code or, among categories, a rank
        entries = np.empty(len(frontier.node), np.int64)
        if n_sorted:  # a node that chose a binned ranking gets placeholders here
            first = np.minimum(choice.ranking, n_sorted - 1) * n_samples
            entries = rankings.entries.take(frontier.spread(first) + np.arange(len(entries)))
        if not (is_binned := choice.ranking >= n_sorted).any():
            return Sides(entries, (entries >> CODE_SHIFT) <= frontier.spread(last_left), None)
        binned = frontier.spread(is_binned).nonzero()[0]  # positions, which index the next three
        node, samples = frontier.node.take(binned), frontier.samples.take(binned)
        bins = rankings.bins.take(((choice.ranking - n_sorted) * n_samples).take(node) + samples)
        entries[binned] = (rankings.code_of_bin.take(bins) << CODE_SHIFT) | samples
        goes_left = (entries >> CODE_SHIFT) <= frontier.spread(last_left)
        if not (is_categorical := (choice.ranking >= rankings.n_numeric) & (choice.key > 0)).any():
            return Sides(entries, goes_left, None)
        # Among categories, a sample goes the way of its cell.
        chosen = np.where(is_categorical, choice.ranking, -1)
        cell_node, cell_bin, rank = _chosen_cells(rankings, scores, chosen)
        is_left, n_bins = rank <= last_left.take(cell_node), rankings.first_bin[-1]
        these = is_categorical.take(node).nonzero()[0]
        cell = (cell_node * n_bins + cell_bin).searchsorted((node * n_bins + bins).take(these))
        goes_left[binned.take(these)] = is_left.take(cell)
        return Sides(entries, goes_left, (cell_node, rankings.code_of_bin.take(cell_bin), is_left))


def _chosen_cells(rankings: Rankings, scores: Scores, chosen: Ints) -> tuple[Ints, Ints, Ints]:
    """The node, bin and rank of the cells in the ranking that each node has chosen, in order."""
    node, bins, rank = map(np.concatenate, zip(*scores.categories, strict=True))
    kept = (rankings.ranking_of_bin.take(bins) == chosen.take(node)).nonzero()[0]
    kept = kept.take(node.take(kept).argsort(kind="stable"))
    return node.take(kept), bins.take(kept), rank.take(kept)
