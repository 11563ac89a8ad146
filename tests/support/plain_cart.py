"""CART and reduced-error pruning as a textbook has them. They specify `build` and `prune`.

An example is `(row, target, weight)`. A tree is a `Node`, and a leaf has no `column`.
"""

import math
from collections import Counter
from typing import NamedTuple


class Node(NamedTuple):
    examples: list
    column: str | None = None
    left: Node | None = None
    right: Node | None = None


def impurity(examples, criterion):
    """The impurity of some examples, times their weight."""
    total = sum(weight for _, _, weight in examples)
    if criterion == "squared_error":
        centre = mean(examples)
        return sum(weight * (target - centre) ** 2 for _, target, weight in examples)
    by_class = Counter()
    for _, target, weight in examples:
        by_class[target] += weight
    if criterion == "gini":
        return sum(weight * (1 - weight / total) for weight in by_class.values())
    return -sum(weight * math.log2(weight / total) for weight in by_class.values())


def mean(examples):
    return sum(target * w for _, target, w in examples) / sum(w for _, _, w in examples)


def left_sides(examples, column, by_mean, min_leaf):
    """Each set of values that a split could send left, in the order that settles ties."""
    seen = {row[column] for row, _, _ in examples}
    values = sorted(seen - {None})
    if not any(isinstance(value, (str, bool)) for value in values):
        yield {None}
        for count in range(1, len(values) + 1):
            yield from ({*values[:count], None}, set(values[:count]))
        return
    values = [None, *values] if None in seen else values
    if by_mean:  # one of the cuts along the order of the means is the best subset
        values.sort(key=lambda v: round(mean([e for e in examples if e[0][column] == v]), 9))
        yield from (set(values[:count]) for count in range(1, len(values)))
    if not by_mean or (min_leaf > 1 and len(values) <= 10):  # a least leaf may forbid that one
        values.sort(key=lambda value: (value is not None, value))
        for bits in range(1, 2 ** (len(values) - 1)):
            yield {value for place, value in enumerate(values) if not bits >> place & 1}


def grow(examples, criterion, by_mean, max_depth=math.inf, min_split=2, min_leaf=1):
    """Take the split that leaves the least impurity, and do the same on each of its sides."""
    if max_depth == 0 or len(examples) < min_split or len({e[1] for e in examples}) == 1:
        return Node(examples)
    best, least = None, math.inf
    for column in examples[0][0]:
        for values in left_sides(examples, column, by_mean, min_leaf):
            left = [e for e in examples if e[0][column] in values]
            right = [e for e in examples if e[0][column] not in values]
            if min(len(left), len(right)) >= min_leaf:
                after = impurity(left, criterion) + impurity(right, criterion)
                if after < least - 1e-9:
                    best, least = (column, left, right), after
    if best is None:
        return Node(examples)
    sides = [
        grow(side, criterion, by_mean, max_depth - 1, min_split, min_leaf) for side in best[1:]
    ]
    return Node(examples, best[0], *sides)


def prune(node, examples, goes_left, error_as_leaf):
    """A pruned tree's leaves and their error. A branch has `split`, `left` and `right`."""
    if_collapsed = error_as_leaf(node, examples)
    if not hasattr(node, "split"):
        return [node], if_collapsed
    left = [e for e in examples if goes_left(node.split, e[0])]
    right = [e for e in examples if not goes_left(node.split, e[0])]
    left_leaves, left_error = prune(node.left, left, goes_left, error_as_leaf)
    right_leaves, right_error = prune(node.right, right, goes_left, error_as_leaf)
    if if_collapsed <= left_error + right_error + 1e-12:
        return [node], if_collapsed
    return left_leaves + right_leaves, left_error + right_error
