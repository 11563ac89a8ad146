"""Leaves and branches. Nothing here recurses, so depth is limited only by memory."""

from collections.abc import Sequence
from typing import Any, ClassVar

import attrs

from treerules import options
from treerules.errors import InvalidTreeError, WrongTypeError
from treerules.model import Value
from treerules.model.splits import Side, Split, check_split, with_blanks_sent
from treerules.model.summaries import Summary, as_summary, left_is_heavier
from treerules.model.values import plain

MOST_LEAVES = 10_000_000


def _prediction(value: Value) -> Value:
    return plain("prediction", value)


def _reason(reason: str | None) -> str | None:
    reason = None if reason is None else options.text("reason", reason)
    if reason is not None and not reason.strip():
        raise InvalidTreeError('An override needs a reason, such as reason="policy 4.2".')
    return reason


@attrs.frozen(weakref_slot=False)
class Override:
    """A prediction that is set by policy, and why. `override` puts one on a leaf.

    With a `reason` of None it is the rule's own fixed label, which outputs do not remark on.
    """

    prediction: Value = attrs.field(converter=_prediction)
    reason: str | None = attrs.field(converter=_reason)


@attrs.frozen(weakref_slot=False)
class Leaf:
    """The end of a path. It holds a summary of its training rows, and perhaps an override.

    For a tree made by hand, give counts by label or a single number.

    >>> Leaf({"yes": 5, "no": 2}).summary.rows
    7
    >>> Leaf(3.5).summary.mean
    3.5
    """

    summary: Summary = attrs.field(converter=as_summary)
    override: Override | None = None
    n_leaves: ClassVar[int] = 1

    def __attrs_post_init__(self) -> None:
        if self.override is not None:
            options.of_type("override", self.override, Override, "an Override")

    @property
    def reason(self) -> str | None:
        """Why the leaf is overridden, if that is to be shown."""
        return None if self.override is None else self.override.reason


@attrs.frozen(eq=False, repr=False, getstate_setstate=False, weakref_slot=False)
class Branch:
    """A split and the subtrees on its two sides.

    >>> Branch(Threshold("age", 30), Leaf({"yes": 5}), Leaf({"no": 2})).summary.counts
    {'no': 2.0, 'yes': 5.0}
    """

    split: Split
    left: Node
    right: Node
    n_leaves: int = attrs.field(init=False)
    _summary: Summary | None = attrs.field(init=False, default=None)

    def __attrs_post_init__(self) -> None:
        check_split(self.split)
        n_leaves = check_node(self.left).n_leaves + check_node(self.right).n_leaves
        if n_leaves > MOST_LEAVES:
            raise InvalidTreeError(f"A tree can have at most {MOST_LEAVES:,} leaves.")
        object.__setattr__(self, "n_leaves", n_leaves)
        if getattr(self.split, "missing", "left") is None:
            settled = with_blanks_sent(self.split, heavier_side(self.left, self.right))
            object.__setattr__(self, "split", settled)

    @property
    def summary(self) -> Summary:
        """The summary of all training rows below, derived from the leaves on first use."""
        return self._summary or _derive_summaries(self)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Branch):
            return NotImplemented
        return self is other or (self.n_leaves == other.n_leaves and parts(self) == parts(other))

    def __hash__(self) -> int:
        return hash(parts(self))

    def __repr__(self) -> str:
        return f"<Branch on {self.split!r} with {self.n_leaves:,} leaves>"

    def __reduce__(self) -> tuple[Any, ...]:
        return from_parts, (parts(self),)

    def __deepcopy__(self, memo: object = None) -> Branch:
        return self

    __copy__ = __deepcopy__


Node = Leaf | Branch


def check_node(node: object) -> Node:
    if not isinstance(node, (Leaf, Branch)):
        raise WrongTypeError(f"A node must be a Leaf or a Branch, not {options.show(node)}.")
    return node


def heavier_side(left: Node, right: Node) -> Side:
    """The side that takes what training never saw."""
    return "left" if left_is_heavier(left.summary.weight, right.summary.weight) else "right"


def preorder(root: Node) -> list[Node]:
    """Every node: each branch, then all of its left side, then all of its right."""
    nodes: list[Node] = []
    pending = [root]
    while pending:
        node = pending.pop()
        while isinstance(node, Branch):
            nodes.append(node)
            pending.append(node.right)
            node = node.left
        nodes.append(node)
    return nodes


def parts(root: Node) -> tuple[Split | Leaf, ...]:
    """The splits and leaves in pre-order, which is enough to make the subtree again."""
    return tuple([node.split if isinstance(node, Branch) else node for node in preorder(root)])


def from_parts(splits_and_leaves: Sequence[Split | Leaf]) -> Node:
    """The inverse of `parts`, for parts that are known to make one whole tree."""
    made: list[Node] = []
    for part in reversed(splits_and_leaves):
        made.append(part if isinstance(part, Leaf) else Branch(part, made.pop(), made.pop()))
    return made[0]


def _derive_summaries(root: Branch) -> Summary:
    underived = [root]
    for branch in underived:
        for child in (branch.left, branch.right):
            if isinstance(child, Branch) and child._summary is None:
                underived.append(child)
    try:
        for branch in reversed(underived):
            summary = branch.left.summary + branch.right.summary  # type: ignore[operator]
            object.__setattr__(branch, "_summary", summary)
    except AttributeError, TypeError:
        raise InvalidTreeError("The leaves of one tree must all hold one kind of target.") from None
    return summary
