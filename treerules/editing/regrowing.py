"""Dividing one node on its rows: as the builder would, or by a split that is made by hand."""

import math
from collections.abc import Iterable, Mapping
from itertools import compress, product
from typing import Any, cast

import attrs
import numpy as np

from treerules import options
from treerules.arrays.flat import flatten
from treerules.arrays.stats import Stats, tally
from treerules.arrays.to_nodes import make_tree, rooted, with_root
from treerules.data.encoding import column_positions
from treerules.data.tables import read_table
from treerules.data.training import TrainingSet, check_target, with_monotone
from treerules.editing import counting
from treerules.editing.edits import leaf_at, refuse_to_drop_overrides
from treerules.errors import DataError, OptionError
from treerules.formatting import amount, plural, text_table
from treerules.growing import Settings, checked_settings
from treerules.growing.forest import grow_one
from treerules.model import ROUNDING, Array, Direction, Floats, Name
from treerules.model.conditions import Presence
from treerules.model.criteria import Criterion
from treerules.model.feature import Feature, all_inputs, orders_of
from treerules.model.nodes import Branch, heavier_side
from treerules.model.schema import Schema
from treerules.model.splits import SIDES, Split, check_split, with_blanks_sent
from treerules.model.summaries import Summary
from treerules.model.tree import Tree, descend, inputs, path_to, replaced
from treerules.model.validation import fitting_split
from treerules.model.wording import phrase
from treerules.routing.probes import Probes, solved
from treerules.routing.router import router
from treerules.routing.scoring import Tally
from treerules.threads import thread_count


class NodeRows:
    """The rows that reach a node, with some `features` as the builder takes them."""

    def __init__(self, rows: Tally, path: str, features: Iterable[Feature]) -> None:
        tree, here = rows.tree, counting.rows_at(rows, path)
        self.outcomes, self.bounds = rows.outcomes.take(here), _bounds(tree, path)
        self.n_table_rows, self.table_cost = int(rows.counts().sum()), float(rows.cost.sum())
        self.columns = {}
        for position in sorted(tree.schema.positions[feature.name] for feature in features):
            values = rows.rows.columns[position][:][here]
            self.columns[position] = _fit_to_cut(values, tree.schema.features[position])


def regrow(
    tree: Tree,
    at: str | int,
    X: Any,
    y: Any,
    *,
    columns: Iterable[Name] | None = None,
    criterion: Criterion | None = None,
    max_depth: int | None = None,
    min_samples_split: float = 2,
    min_samples_leaf: float = 1,
    min_gain: float = 0.0,
    monotone: Mapping[Any, Direction] | None = None,
    sample_weight: Any = None,
    progress: options.Progress | None = None,
    threads: int | None = None,
) -> Tree:
    """Grow the node at a path or rule number again, as `build` would. Pass the training table.

    `columns` are those that it may ask about, and `max_depth` counts from the node. A share of the
    rows is one of the whole table. It keeps the tree's monotone constraints, and any that you add.

    >>> X, y = {"x": [1, 2, 3, 4]}, ["a", "b", "b", "c"]
    >>> regrow(build(X, y, max_depth=1), 2, X, y).n_leaves
    3
    """
    path = path_to(tree, at)
    refuse_to_drop_overrides(descend(tree, path)[1], f"Regrowing {path!r}")
    tree, node = _rows_to_split(tree, path, X, y, sample_weight, columns)
    counting.refuse_other_rows(tree, path, node.outcomes)
    features = with_monotone(tree.schema.features, monotone)
    criterion = tree.schema.criterion if criterion is None else criterion
    growing = attrs.evolve(tree.schema, features=features, criterion=criterion)
    check_target(growing, node.outcomes.target)
    limits = max_depth, min_samples_split, min_samples_leaf, min_gain
    settings = checked_settings(node.n_table_rows, *limits)
    share = node.outcomes.cost_or_ones(growing).sum() / node.table_cost
    settings = settings._replace(min_gain=settings.min_gain / share, bounds=node.bounds)
    training = TrainingSet(growing, node.columns, node.outcomes)
    with options.reporting(progress) as callback:
        forest = grow_one(training, settings, thread_count(threads), callback)
    # The new leaves are counted as the tree's others are, whatever criterion grew them.
    stats = tally(tree.schema, forest.leaf_of_sample, len(forest.shape.left), *node.outcomes)
    grown = make_tree(tree.schema, forest.shape, forest.table, stats)
    return with_root(tree, replaced(tree, path, grown.root))


def _rows_to_split(
    tree: Tree, path: str, X: Any, y: Any, sample_weight: Any, columns: object = None
) -> tuple[Tree, NodeRows]:
    """A node's rows, in a tree that knows all their values. By default, every column of `X`."""
    schema = tree.schema
    if columns is None:
        present = column_positions(read_table(X), schema)
        names = [f.name for f in schema.features if not f.left_out and str(f.name) in present]
    else:
        names = list(options.items("columns", [columns] if isinstance(columns, str) else columns))
    if not names:
        known = options.show_some(list(schema.positions))
        raise DataError(f"There is no column to split on. The tree's are {known}.")
    tree = counting.with_values_of(tree, X, sample_weight, all_inputs(map(schema.feature, names)))
    features = list(map(tree.schema.feature, names))
    rows = counting.countable_rows(tree, X, y, sample_weight, all_inputs(features))
    return tree, NodeRows(rows, path, features)


def _fit_to_cut(values: Array, feature: Feature) -> Any:
    if feature.scale is None:
        return values
    limit = np.inf if feature.categories is None else len(feature.categories)
    if (np.abs(values) >= limit).any():
        raise DataError(
            f"Column {options.show(feature.name)} holds an infinite or undeclared value, "
            "which no cut can place."
        )
    return feature.scale.rounded_down(values)


def _bounds(tree: Tree, path: str) -> tuple[float, float]:
    """The range that a node's means must keep to, given the other sides of monotone cuts above."""
    flat, low, high = flatten(tree), -math.inf, math.inf
    above = zip(descend(tree, path)[0], flat.nodes_on(path), path, strict=False)
    for branch, node, letter in above:
        other_side = int(flat.shape.right[node]) if letter == "L" else node + 1
        for condition in branch.split.side(True):
            feature = tree.schema.feature(condition.feature)
            for left_is_lower in orders_of(condition, feature) if feature.monotone else ():
                rates = _weighed_rates(flat.leaf_stats)[flat.leaves_under(other_side)]
                if (left_is_lower == (letter == "L")) == (feature.monotone == "up"):
                    high = min(high, rates.min())
                else:
                    low = max(low, rates.max())
    return low, high


def _weighed_rates(stats: Stats) -> Floats:
    """The rates as the builder sees them, with each class weighted by its cost."""
    rate, costs, positive = stats.rate(), stats.target.costs, stats.target.positive_code
    if costs is None or positive is None:
        return rate
    weighted = rate * costs[positive]
    return weighted / (weighted + (1 - rate) * costs[1 - positive])


@attrs.frozen
class Candidate:
    """A column's best `split` at a node, and the summaries of its `left` and `right` sides.

    `gain` is the fall in the whole tree's impurity, as for `min_gain`.
    """

    feature: Name
    split: Split
    gain: float
    left: Summary
    right: Summary
    _sides: list[tuple[str, str]] = attrs.field(eq=False, repr=False)


class Candidates(tuple[Candidate, ...]):
    """A tuple of `Candidate`, the best first, that prints as a table."""

    __slots__ = ()

    def __repr__(self) -> str:
        sides = [side for each in self for side in each._sides]
        width = max([len(condition) for condition, _ in sides if len(condition) <= 60], default=0)
        gains = [gain for each in self for gain in (amount(each.gain), "")]
        texts = [f"{condition:{width}}  {outcome}" for condition, outcome in sides]
        rows = list(zip(gains, texts, strict=True))
        return "\n".join(text_table(["gain".rjust(10), "sides"], rows, [1]))


def best_splits(
    tree: Tree,
    at: str | int,
    X: Any,
    y: Any,
    *,
    min_samples_leaf: float = 1,
    sample_weight: Any = None,
) -> Candidates:
    """The best split of each column at a node, the best first. `at` is a path or a rule's number.

    A column with no allowed cut is left out. Pass a candidate's `split` on to `split_at`.

    >>> X, y = {"a": [1, 2, 3, 4], "b": [1, 2, 1, 1]}, ["no", "no", "yes", "yes"]
    >>> [(each.feature, each.gain) for each in best_splits(build(X, y), "", X, y)][0]
    ('a', 0.5)
    """
    tree, node = _rows_to_split(tree, path_to(tree, at), X, y, sample_weight)
    settings = checked_settings(node.n_table_rows, 1, 2, min_samples_leaf, 0.0)
    settings = settings._replace(bounds=node.bounds)
    features = map(tree.schema.features.__getitem__, node.columns)
    found = filter(None, [_candidate(node, tree.schema, each, settings) for each in features])
    return Candidates(sorted(found, key=lambda each: -each.gain))


def _candidate(
    rows: NodeRows, schema: Schema, feature: Feature, settings: Settings
) -> Candidate | None:
    column = rows.columns[schema.positions[feature.name]]
    training = TrainingSet(attrs.evolve(schema, features=[feature]), {0: column}, rows.outcomes)
    stump = grow_one(training, settings, thread_count(None), None).tree()
    if not isinstance(root := stump.root, Branch):
        return None
    flat, sides = flatten(stump), []
    gain = max(0.0, float(flat.shape.gains(flat.node_stats.impurity())[0] / rows.table_cost))
    for is_left, facts in zip((True, False), flat.facts(flat.leaf_stats), strict=True):
        outcome = f"{schema.target_type.level(facts)} ({plural(facts.rows, 'row')})"
        sides.append((str(phrase(root.split.side(is_left)[0], schema)), outcome))
    return Candidate(feature.name, root.split, gain, root.left.summary, root.right.summary, sides)


def split_at(
    tree: Tree, path: str | int, split: Split | Name, X: Any, y: Any, *, sample_weight: Any = None
) -> Tree:
    """Divide the leaf at `path` by a split of your own, or by the best cut of a named column.

    Pass the whole training table. The two new leaves count the rows that reach them, and inherit
    any override. Unless the split says where missing values go, that is learned as in `build`.
    A split that earlier conditions have already decided is refused.

    >>> X, y = {"x": [1, 2, 3]}, ["a", "b", "b"]
    >>> split_at(build(X, y), "R", Threshold("x", 2.5), X, y).n_leaves
    3
    """
    leaf = leaf_at(tree, path := path_to(tree, path))
    if isinstance(split, (str, int, tuple)):
        tree, node = _rows_to_split(tree, path, X, y, sample_weight, [split])
        split = _best_split(node, tree.schema, tree.schema.feature(split), path)
    else:
        split = check_split(split)
        asked = [tree.schema.feature(each.feature) for each in split.side(True)]
        tree = counting.with_values_of(tree, X, sample_weight, all_inputs(asked))
    # Blanks and undeclared levels may go either way, and only the rows can tell which is best.
    ways = [
        fitting_split(with_blanks_sent(split, blanks), tree.schema, undeclared)
        for blanks, undeclared in product(reversed(SIDES), SIDES)
    ]
    stumps = [rooted(Branch(each, leaf, leaf), tree.schema) for each in dict.fromkeys(ways)]
    needed = inputs(with_root(tree, replaced(tree, path, stumps[0].root)))
    rows = counting.countable_rows(tree, X, y, sample_weight, needed)
    here = counting.rows_at(rows, path)
    counting.refuse_other_rows(tree, path, outcomes := rows.outcomes.take(here))
    counted = []
    for stump in stumps:
        leaves = router(stump).route(rows.rows, flatten(stump).first_leaf)
        counted.append(counting.recounted(stump, leaves[here], outcomes))
    branch = _best_way(counted)
    tree = with_root(tree, replaced(tree, path, branch))
    _refuse_impossible_side(tree, path, branch)
    return tree


def _best_split(rows: NodeRows, schema: Schema, feature: Feature, path: str) -> Split:
    """One column's best split. It keeps the monotone constraints, if any cut does."""
    found = _candidate(rows, schema, feature, Settings(max_depth=1, bounds=rows.bounds))
    found = found or _candidate(rows, schema, attrs.evolve(feature, monotone=None), Settings(1))
    if found is None:
        raise DataError(
            f"No cut of {options.show(feature.name)} improves the rows at {path!r}: "
            "it or the target is constant there."
        )
    return found.split


def _best_way(stumps: list[Tree]) -> Branch:
    """The purest, and of those the one that sends what is left open to the heavier side."""
    impurities = np.array([flatten(stump).leaf_stats.impurity().sum() for stump in stumps])
    purest = compress(stumps, impurities <= impurities.min() * (1 + ROUNDING))

    def joins_heavier(branch: Branch) -> list[bool]:
        side = heavier_side(branch.left, branch.right)
        return [getattr(branch.split, field, side) == side for field in ("missing", "undeclared")]

    return max([cast("Branch", stump.root) for stump in purest], key=joins_heavier)


def _refuse_impossible_side(tree: Tree, path: str, branch: Branch) -> None:
    """A side may wait for rows that are yet to come, but not for rows that cannot."""
    if branch.left.summary.rows and branch.right.summary.rows:
        return
    conditions, probes = branch.split.side(True), Probes(tree)
    # That a blank could go there is no reason for a comparison that no value can pass.
    filled = [Presence(c.feature, False) for c in conditions if not isinstance(c, Presence)]
    known = probes.sides(filled, (probes.anything, []))[True]
    path += "R" if branch.left.summary.rows else "L"  # to the empty side
    for above, step in zip(descend(tree, path)[0], path, strict=True):
        known = probes.sides(above.split.side(True), known)[step == "L"]
    if solved(*known, if_unsure=probes.anything) is None:
        raise OptionError(
            f"The split {' and '.join(map(str, conditions))} divides nothing there: "
            f"after the earlier conditions, {'no' if path[-1] == 'L' else 'every'} value meets it."
        )
