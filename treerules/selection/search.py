"""The trees on all the rows, at the penalties that the folds have tested."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from treerules.arrays.shape import NONE, Shape
from treerules.growing.forest import Forest, Subset, joined_outcomes
from treerules.model import ROUNDING, Floats, Ints
from treerules.model.tree import Tree
from treerules.pruning.budget import Knapsack, Pruning
from treerules.pruning.cost_complexity import Curve, gone_at, points_of
from treerules.routing.figures import Answers
from treerules.selection import tuning
from treerules.selection.candidates import Candidate, FoldTrees, Grown, Job
from treerules.selection.first import behind
from treerules.selection.folds import HeldOut, deviance_of_sharing


class Search(Grown):
    """Trees that start from the best few columns. A knapsack takes the best at each size."""

    def __init__(self, job: Job, candidate: Candidate) -> None:
        width = tuning.STARTS // (1 if job.seen.n_rows <= tuning.MANY_ROWS else 2)
        self._widths = [min(width, len(job.seen.columns))] * (1 if job.max_leaves is None else 2)
        picks = np.array(list(product(*map(range, self._widths))), np.int64)
        if job.max_leaves is not None:
            deepest = min(job.max_leaves - 1, candidate.settings.max_depth or 0)
            candidate = candidate.but(max_depth=deepest)
        super().__init__(job, candidate, [Subset(np.arange(job.seen.n_rows))] * len(picks), picks)

    def prunings(self, penalties: Floats) -> list[Pruning]:
        """For each penalty, the tree within the budget with the least `cost + penalty * leaves`.

        The folds have found that a tree is worth having, so only an infinite one leaves one leaf.
        """
        is_deep = self.shape.depth >= len(self._widths)  # above, a rival may take a node's place
        shape = self.shape.cut_at(gone_at(self.prices, penalties.min()) & is_deep)
        n_leaves = shape.totals(np.ones(len(self.cost), np.int64))[self.roots]
        most = 2 * int(n_leaves.max())  # the two sides of a root may come from different trees
        most = min(most, self.job.max_leaves or most)
        knapsack = Knapsack(shape, self.cost, most, _rivals(shape, self.roots[None], self._widths))
        least, sizes = knapsack.least(int(self.roots[0]))[1:], []
        for penalty in penalties.tolist():
            if penalty == np.inf or not len(least):
                sizes.append(1)
                continue
            costs = least + penalty * np.arange(len(least))
            sizes.append(2 + int((costs <= costs.min() + ROUNDING * self.cost[0]).argmax()))
        found = {size: knapsack.best(int(self.roots[0]), size) for size in set(sizes)}
        return list(map(found.__getitem__, sizes))

    def counted(self) -> Forest:
        """The forest with its true counts, and nothing by row, so that a curve can keep it."""
        forest = self.forest._replace(leaf_of_sample=np.zeros(0, np.int64))
        return forest._replace(schema=self.true_schema, stats=self.true_stats)


class Chosen(NamedTuple):
    """The winning candidate's trees in the folds, its chosen point, and each point's cost."""

    trees: FoldTrees
    point: int
    costs: Floats

    @property
    def is_single_leaf(self) -> bool:
        return not self.point

    def tree(self) -> Tree:
        search = Search(self.trees.job, self.trees.candidate)
        prunings = search.prunings(self.trees.penalties[[self.point]])
        return self._trees(search, prunings, [self.point])(0)

    def curve(self) -> Curve:
        """A tree for each size that some penalty gives, with its losses on the true target."""
        job, search = self.trees.job, Search(self.trees.job, self.trees.candidate)
        prunings = search.prunings(self.trees.penalties)
        leaves = np.array([len(each.leaves) for each in prunings])
        # Where several points give one size, the one that would be chosen stands for them.
        order = np.lexsort((self.costs, np.arange(len(leaves)) != self.point, leaves))
        firsts = order[np.unique(leaves[order], return_index=True)[1]]
        points: list[int] = [*firsts[:0:-1].tolist(), 0]
        by_node = search.true_stats.training_loss(job.loss) / search.true_stats.weight()[0]
        training = np.array([by_node[prunings[point].leaves].sum() for point in points])
        sizes = leaves[points] + job.first.n_rules
        shown = points_of(sizes, None, training, *self._validation(points))
        chosen = leaves[points].tolist().index(int(leaves[self.point]))
        tree_at = self._trees(search, [prunings[point] for point in points], points)
        return Curve(job.loss, shown, chosen, tree_at)

    def _nodes(self, points: list[int]) -> Iterator[Ints]:
        """By point, the held-out rows' nodes, with the folds' trees held to any budget."""
        trees, most, prices = self.trees, self.trees.job.max_leaves, self.trees.prices.copy()
        if most is not None:
            for own in (trees.root_of_node == root for root in trees.roots):
                if len(ranked := np.sort(prices[own])) >= most:
                    prices[own & gone_at(prices, ranked[-most])] = 0
        return (trees.nodes(point, prices) for point in points)

    def _validation(self, points: list[int]) -> Floats:
        """The held-out loss and its standard error."""
        job, score = self.trees.job, self.trees.true_stats.scorer(self.trees.job.loss)
        held_out, shift = HeldOut(job.folds, job.truth), 0.0
        if job.prepared.event_size and job.loss == "poisson":
            shift = deviance_of_sharing(job.truth, held_out.outcomes.target, held_out.share)
        losses = (score(nodes, held_out.outcomes.target) for nodes in self._nodes(points))
        return np.array([(held_out.mean(x) + shift, held_out.standard_error(x)) for x in losses]).T

    def _trees(
        self, search: Search, prunings: list[Pruning], points: list[int]
    ) -> Callable[[int], Tree]:
        """The tree for each point, by its index. This holds no rows, so a curve can keep it."""
        job, stats, fold = self.trees.job, self.trees.true_stats, self.trees.held_out.fold
        truth = joined_outcomes([each.test for each in job.folds], job.truth.outcomes)
        answers = (Answers.of(stats, nodes, truth, fold) for nodes in self._nodes(points))
        figures = [job.first.cross_validated(each) for each in answers]
        return partial(_tree, search.counted(), job.first.policy, prunings, figures)


def _tree(
    forest: Forest, policy: Tree | None, prunings: list[Pruning], figures: list[Any], index: int
) -> Tree:
    pruning = prunings[index]
    learned = forest._replace(shape=pruning.shape(forest.shape.depth), roots=[pruning.root]).tree()
    return behind(policy, learned, figures[index])


def _rivals(shape: Shape, roots: Ints, columns: list[int]) -> list[Ints]:
    """By depth, the nodes that hold the same rows: their trees picked alike above them."""
    nodes, rivals = roots, []  # (teams, trees)
    for count in columns:
        by_pick = nodes.reshape(len(nodes), count, -1)
        rivals.append(by_pick[:, :, 0])
        splitting = by_pick[shape.left[by_pick[:, :, 0]] != NONE]
        if not len(splitting):
            break
        nodes = np.concatenate([shape.left[splitting], shape.right[splitting]])
    return rivals
