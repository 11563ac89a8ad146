"""The best test to add to a draft, found by the builder's own search."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treerules.arrays import members_by_group
from treerules.growing.engine.cuts import FULL_SCORE, CutFilter, Cuts, last_left_codes
from treerules.growing.engine.frontier import Frontier
from treerules.growing.engine.rankings import Rankings
from treerules.growing.engine.scorers import MeanScorer
from treerules.growing.engine.search import Choice, Problem, Scores, Search, chosen_cells
from treerules.model.values import Flags, Floats, Ints
from treerules.selection.lists.space import BLANK, Draft, Space, test_of, up_to


class Question(NamedTuple):
    """A draft, and the rows on which a rule that narrows it would be right, or wrong, alone."""

    draft: Draft
    gained: Ints
    lost: Ints


class _NetGain(MeanScorer):
    """Scores a cut by the greater of its two sides' rows gained less rows lost."""

    def __init__(self, frontier: Frontier, is_gained: Flags) -> None:
        n_nodes = len(frontier.sizes)
        super().__init__(frontier, is_gained, np.zeros(n_nodes), np.ones(n_nodes))
        share = frontier.sum(frontier.weighted(is_gained.astype(np.float64))) / frontier.total
        self._net, self._whole = 2 * share - 1, frontier.total
        self._to_net = 2 * self.to_standard_units * np.sqrt(share * (1 - share))

    def score(self, left: NDArray[Any], cuts: Cuts) -> Floats:
        net, shift = self._net.take(cuts.node), left[0] * self._to_net.take(cuts.node)
        best = np.maximum(net * cuts.left + shift, net * cuts.right - shift)
        return np.asarray((best / self._whole.take(cuts.node) + 1) * (FULL_SCORE / 2))


def narrowings(
    questions: Sequence[Question], space: Space, rankings: Rankings, cost: Floats | None
) -> list[list[Draft]]:
    """For each question, its draft with either side of the best cuts added. `cost` is by row."""
    subsets = [np.concatenate([each.gained, each.lost]) for each in questions]
    rows, sizes = np.concatenate(subsets), np.array(list(map(len, subsets)))
    frontier = Frontier(rows, sizes, cost, space.training.n_rows)
    place = np.arange(len(rows)) - frontier.spread(frontier.starts)
    is_gained = place < frontier.spread(np.array([len(each.gained) for each in questions]))
    search = Search(rankings)
    scores = search.score(Problem(frontier, _NetGain(frontier, is_gained), CutFilter(frontier)))
    found: list[list[Draft]] = [[] for _ in questions]
    for pick in range(min(3, len(rankings.by_feature))):
        for node, at, test in _tests(
            search.choose(scores, np.full(len(sizes), pick)), scores, rankings
        ):
            found[node] += [
                space.narrowed(questions[node].draft, at, side) for side in (test, ~test)
            ]
    return found


def _tests(choice: Choice, scores: Scores, rankings: Rankings) -> Iterator[tuple[int, int, int]]:
    """The node, feature and test of each chosen cut."""
    last_left, feature = last_left_codes(choice.key), rankings.feature[choice.ranking].tolist()
    is_numeric = choice.ranking < rankings.n_numeric
    for node in np.flatnonzero(is_numeric & (choice.key > 0)).tolist():
        blanks_first = rankings.twin[choice.ranking[node]] != choice.ranking[node]
        yield node, feature[node], up_to(int(last_left[node])) | (BLANK if blanks_first else 0)
    if (lists := ~is_numeric & (choice.key > 0)).any():
        owner, bins, rank = chosen_cells(rankings, scores, np.where(lists, choice.ranking, -1))
        for node, these in members_by_group(owner):
            codes, is_left = rankings.code_of_bin[bins[these]], rank[these] <= last_left[node]
            # Categories that these rows lack may go with either side.
            yield from (
                (node, feature[node], test_of(codes[side].tolist())) for side in (is_left, ~is_left)
            )
