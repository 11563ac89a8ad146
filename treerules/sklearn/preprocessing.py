"""Which raw column each input of a pipeline's tree comes from.

Only that is read from the steps. What they do to its values is asked of them, in `probing.py`.
"""

import math
import numbers
from functools import reduce
from itertools import compress
from typing import Any, Literal, NamedTuple, NoReturn

from treerules.errors import InvalidTreeError

_SCALERS = ("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler")


class Origin(NamedTuple):
    """A column on its way through the steps: "raw", "scaled", or "coded" as a few values."""

    raw: int
    state: Literal["raw", "scaled", "coded"] = "raw"


class Tracer:
    """Follows columns through steps, and gathers the `categories` of those that get encoded."""

    def __init__(self) -> None:
        self.categories: dict[int, set[Any]] = {}

    def through(self, step: Any, given: list[Origin]) -> list[Origin]:
        """The origins of a step's outputs, given those of its inputs."""
        if step is None or isinstance(step, str) or not given:
            return [] if step == "drop" else given
        # A subclass from elsewhere could do anything, so only scikit-learn's own are known.
        name = type(step).__name__ if type(step).__module__.startswith("sklearn.") else ""
        if name == "Pipeline":
            return reduce(lambda origins, pair: self.through(pair[1], origins), step.steps, given)
        if name == "ColumnTransformer":
            places = step._transformer_to_input_indices
            return [
                each
                for key, part, _ in step.transformers_
                for each in self.through(part, [given[at] for at in places[key]])
            ]
        if name in _SCALERS:
            return [
                each._replace(state="scaled") if each.state == "raw" else each for each in given
            ]
        if name == "SimpleImputer":
            return self._imputed(step, given)
        if name in ("OneHotEncoder", "OrdinalEncoder"):
            return self._encoded(step, given)
        if name == "FunctionTransformer" and step.func is None:
            return given
        if name and hasattr(step, "get_support"):
            return list(compress(given, step.get_support()))
        refuse(
            f"the step {type(step).__name__}. It undoes scalers, SimpleImputer, OneHotEncoder, "
            "OrdinalEncoder and "
            "the choice of columns. Fit the pipeline without that step, "
            "or give the raw table to treerules.fit"
        )

    def _imputed(self, step: Any, given: list[Origin]) -> list[Origin]:
        marker = step.missing_values
        if isinstance(marker, numbers.Real) and not math.isnan(marker):
            refuse(
                f"SimpleImputer(missing_values={marker}). Make those values NaN, and fit it again"
            )
        is_empty = [
            isinstance(fill, float) and math.isnan(fill) for fill in step.statistics_.tolist()
        ]
        kept = [
            each
            for each, empty in zip(given, is_empty, strict=True)
            if step.keep_empty_features or not empty
        ]
        flagged = step.indicator_.features_ if step.add_indicator else ()
        return kept + [Origin(given[at].raw, "coded") for at in flagged]

    def _encoded(self, step: Any, given: list[Origin]) -> list[Origin]:
        for origin, values in zip(given, step.categories_, strict=True):
            if origin.state == "scaled":
                refuse(f"{type(step).__name__} after a scaler. Encode the raw column")
            if origin.state == "raw":
                self.categories.setdefault(origin.raw, set()).update(known_values(values.tolist()))
        widths = getattr(step, "_n_features_outs", [1] * len(given))
        return [
            Origin(each.raw, "coded")
            for each, width in zip(given, widths, strict=True)
            for _ in range(width)
        ]


def known_values(values: list[Any]) -> list[Any]:
    """An encoder's categories, without its blank."""
    if any(value is None for value in values):
        refuse("None as a category that differs from NaN. Fit with NaN for every blank")
    return [value for value in values if not (isinstance(value, float) and math.isnan(value))]


def refuse(what: str) -> NoReturn:
    """Say what cannot be imported."""
    raise InvalidTreeError(f"from_sklearn cannot represent {what}.")
