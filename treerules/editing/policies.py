"""`write_rules`: a policy that is written as text, counted on a table."""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any, Literal

import numpy as np

from treerules import options
from treerules.arrays.flat import flatten
from treerules.arrays.stats import tally
from treerules.arrays.to_nodes import make_leaves
from treerules.data.encoding import Rows
from treerules.data.targets import spelt_as
from treerules.data.training import Request, TrainingSet, read_training_set
from treerules.editing.condition_text import MOST_RULES, ConditionText, nearest
from treerules.editing.counting import recounted
from treerules.errors import OptionError
from treerules.model import Ints, Name, Task, Value, WeightsAre
from treerules.model.criteria import Criterion
from treerules.model.nodes import Leaf, Override, from_parts
from treerules.model.schema import Schema
from treerules.model.splits import AllOf
from treerules.model.tree import Tree
from treerules.model.validation import fitting_override
from treerules.model.values import plain
from treerules.routing.router import router

Policy = Mapping[str, Value | None]


def write_rules(
    rules: Policy,
    X: Any,
    y: Any,
    *,
    otherwise: Value | None,
    task: Task | None = None,
    criterion: Criterion | None = None,
    sample_weight: Any = None,
    weights_are: WeightsAre | None = None,
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None,
    positive: Value | None = None,
    categorical: Iterable[Name] | None = None,
    ordered: Mapping[Any, Iterable[Value]] | None = None,
    feature_names: Iterable[Name] | None = None,
) -> Tree:
    """Your own rules as a list, with their true counts on a table. The first that applies decides.

    Args:
        rules: A label or number for each condition, in order. No `refit`, cut-off or pruner moves
            those. A label of None is learned from the rule's rows.
        X: The table. Conditions name its columns, in Python's syntax, and are never run.
        y: One target for each row.
        otherwise: The label of the rows that meet no rule, or None to learn it.

    The other options are those of `build`.

    >>> X, y = {"age": [16, 17, 30, 45]}, ["refer", "accept", "accept", "accept"]
    >>> for rule in rules(write_rules({"age < 18": "refer"}, X, y, otherwise="accept")):
    ...     print(rule)
    rule 1: if age < 18 then refer (50% of 2 rows)
    rule 2: if no earlier rule then accept (100% of 2 rows)
    """
    training = read_training_set(Request(**locals()), drops_identifiers=True)
    return written(rules, otherwise, training)[0]


def written(rules: Any, otherwise: object, training: TrainingSet) -> tuple[Tree, Ints]:
    """The list, and each row's rule in it, from 0."""
    options.of_type("The rules", rules, Mapping, 'a dict such as {"age < 18": "refer"}')
    schema, everyone = training.schema, np.zeros(training.n_rows, np.int64)
    # A rule that no row meets keeps the whole table's rates.
    overall = make_leaves(tally(schema, everyone, 1, *training.outcomes), everyone[:1])[0].summary
    pairs: list[tuple[AllOf | Leaf, ...]] = []
    for text, label in rules.items():
        leaf = Leaf(overall, _fixed(label, schema))
        pairs += [(AllOf(way), leaf) for way in ConditionText(text, training).ways()]
        if len(pairs) > MOST_RULES:
            raise OptionError(f"The policy comes to over {MOST_RULES:,} rules, which is the limit.")
    tree = Tree(from_parts([*chain(*pairs), Leaf(overall, _fixed(otherwise, schema))]), schema)
    rows = Rows(training.columns, training.n_rows)
    rule_of_row = router(tree).route(rows, flatten(tree).first_leaf)
    return recounted(tree, rule_of_row, training.outcomes), rule_of_row


def _fixed(label: object, schema: Schema) -> Override | None:
    if label is None:
        return None
    known: Any = plain("A rule's label", label)
    if schema.classes is not None and (known := spelt_as(known, schema.class_codes)) is None:
        hint = nearest(label, schema.classes)
        raise OptionError(f"The target y has no label {options.show(label)}. {hint}")
    return fitting_override(Override(known, None), schema)
