"""The rules of `first=`: the rows that they leave to learn from, and the whole tree's figures."""

import attrs
import numpy as np

from treerules.arrays import sum_by
from treerules.arrays.flat import flatten
from treerules.arrays.to_nodes import rooted
from treerules.data.training import TrainingSet
from treerules.editing.policies import written
from treerules.errors import DataError, OptionError
from treerules.growing.forest import Subset, joined_outcomes
from treerules.model import Floats
from treerules.model.tree import Figures, Tree, checked_figures, inputs, replaced
from treerules.routing.figures import Answers, figures, values_of
from treerules.selection.folds import Fold, counted_in, deviance_of_sharing, usable
from treerules.selection.preparing import Prepared


class First:
    """A `policy`, which may be None, on the whole table. Its "otherwise" is what is learned."""

    def __init__(self, rules: object, training: TrainingSet) -> None:
        self._training, self._answers = training, list[Answers]()
        self._shares_events = self._has_held_out = False
        self.policy: Tree | None = None
        self.n_rules = 0
        if rules is not None:
            self.policy, self._rule_of_row = written(rules, None, training)
            self.n_rules = self.policy.n_leaves - 1
            if not flatten(self.policy).leaf_stats.rows[-1]:
                raise DataError("The rules of first= leave no row to learn from. Use write_rules.")

    def room_within(self, name: str, limit: int | None) -> int | None:
        """What a limit on the whole tree's rules leaves for those that are learned."""
        if limit is not None and limit <= self.n_rules:
            raise OptionError(
                f"{name} counts the rules of first= too, so must be over {self.n_rules}."
            )
        return limit and limit - self.n_rules

    def weights(self) -> Floats:
        """The weight of the rows that are flagged, cleared and left, by negative and positive."""
        assert self.policy
        code = self.policy.schema.target_type.positive_code
        target, weight = self._training.outcomes
        fate = np.append(flatten(self.policy).leaf_stats.prediction[:-1] != code, 2)
        return sum_by(2 * fate[self._rule_of_row] + (target == code), weight, 6).reshape(3, 2)

    def rows_left(self, prepared: Prepared, folds: list[Fold]) -> tuple[Prepared, list[Fold]]:
        """The table and its folds without the policy's rows, whose held-out answers are kept."""
        self._shares_events = bool(prepared.event_size)
        self._has_held_out = folds[0].train is not folds[0].test
        if self.policy is None:
            return prepared, folds
        is_left = self._rule_of_row == self.n_rules
        position, left = is_left.cumsum() - 1, list[Fold]()
        for fold in folds:
            own = fold.test.where(~is_left[fold.test.rows])
            self._answers.append(self._held_out(self.policy, fold.train, own, len(left)))
            sides = [side.where(is_left[side.rows]) for side in fold]
            left += usable([Fold(*[side._replace(rows=position[side.rows]) for side in sides])])
        every = Subset(np.arange(is_left.sum()))
        prepared = prepared._replace(training=prepared.training.where(is_left))
        if not left and np.ptp(prepared.training.outcomes.target):
            raise DataError(
                "The rules of first= leave no fold with rows both to learn from and to test on. "
                "Change folds= or groups=, or use write_rules."
            )
        self._has_held_out = bool(left)
        return prepared, left or [Fold(every, every)]

    def _held_out(self, policy: Tree, train: Subset, test: Subset, fold: int) -> Answers:
        """A label of None is learned again in each fold, from all rows if the rule has none."""
        flat, rules = flatten(policy), self._rule_of_row[test.rows]
        stats = counted_in(train, self._training, self._rule_of_row, policy.n_leaves)
        overall = counted_in(train, self._training, 0 * self._rule_of_row, 1).prediction[0]
        learned = np.where(stats.rows, stats.prediction, overall)
        is_fixed = [leaf.override is not None for leaf in flat.leaves]
        stats = stats._replace(prediction=np.where(is_fixed, flat.leaf_stats.prediction, learned))
        return Answers.of(stats, rules, joined_outcomes([test], self._training.outcomes), fold)

    def cross_validated(self, *learned: Answers) -> Figures | None:
        """The figures of all the held-out rows, given the answers for those that were left."""
        if not self._has_held_out:
            return None
        answers, schema = Answers.joined([*learned, *self._answers]), self._training.schema
        found = values_of(figures(schema.target_type, answers, are_counts=False))
        if self._shares_events:
            found["deviance"] += deviance_of_sharing(self._training, answers.target, answers.weight)
        return checked_figures(found)


def behind(policy: Tree | None, learned: Tree, cross_validated: Figures | None) -> Tree:
    """The whole tree. It knows every category that the policy names, however rare."""
    if policy is None:
        return rooted(learned.root, learned.schema, cross_validated)
    features = list(learned.schema.features)
    for name, asked in inputs(policy).items():
        if (own := learned.schema.feature(name)) != asked.feature:
            kept = {*own.codes, *asked.listed, *(asked.feature.codes.keys() & asked.known)}
            features[learned.schema.positions[name]] = attrs.evolve(own, categories=kept)
    root = replaced(policy, "R" * (policy.n_leaves - 1), learned.root)
    return rooted(root, attrs.evolve(learned.schema, features=features), cross_validated)
