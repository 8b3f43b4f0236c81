"""Type aliases."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]
Labels: TypeAlias = NDArray[Any]
#: A pandas or polars frame, or a 2-D array.
Data: TypeAlias = Any
#: A column's name, or its position in an array.
Name: TypeAlias = str | int
