"""`fit_rules`: a table into a short list of rules."""

import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, compress
from typing import Any, Literal

import attrs
import numpy as np

from treerules import options
from treerules.arrays import sum_by
from treerules.data.leaks import LEAST_ROWS_TO_JUDGE
from treerules.data.tables import read_table
from treerules.data.targets import read_target, read_weights
from treerules.data.training import Request, TrainingSet, read_training_set
from treerules.errors import DataError
from treerules.growing.forest import grow_one, ranked_set
from treerules.model import Floats, Name, Task, Value, WeightsAre
from treerules.model.criteria import likelihood_ratio
from treerules.model.tree import Tree
from treerules.options import Progress, portion, reporting
from treerules.selection.lists import pool
from treerules.selection.lists.search import Limits, Listing, ListSearch
from treerules.selection.lists.space import Space
from treerules.selection.lists.tuning import TUNING
from treerules.selection.lists.writing import list_as_tree
from treerules.selection.preparing import against_the_rest, prepare
from treerules.selection.significance import is_significant, weight_of_evidence
from treerules.threads import thread_count

# More whole numbers than this are probably amounts, unless the user says that they are classes.
_MOST_NUMBERED_CLASSES = 30


def fit_rules(
    X: Any,
    y: Any,
    *,
    max_rules: int | None = None,
    max_conditions: int | None = None,
    groups: Any = None,
    seed: int = 0,
    task: Task | None = None,
    min_samples_split: float = 2,
    min_samples_leaf: float | None = None,
    sample_weight: Any = None,
    weights_are: WeightsAre | None = None,
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None,
    positive: Value | None = None,
    categorical: Iterable[Name] | None = None,
    ordered: Mapping[Any, Iterable[Value]] | None = None,
    feature_names: Iterable[Name] | None = None,
    progress: Progress | None = None,
    threads: int | None = None,
) -> Tree:
    """A short, ordered list of rules for classes: the first rule that a row meets decides.

    The result is an ordinary `Tree`, made of `AllOf` splits. If no rule would change a label, as
    when a class is rare, the list picks out the rows at the highest risk instead.

    Args:
        X: A data frame, a 2-D array, a list of rows, a list of dicts or a dict of columns.
        y: One class for each row.
        max_rules: Search for the best list of at most this many rules, counting "otherwise".
        max_conditions: The most conditions in any one rule.
        positive: The class that every rule picks out from the rest.
        seed: Decides which rows the candidate rules are drawn from.

    The other options are those of `fit`.

    >>> X = {"age": list(range(20, 70)) * 2, "plan": ["free"] * 50 + ["pro"] * 50}
    >>> y = ["yes" if age > 50 and plan == "pro" else "no" for age, plan in zip(*X.values())]
    >>> [(rule.when, rule.prediction) for rule in rules(fit_rules(X, y))]
    [('age > 50 and plan = pro', 'yes'), ('no earlier rule', 'no')]
    """
    request = Request(**locals())
    threads = thread_count(threads)
    with reporting(progress) as callback:
        return _Lister(request, _read_classes(request), threads, callback).tree()


def _read_classes(request: Request) -> TrainingSet:
    if request.task is None:
        table = read_table(request.X)
        y = read_target(table, request.y, read_weights(table, request.sample_weight)[0])
        if isinstance(y, np.ndarray):
            are_labels = (y == np.rint(y)).all() and len(np.unique(y)) <= _MOST_NUMBERED_CLASSES
            request.task = "classification" if are_labels else "regression"
    if isinstance(request.task, str) and request.task == "regression":
        raise DataError(
            "fit_rules is for classes, and y holds amounts. Use fit or, if each value is a class, "
            'pass task="classification".'
        )
    return read_training_set(request, guards_against_leaks=True)


class _Lister:
    """Gathers candidate rules once, and searches them for labels and then, if need be, for risk."""

    def __init__(
        self, request: Request, training: TrainingSet, threads: int, progress: Progress | None
    ) -> None:
        self._request, self._threads, self._progress = request, threads, progress
        tenth = training.n_cases // 10  # tiny tables get lower floors
        self._truth, settings, _ = prepare(
            training, request, max(2, min(LEAST_ROWS_TO_JUDGE, tenth))
        )
        self._training = against_the_rest(self._truth)
        self._schema, self._evidence = self._training.schema, weight_of_evidence(self._training)
        self._seed = options.whole_number("seed", request.seed, 0)
        least_leaf = max(settings.min_samples_leaf, min(TUNING.least_leaf, tenth))
        self._settings = settings._replace(min_samples_leaf=least_leaf)
        most_rules = options.optional_whole_number("max_rules", request.max_rules, 1)
        self._limits = Limits(
            math.inf if most_rules is None else most_rules - 1,
            options.optional_whole_number("max_conditions", request.max_conditions, 1) or math.inf,
            settings.min_samples_leaf,
            settings.min_samples_split,
            None,
        )

    def tree(self) -> Tree:
        schema, outcomes = self._schema, self._training.outcomes
        positive = schema.target_type.positive_code if len(schema.class_codes) == 2 else None
        factor = 1.0 if self._request.max_rules is None else TUNING.price_factor_in_budget
        costs = np.array(schema.class_weight or [1.0] * len(schema.class_codes))
        label = None if self._request.positive is None else positive
        space, listing = self._search(costs, label, factor, portion(self._progress, 0, 0.7))
        if any(self._are_significant(listing, space)):
            return list_as_tree(listing.bodies, space, self._truth)

        # With the classes in balance, a rule pays if its rows are at a higher risk than the rest.
        costs = 1 / sum_by(*outcomes, len(costs))
        factor *= TUNING.price_factor_for_risk if positive is not None else 0.25
        stage = portion(self._progress, 0.7, 1)
        space, listing = self._search(costs / costs.min(), positive, factor, stage)
        bodies = list(compress(listing.bodies, self._are_significant(listing, space)))
        schema = self._truth.schema
        schema = attrs.evolve(schema, ranks_risk=schema.ranks_risk or bool(bodies))
        return list_as_tree(bodies, space, self._truth._replace(schema=schema))

    def _search(
        self, costs: Floats, label: int | None, factor: float, progress: Progress | None
    ) -> tuple[Space, Listing]:
        """The best list that can be found for these class costs, at `factor` times the price."""
        training, limits = self._training, self._limits._replace(label=label)
        is_even = costs.min() == costs.max()
        schema = attrs.evolve(self._schema, class_weight=None if is_even else costs.tolist())
        training = training._replace(schema=schema)
        costs = np.ones(len(costs)) if is_even else costs
        settings = self._settings._replace(max_depth=12)
        first = grow_one(training, settings, self._threads, portion(progress, 0, 0.2))
        space = Space(training, pool.cuts_of(first))
        with ranked_set(space.as_training_set(), self._threads, most_bins=training.n_rows) as data:
            others = pool.varied_forest(data, settings, self._seed, portion(progress, 0.2, 0.5))
        # The first tree's own mistakes give a price that is low enough to keep all that may matter.
        mistakes = first.stats.training_loss("mistakes").sum() * costs.mean()
        low = self._price(mistakes, costs) * factor * TUNING.price_factor_for_pool
        nodes = list(pool.paths(first, space, low, is_coded=False))
        every = chain(nodes, pool.paths(others, space, low, is_coded=True))
        candidates = (body for path, _, _ in every for body in pool.candidates(path, space))
        search = ListSearch(space, data, costs, limits, candidates)
        default = search.best.labels[-1]
        ends = [path for path, answer, is_leaf in nodes if is_leaf and answer != default]
        leaves = [pool.body_of(path, space) for path in ends]
        leaves.sort(key=lambda body: -space.sets.counts(space.looked_up(body)[0]).sum())
        search.start_from(leaves)
        finished = []
        for step, share in enumerate(TUNING.price_steps):
            wrong = search.best.weights * np.square(costs)
            wrong[np.arange(len(wrong)), search.best.labels] = 0
            search.price = self._price(wrong.sum(), costs) * factor * share
            search.improve()
            finished.append(search.best)
            if progress is not None:
                progress(0.5 + 0.5 * step / len(TUNING.price_steps))
        search.best = min(finished, key=search.cost)
        search.reorder()
        search.end_on_the_commoner()
        if len(costs) > 2:
            search.add_plain_classes(self._evidence)
        return space, search.best

    def _price(self, squared_mistakes: float, costs: Floats) -> float:
        """A share of the standard deviation of the mistakes, from their summed squared costs."""
        row_weight = self._evidence
        # Without a floor, data that has no noise would be memorised.
        left = max(squared_mistakes, TUNING.least_mistakes * row_weight * costs.min() ** 2)
        return TUNING.price_of_condition * math.sqrt(left * row_weight)

    def _are_significant(self, listing: Listing, space: Space) -> Iterator[bool]:
        """Whether each rule's rows plainly differ from those that it leaves."""
        rows = listing.weights / self._evidence
        for rule, body in enumerate(listing.bodies):
            # Any rule of the list could pass, and in any place.
            tries = [math.log(len(space.codes)) + space.log_tries(*pair) for pair in body]
            sides = np.array([rows[rule], rows[rule + 1 :].sum(axis=0)])
            log_tries = sum(tries) + 2 * math.log(len(listing.bodies))
            yield is_significant(*likelihood_ratio(sides), log_tries)
