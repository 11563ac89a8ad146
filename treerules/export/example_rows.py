"""Rows that put a deployment to the test: every rule, and both sides of every condition."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, count
from typing import Any

from treerules.arrays.flat import flatten
from treerules.errors import ExportError
from treerules.model import Name
from treerules.model.conditions import Condition
from treerules.model.nodes import Leaf, Node
from treerules.model.schema import Schema
from treerules.model.tree import Tree, check_tree
from treerules.routing.probes import Allowed, Clause, Probes, narrowed, solved

MOST_LEAVES = 20_000
# Some row should take one certain probe in this column, and meet these needs in all the columns.
_Goal = tuple[Name, Allowed]


class ExampleRows(list[dict[Any, Any]]):
    """A list of rows. `unreached` has the numbers of the rules that none of them meets."""

    unreached: tuple[int, ...] = ()

    def __repr__(self) -> str:
        note = f"\nNo row was found for rules: {', '.join(map(str, self.unreached))}"
        return super().__repr__() + (note if self.unreached else "")


def example_rows(tree: Tree) -> ExampleRows:
    """Rows that reach every rule and both sides of each condition, to check any deployment with.

    Each is a dict of the columns that the tree asks about, and `expected_rule` and
    `expected_answer`. The list's `unreached` names any rule for which no row was found.

    >>> rows = example_rows(build({"age": [22, 35, 58]}, ["a", "b", "b"]))
    >>> [(row["age"], row["expected_answer"]) for row in rows]
    [(30.0, 'a'), (29.0, 'a'), (30.000000000000004, 'b'), (None, 'b')]
    """
    if check_tree(tree).n_leaves > MOST_LEAVES:
        raise ExportError(f"example_rows takes up to {MOST_LEAVES:,} leaves. Prune the tree first.")
    probes, rows = Probes(tree), ExampleRows()
    rule_key = _unused("expected_rule", tree.schema)
    answer_key = _unused("expected_answer", tree.schema)
    answers = flatten(tree).leaf_stats.answers().tolist()
    for number, answer, found in zip(count(1), answers, _by_leaf(tree, probes)):
        rows += [probes.row(each) | {rule_key: number, answer_key: answer} for each in found]
        rows.unreached += () if found else (number,)
    return rows


def _unused(key: str, schema: Schema) -> str:
    while key in schema.positions:
        key += "_"
    return key


def _by_leaf(tree: Tree, probes: Probes) -> Iterator[list[Allowed]]:
    """For each leaf, rows that reach it. Each branch's goals are handed down until one is met."""
    pending: list[tuple[Node, Allowed, list[Clause], list[_Goal]]]
    pending = [(tree.root, probes.anything, [], [])]
    while pending:
        node, allowed, clauses, goals = pending.pop()
        if isinstance(node, Leaf):
            yield _merged(allowed, clauses, goals)
            continue
        conditions = node.split.side(True)
        sides = probes.sides(conditions, (allowed, clauses))
        left_is_smaller = node.left.n_leaves <= node.right.n_leaves
        handed: dict[bool, list[_Goal]] = {True: [], False: []}
        for column, needs in chain(goals, _goals(conditions, allowed, probes)):
            for is_left in (left_is_smaller, not left_is_smaller):
                if _is_possible(*sides[is_left], needs):
                    handed[is_left].append((column, needs))
                    break
        pending.append((node.right, *sides[False], handed[False]))
        pending.append((node.left, *sides[True], handed[True]))


def _goals(conditions: Sequence[Condition], allowed: Allowed, probes: Probes) -> Iterator[_Goal]:
    tests = [(each.feature, probes.meeting(each)) for each in conditions]
    for index, condition in enumerate(conditions):
        name = condition.feature
        others = narrowed({}, tests[:index] + tests[index + 1 :])  # so that this one decides
        for bit in probes.telling(condition, narrowed(allowed, others.items())[name]):
            yield name, others | {name: bit}


def _is_possible(allowed: Allowed, clauses: list[Clause], needs: Allowed) -> bool:
    if not (all(allowed.values()) and all(allowed[name] & test for name, test in needs.items())):
        return False
    return not clauses or solved(narrowed(allowed, needs.items()), clauses) is not None


def _merged(allowed: Allowed, clauses: list[Clause], goals: list[_Goal]) -> list[Allowed]:
    """Few rows that meet all of a leaf's goals.

    A row holds one probe of a column. So a goal is tried only in the rows that took its probe, and
    in those after the last that took one of its column, which keeps the work linear in the goals.
    """
    rows = [allowed]
    holders: defaultdict[tuple[Name, int], list[int]] = defaultdict(list)
    n_taken: Counter[Name] = Counter()
    for column, needs in goals:
        same, first = holders[column, needs[column].bit_length()], n_taken[column]
        tried = chain(same, range(first, len(rows)))
        index = next((i for i in tried if _is_possible(rows[i], clauses, needs)), len(rows))
        if index == len(rows):
            rows.append(allowed)
        rows[index] = narrowed(rows[index], needs.items())
        if index >= first:
            same.append(index)
            n_taken[column] = index + 1
    return [found for row in rows if (found := solved(row, clauses)) is not None]
