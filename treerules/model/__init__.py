"""What users hold: column and target types, conditions, splits, summaries and nodes."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Value = str | int | float | bool  # a category or a class
Name = Value | tuple[Value, ...]  # of a column
Task = Literal["classification", "regression"]
WeightsAre = Literal["importance", "counts"]
Direction = Literal["up", "down"]  # of a monotone column
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Array = NDArray[Any]

# Sums that differ by less than this share of their size differ only by rounding, and are tied.
ROUNDING = 1e-12
