"""What the search can do to one rule: grow it, refine its cuts, or move its bounds."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from treerules.arrays import sum_by
from treerules.model import Array, Flags, Floats, Ints
from treerules.selection.lists import cuts, tuning
from treerules.selection.lists.cuts import TOLERANCE, Body, length_of, passes
from treerules.selection.lists.listing import Problem
from treerules.selection.lists.objectives import Goal

type Stake = tuple[Ints, Floats]  # the rows that matter to a rule, and what each would gain by it
type Worth = Callable[[Floats], Any]


class Place(NamedTuple):
    """Where a rule stands. If it takes a row, a case gains `gains.flat[cells[row]]`, or loses."""

    problem: Problem
    reaches: Flags
    cells: Array
    gains: Floats
    price: float

    def stake(self, among: Flags | bool) -> Stake:
        rows, cases = (self.reaches & among).nonzero()[0], self.problem.cases
        gain = self.gains.take(self.cells.take(rows)) * self.problem.weight.take(rows)
        kept = ((gain if cases is None else cases.take(rows)) != 0).nonzero()[0]
        return rows.take(kept), gain.take(kept)

    def worth(self) -> Worth:
        """What a rule here saves, from the sums of what its rows lose and gain."""
        if not isinstance(goal := self.problem.objective, Goal):
            return lambda taken: taken[1] - taken[0]
        whole = sum_by(self.problem.target, self.problem.weight, 2)
        alarms, hits = whole - _lost_and_gained(self.stake(True)[1])  # of the other rules
        without = goal.loss_of((alarms, hits), whole)
        return lambda taken: without - goal.loss_of((alarms + taken[0], hits + taken[1]), whole)


def _lost_and_gained(gain: Floats) -> Floats:
    return sum_by((gain > 0).view(np.int8), np.abs(gain), 2)


def _by_bin(
    problem: Problem, bins: Array, stake: Stake, sets: Any, shape: tuple[int, int]
) -> Floats:
    """What sets of rows lose and gain, and any cases, as (those measures, sets, bins)."""
    (rows, gain), first_bin, size = stake, sets * shape[1], shape[0] * shape[1]
    found = cuts.histograms(bins, rows, first_bin + size * (gain > 0), np.abs(gain), 2 * size)
    if problem.cases is not None:
        first_bin = np.broadcast_to(first_bin, rows.shape)
        found = np.append(found, cuts.histograms(bins, rows, first_bin, problem.cases[rows], size))
    return found.reshape(-1, *shape)


def _allowed(problem: Problem, values: Floats, taken: Floats, *bodies: Body) -> Floats:
    """Rule out what takes too few cases and, for each of some bodies, one column too many."""
    if problem.cases is not None:
        values[taken[2] < problem.least_cases * (1 - TOLERANCE)] = -np.inf
    for own, body in enumerate(bodies):
        if len(used := {cut.column for cut in body}) >= problem.most_conditions:
            values[own, ~np.isin(problem.grid.offers.column, list(used))] = -np.inf
    return values


def _foil_gain(lost: Floats, gained: Floats, rate: float) -> Any:
    """Quinlan's measure, which favours rules that keep most of what can be gained."""
    return gained * np.log((gained / rate + 1) / (lost + gained + 1))


def _score_test(lost: Floats, gained: Floats, rate: float) -> Any:
    """Half the signed chi-square of a rule's rows against the rate, which favours pure rules."""
    excess = gained - (size := lost + gained) * rate
    return excess * np.abs(excess) / ((size + 1) * (2 * rate * (1 - rate)))


def grown(place: Place) -> Iterator[tuple[Body, Ints]]:
    """Rules that grow one cut at a time by each measure, while they might pay, and their rows."""
    problem, grid, price = place.problem, place.problem.grid, place.price
    penalty = tuning.LUCK_OF_A_CUT * (grid.offers.length - 1)
    pending: list[Any] = [((), *place.stake(True), (_foil_gain, _score_test))]
    for body, rows, gain, measures in pending:
        lost, gained = _lost_and_gained(gain).tolist()
        is_pure = lost <= max(price if body else 0, TOLERANCE * gained)
        if is_pure or gained <= price * (length_of(body) + 1) or len(body) == tuning.LONGEST_GROWN:
            continue
        by_bin = _by_bin(problem, grid.bins, (rows, gain), 0, (1, len(grid.edge_of_bin)))
        taken, (order,) = cuts.passing(grid, by_bin, gained / lost)
        measures_by_cut = defaultdict(list)
        for measure in measures:
            values = measure(taken[0], taken[1], gained / (gained + lost)) - penalty
            if _allowed(problem, values, taken, body).max(initial=0) > TOLERANCE * gained:
                measures_by_cut[cuts.best_cut(grid, values[0], order)].append(measure)
        for cut, own_measures in measures_by_cut.items():
            kept = passes(cut, grid, rows).nonzero()[0]
            pending.append(((*body, cut), rows.take(kept), gain.take(kept), own_measures))
            yield pending[-1][:2]


def _without_each_cut(place: Place, body: Body) -> Floats:
    """Histograms of the rows that pass all cuts but the first, and so on, and then all cuts."""
    grid, count = place.problem.grid, len(body)
    # A row that fails only cut `i` adds up to `2 * count - i`, and one that fails two to more.
    failed = np.zeros(len(place.reaches), np.int16)
    for own, cut in enumerate(body):
        failed += ~passes(cut, grid) * np.int16(2 * count - own)
    stake = place.stake(failed <= 2 * count)
    sets = np.minimum(2 * count - failed.take(stake[0]), count, dtype=np.int64)
    by_bin = _by_bin(place.problem, grid.bins, stake, sets, (count + 1, len(grid.edge_of_bin)))
    by_bin[:, :-1] += by_bin[:, -1:]
    return by_bin


def _exchange_rate(worth: Worth, taken: Floats) -> float:
    """How much more gain makes up for a little more loss."""
    here, with_loss, with_gain = worth(taken[:2, None] + np.eye(2, 3, 1)).tolist()
    return float((here - with_loss) / (with_gain - here)) if with_gain > here else 1.0


def refined(place: Place, body: Body) -> Body:
    """The body once no cut is worth dropping, replacing or adding, or none if it does not pay."""
    problem, grid, price, worth = place.problem, place.problem.grid, place.price, place.worth()
    reached = -np.inf  # each change must beat this too, so that rounding cannot lead in a circle
    while True:
        bases = [body[:own] + body[own + 1 :] for own in range(len(body) + 1)]  # the last is whole
        by_bin, prices = _without_each_cut(place, body), price * np.array([*map(length_of, bases)])
        taken = by_bin[:, :, : grid.first_bins[1]].sum(axis=2)
        alone = np.where(list(map(len, bases)), _allowed(problem, worth(taken), taken), -np.inf)
        taken, orders = cuts.passing(grid, by_bin, _exchange_rate(worth, taken[:, -1]))
        with_a_cut = _allowed(problem, worth(taken) - price * grid.offers.length, taken, *bases)
        values = np.array([alone, with_a_cut.max(axis=1, initial=-np.inf)]) - prices
        now, best = values[0, -1], values.max()
        if max(reached, now) >= best - TOLERANCE * (abs(best) + prices[-1]):
            return body if now > TOLERANCE else ()
        gets_a_cut, own = divmod(cuts.highest(values.ravel()).item(0), len(bases))
        new = [cuts.best_cut(grid, with_a_cut[own], orders[own])] if gets_a_cut else []
        body, reached = (*body[:own], *new, *body[own + 1 :]), best


def sharpened(place: Place, body: Body) -> Body:
    """The body with each bound at its best place among all its column's values, not only bins."""
    problem, grid, worth, moved = place.problem, place.problem.grid, place.worth(), list(body)
    for own, cut in enumerate(body):
        if isinstance(cut.values, int) and cut.values:
            others = [passes(each, grid) for each in moved[:own] + moved[own + 1 :]]
            stake = place.stake(reduce(np.logical_and, others, place.reaches))
            _, ranks, edges = grid.columns[cut.column]
            by_rank = _by_bin(problem, ranks[:, None], stake, 0, (1, edges.item(-1) + 1))[:, 0]
            below = by_rank[:, 1:].cumsum(axis=1)
            taken = below[:, -1:] - below[:, :-1] if cut.negated else below[:, :-1]
            taken += cut.takes_blanks * by_rank[:, :1]
            ties = cuts.highest(_allowed(problem, worth(taken), taken))
            moved[own] = cut._replace(values=ties.item(len(ties) // 2) + 1)
    return tuple(moved)
