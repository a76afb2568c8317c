"""t-tests. Data with no spread gives t = 0 and p = 1 at the tested value, and t = ±inf and p = 0 away from it."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from fastslow.stats.inputs import Test, Undefined, numbers, positive, same_length


class _Difference(NamedTuple):
    estimate: float
    error: float
    df: float
    n: int

    def t(self, against: float) -> float:
        gap = self.estimate - against
        return gap / self.error if self.error else math.copysign(math.inf, gap) if gap else 0.0

    def result(self, statistic: float, pvalue: float, level: float) -> Test:
        reach = float(special.stdtrit(self.df, (1 + level) / 2)) * self.error
        return Test(
            self.estimate, self.estimate - reach, self.estimate + reach, self.n, statistic, float(pvalue), self.df
        )

    def against_zero(self) -> Test:
        return self.result(self.t(0), 2 * special.stdtr(self.df, -abs(self.t(0))), 0.95)


def _one_sample(values: np.ndarray) -> _Difference:
    # The mean of equal values can be off in its last digit, which would pass for spread.
    centre, spread = (values.mean(), values.std(ddof=1)) if np.ptp(values) else (values[0], 0.0)
    return _Difference(float(centre), float(spread) / math.sqrt(len(values)), len(values) - 1, len(values))


def _difference(a: ArrayLike, b: ArrayLike, paired: bool) -> _Difference:
    first, second = numbers(a, "a", 2), numbers(b, "b", 2)
    if paired:
        same_length(first, second)
        return _one_sample(first - second)
    x, y = _one_sample(first), _one_sample(second)
    error = math.hypot(x.error, y.error)
    df = 1 / ((x.error / error) ** 4 / x.df + (y.error / error) ** 4 / y.df) if error else x.df + y.df
    return _Difference(x.estimate - y.estimate, error, df, x.n + y.n)


def mean(values: ArrayLike) -> Test:
    """The mean with its 95% interval, tested against zero."""
    return _one_sample(numbers(values, "values", 2)).against_zero()


def welch(a: ArrayLike, b: ArrayLike) -> Test:
    """Two independent samples whose variances may differ. The interval is 95%."""
    return _difference(a, b, paired=False).against_zero()


def paired_t(a: ArrayLike, b: ArrayLike) -> Test:
    return _difference(a, b, paired=True).against_zero()


def tost(a: ArrayLike, b: ArrayLike, margin: float, paired: bool = False) -> Test:
    """Is the difference within ±margin? Gives the weaker of the two one-sided tests.

    The interval is 90%, so it lies inside the margin exactly when p < 0.05. Unpaired samples are treated as by Welch.
    """
    positive(margin, "margin")
    difference = _difference(a, b, paired)
    side = 1 if difference.estimate > 0 else -1
    statistic = difference.t(side * margin)
    return difference.result(statistic, special.stdtr(difference.df, side * statistic), 0.90)


def slope(x: ArrayLike, y: ArrayLike) -> Test:
    """Of the least-squares line of y on x, with a 95% interval."""
    across, up = numbers(x, "x", 3), numbers(y, "y", 3)
    same_length(across, up)
    if not np.ptp(across):
        raise Undefined("A slope needs more than one value of x.")
    across, up, df = across - across.mean(), up - (up.mean() if np.ptp(up) else up[0]), len(across) - 2
    estimate = float(across @ up / (across @ across))
    error = math.sqrt(((up - estimate * across) ** 2).sum() / df / (across @ across))
    return _Difference(estimate, error, df, len(across)).against_zero()


def r_squared(line: Test) -> float:
    """The share of the variance that a `slope` explains."""
    return 1 - (line.n - 2) / (line.statistic**2 + line.n - 2)
