"""Trees at the sizes where recursion and compilers give out."""

import treerules as tr


def chain(depth, side="right"):
    """A tree that peels off one whole number of `x` at each level."""
    node = tr.Leaf({"end": 1})
    for step in range(depth):
        leaf = tr.Leaf({"ab"[step % 2]: 1})
        if side == "right":
            node = tr.Branch(tr.Threshold("x", depth - 1 - step, "right"), leaf, node)
        else:
            node = tr.Branch(tr.Threshold("x", step, "left"), node, leaf)
    return tr.Tree(node)


def balanced(n_leaves):
    """A regression tree with one leaf for each whole number of `x`."""

    def node(low, high):
        if high - low == 1:
            return tr.Leaf(low / 10)
        middle = (low + high) // 2
        split = tr.Threshold("x", middle - 1, "left" if middle % 2 else "right")
        return tr.Branch(split, node(low, middle), node(middle, high))

    return tr.Tree(node(0, n_leaves))
