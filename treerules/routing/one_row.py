"""Following a single row, by reading the splits' own conditions."""

from collections.abc import Mapping
from typing import Any

from treerules.arrays.flat import flatten
from treerules.data.one_row import RowReader
from treerules.model.inputs import inputs
from treerules.model.nodes import Branch
from treerules.model.tree import Tree, once_per_tree
from treerules.model.values import Value


class OneRow:
    """What a tree needs in order to answer single rows quickly."""

    def __init__(self, tree: Tree) -> None:
        flat = flatten(tree)
        self.read = RowReader(tree.schema, inputs(tree))
        self.answers: list[Value] = flat.leaf_stats.answers().take(flat.first_leaf).tolist()
        self._right: list[int] = flat.shape.right.tolist()
        self._tests = [
            [(each.feature, each.holds) for each in node.split.side(True)]
            if isinstance(node, Branch)
            else None
            for node in flat.nodes
        ]

    def leaf(self, values: Mapping[Any, Any]) -> int:
        """The pre-order node at which a row that has been read ends."""
        node, all_tests = 0, self._tests
        while (tests := all_tests[node]) is not None:
            for name, holds in tests:
                if not holds(values[name]):
                    node = self._right[node]
                    break
            else:
                node += 1
        return node


one_row = once_per_tree(OneRow)


def predict_one(tree: Tree, row: Any) -> Any:
    """The tree's label or number for one row: a mapping, or a sequence in training order.

    >>> tree = build({"age": [22, 35, 58, 64]}, ["no", "no", "yes", "yes"])
    >>> predict_one(tree, {"age": 70})
    'yes'
    """
    follower = one_row(tree)
    return follower.answers[follower.leaf(follower.read(row))]
