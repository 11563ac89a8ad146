"""The changes that the search can make to one rule: grow it, refine it, or move its bounds."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from treerules.arrays import sum_by
from treerules.model import Array, Flags, Floats, Ints
from treerules.selection.lists import cuts, tuning
from treerules.selection.lists.cuts import Body, passes
from treerules.selection.lists.listing import Problem, length_of

# What a rule saves, from the (gained, lost) of the rows that it takes.
type Worth = Callable[[Floats], Floats]


class Stake(NamedTuple):
    """The rows that a rule could take, and what each would gain by that or, if negative, lose."""

    rows: Ints
    gain: Floats

    def where(self, is_kept: Flags) -> Stake:
        kept = is_kept.nonzero()[0]
        return Stake(self.rows.take(kept), self.gain.take(kept))

    def whole(self) -> Floats:
        """All that can be gained, and lost."""
        return sum_by((self.gain < 0).view(np.int8), np.abs(self.gain), 2)


def stake_of(problem: Problem, gain_of_a_case: Floats, reaches: Flags) -> Stake:
    gain = gain_of_a_case * problem.weight
    rows = (reaches & ((gain if problem.cases is None else problem.cases) != 0)).nonzero()[0]
    return Stake(rows, gain.take(rows))


def _measured(
    problem: Problem, stake: Stake, bins: Array, n_bins: int, sets: Any = 0, n_sets: int = 1
) -> Floats:
    """Histograms of (gained, lost, and any cases) for sets of rows, as (measures, sets, bins)."""
    count = partial(cuts.histograms, bins, n_bins, stake.rows)
    found = count(sets + n_sets * (stake.gain < 0), np.abs(stake.gain), 2 * n_sets)
    if problem.cases is not None:
        found = np.append(found, count(sets + 0 * stake.rows, problem.cases[stake.rows], n_sets))
    return found.reshape(-1, n_sets, n_bins)


def _allowed(problem: Problem, values: Floats, taken: Floats, *bodies: Body) -> Floats:
    """Rule out what takes too few cases and, for each of some bodies, one column too many."""
    if problem.cases is not None:
        values[taken[2] < problem.limits.least_cases * (1 - 1e-9)] = -np.inf
    for place, body in enumerate(bodies):
        if len(used := {cut.column for cut in body}) >= problem.limits.most_conditions:
            values[place, ~np.isin(problem.grid.offers.column, list(used))] = -np.inf
    return values


def _foil_gain(taken: Floats, rate: float) -> Any:
    """Quinlan's measure, which favours rules that keep most of what can be gained."""
    return taken[0] * np.log((taken[0] / rate + 1) / (taken[0] + taken[1] + 1))


def _score_test(taken: Floats, rate: float) -> Any:
    """Half the signed chi-square of a rule's rows against the rate, which favours pure rules."""
    excess = taken[0] - (size := taken[0] + taken[1]) * rate
    return excess * np.abs(excess) / ((size + 1) * (2 * rate * (1 - rate)))


def grown(
    problem: Problem,
    stake: Stake,
    price: float,
    body: Body = (),
    measures: Any = (_foil_gain, _score_test),
) -> Iterator[tuple[Body, Stake]]:
    """Rules that grow one cut at a time by each measure, with their rows, while they might pay."""
    grid, (gained, lost) = problem.grid, stake.whole().tolist()
    can_pay = gained > price * (length_of(body) + 1) and lost > price * bool(body) + 1e-9 * gained
    if not can_pay or len(body) == tuning.LONGEST_GROWN:
        return
    by_bin = _measured(problem, stake, grid.bins, len(grid.edge_of_bin))
    taken, (order,) = cuts.passing(grid, by_bin, gained / lost)
    penalty, by_cut = tuning.LUCK_OF_A_CUT * (grid.offers.length - 1), dict[Any, Any]()
    for measure in measures:
        (values,) = _allowed(
            problem, measure(taken, gained / (gained + lost)) - penalty, taken, body
        )
        if values.max(initial=0) > 1e-6:
            by_cut.setdefault(cuts.best_cut(grid, values, order), []).append(measure)
    for cut, own_measures in by_cut.items():
        left = stake.where(passes(cut, grid.columns, stake.rows))
        yield (*body, cut), left
        yield from grown(problem, left, price, (*body, cut), own_measures)


def refined(problem: Problem, body: Body, stake: Stake, worth: Worth, price: float) -> Body:
    """The body once no cut is worth dropping, replacing or adding. It is empty if it does not pay.

    One histogram weighs all of these. Set `i` has the rows that pass every cut but the `i`th, and
    the last set those that pass all.
    """
    grid, reached = problem.grid, -np.inf
    while True:
        count, failed = len(body), np.zeros(len(stake.rows), np.int64)
        for place, cut in enumerate(body):  # any two of these add up to over twice the count
            failed += ~passes(cut, grid.columns, stake.rows) * (2 * count - place)
        is_near = failed <= 2 * count
        sets = np.minimum(2 * count - failed.compress(is_near), count)
        by_bin = _measured(
            problem, stake.where(is_near), grid.bins, len(grid.edge_of_bin), sets, count + 1
        )
        by_bin[:, :-1] += by_bin[:, -1:]
        bases = [body[:place] + body[place + 1 :] for place in range(count + 1)]
        prices = price * np.array(list(map(length_of, bases)))
        taken = by_bin[:, :, : grid.first_bins[1]].sum(axis=2)
        plain = _allowed(problem, worth(taken) - prices, taken)
        plain[0] -= 0 if count > 1 else np.inf
        here, gain, loss = worth(taken[:2, -1:] + [[0, 1, 0], [0, 0, 1]]).tolist()
        taken, orders = cuts.passing(
            grid, by_bin, (here - loss) / (gain - here) if gain > here else 1
        )
        values = _allowed(problem, worth(taken) - price * grid.offers.length, taken, *bases)
        best = np.concatenate([plain, values.max(axis=1, initial=-np.inf) - prices])
        # Each change must beat all that went before, so that rounding cannot lead in a circle.
        if max(reached, plain[-1]) >= best.max() - 1e-8 * (abs(best.max()) + prices[-1]):
            return body if plain[-1] > 1e-9 else ()
        reached = best.max()
        is_longer, place = divmod(cuts.highest(best).item(0), count + 1)
        new = [cuts.best_cut(grid, values[place], orders[place])] if is_longer else []
        body = (*body[:place], *new, *body[place + 1 :])


def sharpened(problem: Problem, body: Body, stake: Stake, worth: Worth, _: float) -> Body:
    """The body with each bound at its best place among all its column's values, not only bins."""
    columns, moved = problem.grid.columns, list(body)
    for place, cut in enumerate(body):
        if isinstance(cut.values, int) and cut.values:
            own, (_feature, ranks, edges) = stake, columns[cut.column]
            for other in moved[:place] + moved[place + 1 :]:
                own = own.where(passes(other, columns, own.rows))
            by_rank = _measured(problem, own, ranks[:, None], edges.item(-1) + 1)[:, 0]
            below = by_rank[:, 1:].cumsum(axis=1)
            taken = below[:, -1:] - below[:, :-1] if cut.negated else below[:, :-1]
            taken += cut.takes_blanks * by_rank[:, :1]
            ties = cuts.highest(_allowed(problem, worth(taken), taken))
            moved[place] = cut._replace(values=ties.item(len(ties) // 2) + 1)
    return tuple(moved)
