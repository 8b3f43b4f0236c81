"""The best iteration by some measure."""

import numpy as np

from cwboost.base.checks import warn
from cwboost.base.typing import Floats


def lowest(measure: Floats) -> int:
    """The iteration at which `measure` is lowest, with a warning if it may not have turned yet."""
    best = int(np.nan_to_num(measure, nan=np.inf, posinf=np.inf, neginf=-np.inf).argmin())
    last = len(measure) - 1
    # A curve that is still falling jitters, so its lowest point may lie just before its end.
    if best >= 0.98 * last:
        which = f"{last}" if best == last else f"or nearly: {best} of {last}"
        warn([f"The best iteration is the last one tried, {which}. Train further and repeat."])
    return best
