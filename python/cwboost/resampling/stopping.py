"""The best iteration by some measure."""

import numpy as np

from .._checks import warn
from .._typing import Floats


def lowest(measure: Floats) -> int:
    """The iteration at which `measure` is lowest, with a warning if it may not have turned yet."""
    best = int(np.nan_to_num(measure, nan=np.inf, posinf=np.inf, neginf=-np.inf).argmin())
    if best == len(measure) - 1:
        warn([f"The best iteration is the last one tried, {best}. Train further and repeat."])
    return best
