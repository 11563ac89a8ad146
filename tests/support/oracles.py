"""Slow, obvious versions of what the library does. They share no logic with it."""

import itertools
import math
from collections import Counter
from fractions import Fraction

import treerules as tr


def is_missing(value):
    return value is None or (isinstance(value, float) and math.isnan(value))


def read(value, feature):
    """A value as the spelling rule has it: a known category, a new value, or None for missing."""
    if not isinstance(value, str) or feature.exact:
        return None if is_missing(value) else value
    known = {each.encode().strip(b" ").lower(): each for each in feature.categories}
    return known.get(value.encode().strip(b" ").lower(), value if value.strip(" ") else None)


def cleaned(row, schema):
    return {feature.name: read(row[feature.name], feature) for feature in schema.features}


def meets(condition, value):
    if is_missing(value) or isinstance(condition, tr.Presence):
        return is_missing(value) == condition.missing
    if isinstance(condition, tr.Membership):
        return (value in condition.values) != condition.negated
    return (condition.low is None or condition.low < value) and (
        condition.high is None or value <= condition.high
    )


def goes_left(split, row):
    """`row` is clean."""
    if isinstance(split, tr.AllOf):
        return all(meets(each, row[each.feature]) for each in split.conditions)
    value = row[split.feature]
    if isinstance(split, tr.IsMissing):
        return is_missing(value)
    if is_missing(value):
        return split.missing == "left"
    if isinstance(split, tr.UpTo):
        if value not in split.levels:
            return split.undeclared == "left"
        return split.levels.index(value) <= split.levels.index(split.value)
    return value <= split.value if isinstance(split, tr.Threshold) else value in split.values


def follow(node, row):
    """The leaf that a row reaches, and its rule number."""
    number = 1
    while isinstance(node, tr.Branch):
        if goes_left(node.split, row):
            node = node.left
        else:
            node, number = node.right, number + node.left.n_leaves
    return node, number


def leaves(node):
    return [node] if isinstance(node, tr.Leaf) else leaves(node.left) + leaves(node.right)


def class_cost(schema, label):
    return dict(zip(schema.classes, schema.class_weight or (), strict=False)).get(label, 1)


def counts(node):
    total = Counter()
    for leaf in leaves(node):
        total.update(dict(zip(leaf.summary.labels, leaf.summary.weights, strict=True)))
    return total


def answer(node, schema):
    """What a node predicts as a leaf."""
    if isinstance(node, tr.Leaf) and node.override:
        return node.override.prediction
    if schema.classes is None:
        parts = [
            (Fraction(each.summary.mean), Fraction(each.summary.weight)) for each in leaves(node)
        ]
        return float(sum(mean * weight for mean, weight in parts) / sum(w for _, w in parts))
    total = counts(node)
    return max(schema.classes, key=lambda label: total[label] * class_cost(schema, label))


def probabilities(node, schema):
    total = counts(node)
    return [total[label] / sum(total.values()) for label in schema.classes]


def row_loss(node, schema, truth, loss):
    if schema.classes is None:
        return (answer(node, schema) - truth) ** 2
    if loss == "brier":
        shares = dict(zip(schema.classes, probabilities(node, schema), strict=True))
        miss = sum((shares.get(label, 0) - (label == truth)) ** 2 for label in {*shares, truth})
    else:
        miss = answer(node, schema) != truth
    return miss * class_cost(schema, truth)


def training_loss(node, schema, loss):
    """The loss of a node's training rows, were it a leaf."""
    if schema.classes is not None:
        return sum(w * row_loss(node, schema, label, loss) for label, w in counts(node).items())
    mean = answer(node, schema)
    summaries = [leaf.summary for leaf in leaves(node)]
    return sum(each.squared_error + each.weight * (each.mean - mean) ** 2 for each in summaries)


def impurity(weights_by_target, criterion):
    """Impurity times weight, from the weight of each class or number."""
    total = sum(weights_by_target.values())
    pairs = [(target, weight) for target, weight in weights_by_target.items() if weight]
    if criterion == "squared_error":
        mean = sum(Fraction(target) * Fraction(weight) for target, weight in pairs) / Fraction(
            total
        )
        return float(sum(weight * (Fraction(target) - mean) ** 2 for target, weight in pairs))
    if criterion == "gini":
        return sum(weight * (1 - weight / total) for _, weight in pairs)
    return -sum(weight * math.log2(weight / total) for _, weight in pairs)


def node_impurity(node, schema):
    if schema.classes is None:
        summaries = [leaf.summary for leaf in leaves(node)]
        return training_loss(
            node if len(summaries) > 1 else tr.Leaf(summaries[0]), schema, "squared_error"
        )
    costs = {label: weight * class_cost(schema, label) for label, weight in counts(node).items()}
    return impurity(costs, schema.criterion)


def prunings(node, path=""):
    """Every pruning that keeps the overrides, as a dict of the nodes that are its leaves."""
    if isinstance(node, tr.Leaf):
        return [{path: node}]
    sides = itertools.product(prunings(node.left, path + "L"), prunings(node.right, path + "R"))
    whole = [] if any(leaf.override for leaf in leaves(node)) else [{path: node}]
    return whole + [left | right for left, right in sides]


def validation_loss(tree, pruning, rows, targets, loss, weights=None):
    total = 0
    for row, truth, weight in zip(rows, targets, weights or [1] * len(rows), strict=True):
        node, path = tree.root, ""
        while path not in pruning:
            left = goes_left(node.split, row)
            node, path = (node.left, path + "L") if left else (node.right, path + "R")
        total += weight * row_loss(node, tree.schema, truth, loss)
    return total


def smallest_best(candidates, cost):
    """The least cost, and the fewest leaves that reach it."""
    costs = [cost(each) for each in candidates]
    least = min(costs)
    tied = (
        each for each, c in zip(candidates, costs, strict=True) if c <= least * (1 + 1e-11) + 1e-25
    )
    return least, min(map(len, tied))
