"""Rows that put a deployment to the test: every rule, and both sides of every condition.

Each column gets a few *probes*, the values that matter to it. What is known of a row is, for each
column, the probes that it may still take, as the bits of an integer.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from treerules.errors import ExportError
from treerules.export.probes import Probes
from treerules.model.nodes import Leaf, Node
from treerules.model.schema import Schema
from treerules.model.tree import Tree, check_tree
from treerules.model.values import Name
from treerules.reading.outcomes import leaf_facts

MOST_LEAVES = 20_000
# Reaching a late rule of a list means failing all earlier ones, which is a search.
_MOST_STEPS = 20_000

Allowed = dict[Name, int]
Clause = list[tuple[Name, int]]  # a row must take one of these probes, in at least one column


class ExampleRows(list[dict[Any, Any]]):
    """A list of rows. `unreached` has the numbers of the rules that none of them meets."""

    unreached: tuple[int, ...] = ()

    def __repr__(self) -> str:
        note = (
            f"\nNo row was found for rules: {', '.join(map(str, self.unreached))}"
            if self.unreached
            else ""
        )
        return super().__repr__() + note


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
    probes, rows, unreached = Probes(tree), ExampleRows(), []
    keys = [_unused(key, tree.schema) for key in ("expected_rule", "expected_answer")]
    for number, (answer, found) in enumerate(
        zip(leaf_facts(tree).prediction, _by_leaf(tree, probes), strict=True), 1
    ):
        rows += [
            probes.row(each) | dict(zip(keys, (number, answer), strict=True)) for each in found
        ]
        if not found:
            unreached.append(number)
    rows.unreached = tuple(unreached)
    return rows


def _unused(key: str, schema: Schema) -> str:
    while key in schema.positions:
        key += "_"
    return key


def _by_leaf(tree: Tree, probes: Probes) -> Iterator[list[Allowed]]:
    """For each leaf, rows that reach it. Each branch's goals are handed down until one is met."""
    pending: list[tuple[Node, Allowed, list[Clause], list[Allowed]]] = [
        (tree.root, probes.anything, [], [])
    ]
    while pending:
        node, allowed, clauses, goals = pending.pop()
        if isinstance(node, Leaf):
            yield _merged(allowed, clauses, goals)
            continue
        conditions = node.split.side(True)
        tests = [(each.feature, probes.meeting(each)) for each in conditions]
        left = _narrowed(allowed, tests)
        fails = [(name, ~test) for name, test in tests]
        right = (
            (_narrowed(allowed, fails), clauses)
            if len(fails) == 1
            else (allowed, [*clauses, fails])
        )
        for at, condition in enumerate(conditions):
            others = _narrowed({}, tests[:at] + tests[at + 1 :])  # so that this one decides
            reachable = _narrowed(allowed, others.items())[condition.feature]
            goals = goals + [
                _narrowed(others, [(condition.feature, bit)])
                for bit in probes.telling(condition, reachable)
            ]
        sides = {True: (left, clauses), False: right}
        handed: dict[bool, list[Allowed]] = {True: [], False: []}
        for goal in goals:
            for is_left in (
                (True, False) if node.left.n_leaves <= node.right.n_leaves else (False, True)
            ):
                if _is_possible(*sides[is_left], goal):
                    handed[is_left].append(goal)
                    break
        pending += (node.right, *right, handed[False]), (node.left, left, clauses, handed[True])


def _narrowed(allowed: Allowed, tests: Iterable[tuple[Name, int]]) -> Allowed:
    narrower = allowed.copy()
    for name, test in tests:
        narrower[name] = narrower.get(name, -1) & test
    return narrower


def _is_possible(allowed: Allowed, clauses: list[Clause], goal: Allowed) -> bool:
    if not all(allowed[name] & test for name, test in goal.items()):
        return False
    return not clauses or _solved(_narrowed(allowed, goal.items()), clauses) is not None


def _solved(allowed: Allowed, clauses: list[Clause]) -> Allowed | None:
    """A narrowing in which every clause holds, found by backtracking."""
    pending, steps = [(allowed, clauses)] if all(allowed.values()) else [], 0
    while pending and steps < _MOST_STEPS:
        allowed, clauses = pending.pop()
        steps += len(clauses)
        unmet = [
            clause for clause in clauses if all(allowed[name] & ~test for name, test in clause)
        ]
        if not unmet:
            return allowed
        ways = min(
            ([pair for pair in clause if allowed[pair[0]] & pair[1]] for clause in unmet), key=len
        )
        pending += [(_narrowed(allowed, [way]), unmet) for way in reversed(ways)]
    return None


def _merged(allowed: Allowed, clauses: list[Clause], goals: list[Allowed]) -> list[Allowed]:
    """As few rows as greedily meet all of a leaf's goals."""
    rows: list[Allowed] = []
    for goal in goals or [{}]:
        at = next(
            (at for at, row in enumerate(rows) if _is_possible(row, clauses, goal)), len(rows)
        )
        rows[at : at + 1] = [_narrowed(rows[at] if at < len(rows) else allowed, goal.items())]
    return [found for row in rows if (found := _solved(row, clauses)) is not None]
