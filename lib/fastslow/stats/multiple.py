"""Adjustment for testing several things at once."""

import numpy as np
from numpy.typing import ArrayLike

from fastslow.stats.inputs import numbers


def holm(pvalues: ArrayLike) -> np.ndarray:
    """Holm-adjusted p-values, in the order given."""
    values = numbers(pvalues, "pvalues", least=0)
    if ((values < 0) | (values > 1)).any():
        raise ValueError("pvalues must be from 0 to 1.")
    # statsmodels collects garbage at every call, which takes far longer than these two lines.
    order = values.argsort()
    return np.maximum.accumulate(values[order] * np.arange(len(values), 0, -1)).clip(max=1)[order.argsort()]
