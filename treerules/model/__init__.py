"""What users hold: column and target types, conditions, splits, summaries and nodes."""

import numpy as np
from numpy.typing import NDArray

Value = str | int | float | bool  # a category or a class
Name = Value | tuple[Value, ...]  # of a column
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
