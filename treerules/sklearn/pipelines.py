"""A pipeline's steps undone, so that its tree can ask about the raw columns.

`Tracer` reads from the steps only which raw column each of the tree's inputs comes from. `Prober`
then sends raw values through them, so nothing here can disagree with their arithmetic.
"""

import inspect
import math
import numbers
import warnings
from collections.abc import Iterator, Mapping
from functools import reduce
from importlib import import_module
from importlib.util import find_spec
from itertools import compress
from typing import Any, Literal, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from treerules import options
from treerules.errors import InvalidTreeError, TreeRulesError
from treerules.model import Array, Flags, Floats, Ints, Value
from treerules.model.feature import Feature
from treerules.model.splits import InSet, IsMissing, Side, Split, Threshold
from treerules.model.values import plain

_SCALERS = {
    "StandardScaler": "copy with_mean with_std",
    "MinMaxScaler": "clip copy feature_range",
    "MaxAbsScaler": "clip copy",
    "RobustScaler": "copy quantile_range unit_variance with_centering with_scaling",
}
_ENCODING = "categories dtype handle_unknown max_categories min_frequency "
# The options of each step that tests hold to the pipeline itself. Any other must be at its default.
KNOWN_OPTIONS = _SCALERS | {
    "SimpleImputer": "add_indicator copy fill_value keep_empty_features missing_values strategy",
    "OneHotEncoder": _ENCODING + "drop feature_name_combiner sparse_output",
    "OrdinalEncoder": _ENCODING + "encoded_missing_value unknown_value",
    "ColumnTransformer": "force_int_remainder_cols n_jobs remainder sparse_threshold "
    "transformer_weights transformers verbose verbose_feature_names_out",
}
# Far past any value that a tree takes, yet no scaler overflows on it.
_HUGE = 1e150
# A call costs as much as thousands of rows, so each round tries many values for each split.
_ROWS_A_ROUND = 4096
_SIGN = np.uint64(1 << 63)


class Origin(NamedTuple):
    """A column on its way through the steps: "raw", "scaled", or "coded" as a few values."""

    raw: int
    state: Literal["raw", "scaled", "coded"] = "raw"


class Tracer:
    """Follows columns through steps, and gathers what is known of the raw ones, by position."""

    def __init__(self, steps: list[Any], n_columns: int) -> None:
        self.steps = steps
        # Of the columns that get encoded: each category, and the steps' own value for it.
        self.categories: dict[int, dict[Value, Any]] = {}
        self.markers: dict[int, list[str]] = {}  # the categories that an imputer replaces
        self.blank_is_none: set[int] = set()  # and not NaN, which the steps tell apart from it
        self.blank_is_nan: set[int] = set()
        self.origins = self._through_all(steps, list(map(Origin, range(n_columns))))

    def _through_all(self, steps: list[Any], given: list[Origin]) -> list[Origin]:
        return reduce(lambda origins, step: self._through(step, origins), steps, given)

    def _through(self, step: Any, given: list[Origin]) -> list[Origin]:
        """The origins of a step's outputs, given those of its inputs."""
        if step is None or isinstance(step, str) or not given:
            return [] if step == "drop" else given
        # A subclass from elsewhere could do anything, so only scikit-learn's own are known.
        name = type(step).__name__ if type(step).__module__.startswith("sklearn.") else ""
        if name in KNOWN_OPTIONS:
            _refuse_unknown_options(step, KNOWN_OPTIONS[name].split())
        if name == "Pipeline":
            return self._through_all([inner for _, inner in step.steps], given)
        if name == "ColumnTransformer":
            return self._side_by_side(step, given)
        if name in _SCALERS:
            return _scaled(given)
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
            "OrdinalEncoder and the choice of columns. Fit the pipeline without that step, "
            "or give the raw table to treerules.fit"
        )

    def _side_by_side(self, step: Any, given: list[Origin]) -> list[Origin]:
        origins = []
        for key, part, _ in step.transformers_:
            made = self._through(part, [given[i] for i in step._transformer_to_input_indices[key]])
            origins += _scaled(made) if key in (step.transformer_weights or ()) else made
        return origins

    def _imputed(self, step: Any, given: list[Origin]) -> list[Origin]:
        marker, kept = step.missing_values, []
        for origin, fill in zip(given, step.statistics_.tolist(), strict=True):
            if origin.state != "coded":
                self._note_marker(origin.raw, marker, fill)
            if step.keep_empty_features or not _is_nan(fill):
                kept.append(origin)
        flagged = step.indicator_.features_ if step.add_indicator else ()
        return kept + [Origin(given[index].raw, "coded") for index in flagged]

    def _note_marker(self, raw: int, marker: object, fill: object) -> None:
        """No encoder sees what an imputer has replaced, so it is noted here."""
        if isinstance(marker, numbers.Real) and not math.isnan(marker):
            refuse(f"SimpleImputer(missing_values={marker}). Make those values NaN, and fit again")
        if isinstance(marker, str) and (isinstance(fill, str) or _is_nan(fill)):
            self.categories.setdefault(raw, {})[plain("missing_values", marker)] = marker
            self.markers.setdefault(raw, []).append(marker)
        if marker is None:
            self.blank_is_none.add(raw)
        elif _is_nan(marker):
            self.blank_is_nan.add(raw)

    def _encoded(self, step: Any, given: list[Origin]) -> list[Origin]:
        for origin, values in zip(given, step.categories_, strict=True):
            if origin.state == "scaled":
                refuse(f"{type(step).__name__} after a scaler or a weight. Encode the raw column")
            if origin.state == "raw":
                self.categories.setdefault(origin.raw, {}).update(known_values(values.tolist()))
                if any(each is None for each in values):
                    self.blank_is_none.add(origin.raw)
                if any(map(_is_nan, values.tolist())):
                    self.blank_is_nan.add(origin.raw)
        widths = getattr(step, "_n_features_outs", [1] * len(given))
        raw = np.repeat([origin.raw for origin in given], widths).tolist()
        return [Origin(column, "coded") for column in raw]


def _scaled(origins: list[Origin]) -> list[Origin]:
    return [each._replace(state="scaled") if each.state == "raw" else each for each in origins]


def _is_nan(value: object) -> bool:
    return isinstance(value, numbers.Real) and math.isnan(value)


def _refuse_unknown_options(step: Any, known: list[str]) -> None:
    for name, parameter in inspect.signature(type(step)).parameters.items():
        if name not in known and repr(value := getattr(step, name)) != repr(parameter.default):
            refuse(f"{type(step).__name__}({name}={options.show(value)}). Fit it without that")


def known_values(values: list[Any]) -> dict[Value, Any]:
    """An encoder's own values, without its blanks, by the category that each is to a tree."""
    found = {}
    for value in (each for each in values if each is not None and not _is_nan(each)):
        try:
            found[plain("A category", value)] = value
        except TreeRulesError:
            refuse(f"the category {options.show(value)}. Convert its column to text, and fit again")
    return found


def refuse(what: str) -> NoReturn:
    raise InvalidTreeError(f"from_sklearn cannot represent {what}.")


class Prober:
    """Asks which way the tree's `records` send raw values. `source` is each one's raw column."""

    def __init__(self, raw: Tracer, features: list[Feature], records: Any, source: Ints) -> None:
        self._raw, self._features, self._records, self._source = raw, features, records, source
        # The last is an encoder's, where the first may be a marker that the steps refuse.
        self._usual = {column: [*own.values()][-1] for column, own in raw.categories.items() if own}

    def splits(self) -> Iterator[tuple[Split, bool]]:
        """For each record, its split and whether that split's left is scikit-learn's right."""
        features, columns = self._features, np.unique(self._source).tolist()
        coded = [column for column in columns if features[column].categories is not None]
        blanks = {c: [None if c in self._raw.blank_is_none else math.nan] for c in columns}
        blank = self._sides_if_accepted(blanks)
        known = self._sides({column: self._own_values(column) for column in coded})
        unseen = self._sides_if_accepted({c: new for c in coded if (new := _unseen(features[c]))})
        bounds = self._boundaries(np.flatnonzero(~np.isin(self._source, coded)))
        for record, feature in enumerate(features[column] for column in self._source):
            name, blank_goes_left = feature.name, blank.get(record, [None])[0]
            if feature.categories is None:
                bound, low_goes_left = bounds[record]
                if math.isnan(bound):
                    yield IsMissing(name), low_goes_left
                else:
                    is_swapped = not low_goes_left
                    yield Threshold(name, bound, _side(blank_goes_left, is_swapped)), is_swapped
                continue
            # The list names the side that unseen values do not take or, without any, the shorter.
            goes_left = known[record]
            is_swapped = unseen.get(record, [2 * sum(goes_left) > len(goes_left)])[0]
            listed = list(compress(feature.codes, np.not_equal(goes_left, is_swapped)))
            missing = _side(blank_goes_left, is_swapped)
            yield InSet(name, listed, missing) if listed else IsMissing(name), is_swapped

    def _own_values(self, column: int) -> list[Any]:
        """A column's categories as the steps know them. Any answer will do for one they refuse."""
        own = self._raw.categories[column].copy()
        for marker in self._raw.markers.get(column, ()):
            if not self._sides_if_accepted({column: [marker]}):
                own[marker] = self._usual[column]
        return [own[each] for each in self._features[column].codes]

    def _outputs(self, columns: Ints, values: Array) -> Any:
        """What the steps make of rows that are ordinary, but for one value in one column each."""
        table = []
        for column, feature in enumerate(self._features):
            is_float = feature.kind == "number" and column not in self._raw.blank_is_none
            usual = self._usual.get(column, 0.0)
            table.append(np.full(len(columns), usual, float if is_float else object))
            table[column][columns == column] = values[columns == column]
        found = _as_fitted(table, getattr(self._raw.steps[0], "feature_names_in_", None))
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")  # of the unseen values that are sent on purpose
            for step in self._raw.steps:
                found = step.transform(found)
        return found.tocsr() if hasattr(found, "tocsr") else np.asarray(found)

    def _goes_left(self, records: Ints, columns: Ints, values: Array, rows: Ints) -> Flags:
        """Each record's answer to one of the `rows`, which each hold one value in one column."""
        asked, inputs = self._records, values[rows]
        if self._raw.steps:
            inputs = self._outputs(columns, values)[rows, asked["feature"][records]]
        inputs = np.asarray(inputs, np.float64).ravel()
        with np.errstate(over="ignore"):  # scikit-learn rounds its inputs to four-byte floats
            is_low = inputs.astype(np.float32).astype(np.float64) <= asked["threshold"][records]
        return np.asarray(is_low | (np.isnan(inputs) & (asked["missing_go_to_left"][records] > 0)))

    def _sides(self, by_column: Mapping[int, list[Any]]) -> dict[int, list[Any]]:
        """By record on any of these columns, whether each of its column's values goes left."""
        if not by_column:
            return {}
        columns = np.repeat(list(by_column), list(map(len, by_column.values())))
        values = np.array([*each for each in by_column.values()], object)
        asked = np.flatnonzero(np.isin(self._source, columns))
        rows = [np.flatnonzero(columns == column) for column in self._source[asked]]
        sizes = list(map(len, rows))
        answers = self._goes_left(asked.repeat(sizes), columns, values, np.concatenate(rows))
        by_record = np.split(answers, np.cumsum(sizes)[:-1])
        return dict(zip(asked.tolist(), [each.tolist() for each in by_record], strict=True))

    def _sides_if_accepted(self, by_column: dict[int, list[Any]]) -> dict[int, list[Any]]:
        """`_sides`, without the columns whose values the steps refuse."""
        try:
            return self._sides(by_column)
        except TypeError, ValueError:
            sides: dict[int, list[Any]] = {}
            for column in by_column if len(by_column) > 1 else ():
                sides |= self._sides_if_accepted({column: by_column[column]})
            return sides

    def _boundaries(self, records: Ints) -> dict[int, tuple[float, bool]]:
        """The last number on each record's low side, or NaN, and whether that side is left."""

        def goes_left(ranks: NDArray[np.uint64]) -> Flags:  # both are (records, values tried)
            asked, rows = records.repeat(ranks.shape[1]), np.arange(ranks.size)
            answers = self._goes_left(asked, self._source[asked], _number(ranks.ravel()), rows)
            return answers.reshape(ranks.shape)

        if not len(records):
            return {}
        low, high = (np.full((len(records), 1), _rank(end), np.uint64) for end in (-_HUGE, _HUGE))
        low_goes_left, each = goes_left(low), np.arange(len(records))[:, None]
        has_sides = low_goes_left != goes_left(high)
        steps = np.arange(1, max(2, min(256, _ROWS_A_ROUND // len(records))), dtype=np.uint64)
        while (high - low > 1).any():
            stride = np.maximum((high - low) // np.uint64(len(steps) + 1), np.uint64(1))
            tried = np.minimum(low + stride * steps, high - np.uint64(1))
            n_low = (goes_left(tried) == low_goes_left).sum(axis=1, keepdims=True)
            ranks = np.concatenate([low, tried, high], axis=1)
            low, high = ranks[each, n_low], ranks[each, n_low + 1]
        bounds = np.where(has_sides, _number(low) + 0.0, np.nan).ravel().tolist()
        found = zip(bounds, low_goes_left.ravel().tolist(), strict=True)
        return dict(zip(records.tolist(), found, strict=True))


def _rank(number: float) -> np.uint64:
    """A float's place among all floats."""
    bits = np.float64(number).view(np.uint64)
    return ~bits if number < 0 else bits | _SIGN


def _number(ranks: NDArray[np.uint64]) -> Floats:
    return np.where(ranks >= _SIGN, ranks ^ _SIGN, ~ranks).view(np.float64)


def _as_fitted(table: list[Array], names: Any) -> Any:
    if names is None:
        return np.column_stack(table)
    if find_spec("pandas"):
        pandas = import_module("pandas")  # left to guess a type for text, it turns None into NaN
        columns = [pandas.Series(each, dtype=each.dtype) for each in table]
        return pandas.DataFrame(dict(zip(names, columns, strict=True)))
    lists = [[None if _is_nan(value) else value for value in each.tolist()] for each in table]
    return import_module("polars").DataFrame(dict(zip(names, lists, strict=True)))


def _unseen(feature: Feature) -> list[Any]:
    """A value that is none of the categories, if there is one."""
    last: Any = max(feature.categories or ("",))
    if isinstance(last, bool):
        return [flag for flag in (False, True) if flag not in feature.codes]
    return [last + ("?" if isinstance(last, str) else 1)]


def _side(goes_left: bool | None, is_swapped: bool) -> Side | None:
    return None if goes_left is None else "left" if goes_left != is_swapped else "right"
