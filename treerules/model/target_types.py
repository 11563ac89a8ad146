"""The types of target: classes, an amount or a rate.

Each has its own checks, losses, 95% intervals and wording. `arrays/stats.py` has their tallies.
"""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from treerules import options
from treerules.errors import DataError
from treerules.formatting import amount, percent, plural, rate_text, value_text
from treerules.model import Floats, Value, criteria
from treerules.model.criteria import ClassCriterion, Criterion, Loss, MeanCriterion
from treerules.model.summaries import Moments

Quote = Callable[[str], str]  # makes users' text safe for one kind of output
Z_95 = 1.959963984540054  # 97.5% of a normal variable is below this
FEW_ROWS = 30  # the usual least sample from which to judge a variance


class Facts(NamedTuple):
    """What every output may say about the rows of one node."""

    prediction: Any
    rows: int
    weight: float
    rate: float  # the mean, or the share of the positive class or, without one, of the predicted
    lift: float  # that, over the whole tree's
    confidence: float | None
    spread: float | None
    is_weighted: bool  # whether shares and means are by weight, and not by rows


class Sample(NamedTuple):
    """The held-out rows of each rule. Uneven weights count as fewer `rows`."""

    mean: Floats
    variance: Floats  # or, for rates, the dispersion: the variance of the events over their mean
    rows: Floats
    weight: Floats


class Amount:
    """A number, whose mean a leaf predicts."""

    losses: ClassVar[tuple[Loss, ...]] = tuple(criteria.MEAN_CRITERIA)
    measure: ClassVar[str] = "mean"
    weight_name: ClassVar[str] = "weight"
    positive_code: ClassVar[None] = None
    costs: ClassVar[None] = None

    def __init__(self, name: str | None, criterion_name: Criterion) -> None:
        self.name, self.criterion_name = name, criterion_name

    @property
    def criterion(self) -> MeanCriterion:
        return criteria.MEAN_CRITERIA[self.criterion_name]

    @property
    def default_loss(self) -> Any:
        return self.criterion_name

    def check_training(self, target: Floats) -> None:
        """Refuse targets that no tree can be grown on."""
        self.criterion.check(target)

    def checked_prediction(self, prediction: object) -> Value:
        """An override's prediction, in the type that the tree predicts."""
        return Moments(options.finite_number("A regression tree's prediction", prediction)).mean

    def interval(self, sample: Sample) -> tuple[Floats, Floats]:
        """The t interval of each mean. One row gives none."""
        freedom = np.where(sample.rows > 1 + 1e-9, sample.rows - 1, np.nan)
        series = [
            1.5895,
            2.5558,
            (5 * Z_95**5 + 16 * Z_95**3 + 3 * Z_95) / 96,
            (Z_95**3 + Z_95) / 4,
            Z_95,
        ]
        tabled = np.interp(freedom, [1, 2, 3], [12.706, 4.303, 3.182])  # where the series is poor
        t = np.where(freedom < 3, tabled, np.polyval(series, 1 / freedom))
        reach = t * np.sqrt(sample.variance / freedom)
        return sample.mean - reach, sample.mean + reach

    def headline(self, facts: Facts) -> str:
        """A rule's answer."""
        return amount(facts.prediction, facts.spread or 0.0)

    def level(self, facts: Facts, quote: Quote = value_text) -> str:
        """Such as "mean 3.5" or "31% churn"."""
        return f"mean {amount(facts.prediction)}"

    def scatter(self, facts: Facts) -> str:
        """What says how far a mean can be trusted, if anything does."""
        return f"sd {amount(facts.spread or 0.0)}" if facts.rows > 1 else ""

    def support(self, facts: Facts) -> str:
        """What stands behind the answer of a rule that has rows."""
        rows, scatter = plural(facts.rows, "row"), self.scatter(facts)
        return f"{rows}, {'weighted ' * facts.is_weighted}{scatter}" if scatter else rows

    def held_out(self, mean: float, rows: int, is_weighted: bool) -> str:
        """How a rule did on other rows."""
        return f"{plural(rows, 'row')}, {'weighted ' * is_weighted}mean {amount(mean)}"

    def overall(self, rate: float) -> str:
        """The mean of all the rows, in words."""
        return f"The mean{f' of {value_text(self.name)}' if self.name else ''} is {amount(rate)}"


def event_size(amounts: Floats) -> float:
    """What one event adds to a row's rate times its exposure, or 0 if those are not counts.

    It is 1, unless chance cannot explain a common factor, as in a rate per 100,000.
    """
    above_zero = amounts[amounts > 0]
    sizes = [float(above_zero.min())] if len(amounts) >= FEW_ROWS and len(above_zero) else []
    # People type a few round numbers, but not ones of five noughts, nor ten noughts in all.
    sizes += [10.0**power for power in range(5, 0, -1) if power * max(2, len(above_zero)) >= 10]
    for size in (*sizes, 1.0) if len(above_zero) else (1.0,):
        events = above_zero / size
        if np.allclose(events, np.rint(events), rtol=1e-6, atol=0):
            return size
    return 0.0


class Rate(Amount):
    """Events for each unit of exposure, which is a row's weight."""

    weight_name = "exposure"

    def check_training(self, target: Floats) -> None:
        super().check_training(target)
        if not target.any():
            raise DataError("The Poisson criterion needs a target above zero in some row.")

    def checked_prediction(self, prediction: object) -> Value:
        return super().checked_prediction(options.finite_number("A rate", prediction, 0))

    def interval(self, sample: Sample) -> tuple[Floats, Floats]:
        """Byar's interval, quasi-Poisson: on the events over their dispersion."""
        exposure = sample.weight / sample.variance
        events = sample.mean * exposure
        low, high = (
            count * (1 - 1 / (9 * count) + z / (3 * np.sqrt(count))) ** 3
            for count, z in ((events, -Z_95), (events + 1, Z_95))
        )
        return np.where(events == 0, 0, low.clip(min=0)) / exposure, high / exposure

    def scatter(self, facts: Facts) -> str:
        return f"exposure {amount(facts.weight)}"

    def support(self, facts: Facts) -> str:
        return f"{plural(facts.rows, 'row')}, {self.scatter(facts)}"


@attrs.frozen(eq=False, repr=False)
class Classes:
    """One of some labels. Arrays hold each label's position. The methods are those of `Amount`."""

    losses: ClassVar[tuple[Loss, ...]] = tuple(criteria.CLASS_LOSS_LABELS)
    default_loss: ClassVar[Loss] = "mistakes"
    measure: ClassVar[str] = "rate"
    weight_name: ClassVar[str] = "weight"

    name: str | None
    criterion_name: Criterion
    labels: tuple[Value, ...]
    positive_code: int | None
    costs: tuple[float, ...] | None
    cutoff: float | None

    @property
    def criterion(self) -> ClassCriterion:
        return criteria.CLASS_CRITERIA[self.criterion_name]

    def check_training(self, target: object) -> None:
        """Any classes will do."""

    def interval(self, sample: Sample) -> tuple[Floats, Floats]:
        """Wilson's score interval."""
        rate, pull = sample.mean, Z_95**2 / sample.rows
        reach = np.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
        low, high = ((rate + pull / 2 + side) / (1 + pull) for side in (-reach, reach))
        return np.clip(low, 0, rate), np.clip(high, rate, 1)

    def class_name(self, label: Value, quote: Quote = value_text) -> str:
        """A label that can stand after a percentage."""
        if isinstance(label, str):
            return quote(label)
        return f"{quote(self.name)}={label}" if self.name else f"class {label}"

    def rated_class(self, facts: Facts) -> Value:
        """The class whose share is a node's `rate`."""
        return facts.prediction if self.positive_code is None else self.labels[self.positive_code]

    def percent(self, share: float) -> str:
        return percent(share)

    def headline(self, facts: Facts) -> str:
        return value_text(facts.prediction)

    def level(self, facts: Facts, quote: Quote = value_text) -> str:
        return f"{rate_text(facts.rate)} {self.class_name(self.rated_class(facts), quote)}"

    def support(self, facts: Facts) -> str:
        return self.held_out(facts.confidence or 0.0, facts.rows, facts.is_weighted)

    def held_out(self, share: float, rows: int, is_weighted: bool) -> str:
        return f"{self.percent(share)} {'by weight ' * is_weighted}of {plural(rows, 'row')}"

    def overall(self, rate: float) -> str:
        target = f"{value_text(self.name)} = " if self.name else ""
        positive = value_text(self.labels[self.positive_code or 0])
        return f"The rate of {target}{positive} is {rate_text(rate)}"


class Risk(Classes):
    """Classes whose rules lead with the rate of the positive one, and not with their label."""

    def percent(self, share: float) -> str:
        return rate_text(share)

    def headline(self, facts: Facts) -> str:
        return self.level(facts)

    def lift(self, facts: Facts) -> str:
        """Such as "lift 3.5"."""
        return f"lift {facts.lift:.2f}".removesuffix("0")

    def support(self, facts: Facts) -> str:
        return f"{self.lift(facts)}{' by weight' * facts.is_weighted}, {plural(facts.rows, 'row')}"


TargetType = Classes | Amount
