"""Accuracy, and differences in accuracy on the same items.

Items in clusters, and partial scores, are treated as the number of independent right-or-wrong items that would give
the same error (Korn and Graubard's effective sample size), with Student's t in place of the normal distribution.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special

from fastslow.stats.clusters import cluster_codes, clustered_mean, effective_clusters
from fastslow.stats.inputs import Interval, Test, Undefined, aligned, check_margin, outcomes, same_length, scores


def _effective_size(values: np.ndarray, clusters: ArrayLike | None) -> tuple[float, float]:
    """How many independent items of −1, 0 or 1 these values are worth, and the degrees of freedom of that figure."""
    n, codes = len(values), cluster_codes(clusters)
    if codes is None and (values == values.round()).all():
        return n, math.inf
    codes = np.arange(n) if codes is None else codes
    found = clustered_mean(values, codes)
    if np.ptp(values) < 1e-12:
        # Nothing shows how alike a cluster's items are, so each cluster counts as one item.
        return effective_clusters(codes), found.df
    # Clusters are never taken to add information, although by chance they can seem to.
    design_effect = max(found.error**2 / (values.var(ddof=1) / n), 1)
    variance_if_whole = np.abs(values).mean() - values.mean() ** 2
    return float(n / design_effect * variance_if_whole / values.var()), found.df


def _wilson_ends(estimate: float, n: float, z: float) -> tuple[float, float]:
    centre = (estimate + z**2 / (2 * n)) / (1 + z**2 / n)
    reach = z * math.sqrt(estimate * (1 - estimate) / n + z**2 / (4 * n**2)) / (1 + z**2 / n)
    return 0.0 if estimate == 0 else centre - reach, 1.0 if estimate == 1 else centre + reach


def wilson(successes: int, n: int) -> Interval:
    """A share with its 95% Wilson interval."""
    if not 0 <= successes <= n:
        raise ValueError(f"successes must be from 0 to n; they are {successes} of {n}.")
    if n == 0:
        raise Undefined("There is no share of no items.")
    estimate = float(successes / n)
    return Interval(estimate, *_wilson_ends(estimate, int(n), float(special.stdtrit(math.inf, 0.975))), int(n))


def share(right: ArrayLike, clusters: ArrayLike | None = None) -> Interval:
    """The mean of outcomes, or of scores from 0 to 1, with a 95% Wilson interval that allows for their clusters."""
    right, clusters = aligned(right, clusters)
    values = scores(right, "right")
    size, df = _effective_size(values, clusters)
    estimate = float(values.mean())
    return Interval(estimate, *_wilson_ends(estimate, size, float(special.stdtrit(df, 0.975))), len(values))


class _Pairs(NamedTuple):
    """Paired outcomes as the effective counts that their tests need."""

    estimate: float
    only_a: float
    only_b: float
    size: float
    df: float
    n: int

    @classmethod
    def of(cls, right_a: ArrayLike, right_b: ArrayLike, clusters: ArrayLike | None) -> _Pairs:
        right_a, right_b, clusters = aligned(right_a, right_b, clusters)
        a, b = scores(right_a, "right_a"), scores(right_b, "right_b")
        same_length(a, b)
        size, df = _effective_size(a - b, clusters)
        gained, lost, n = float((a - b).clip(min=0).sum()), float((b - a).clip(min=0).sum()), len(a)
        return cls((gained - lost) / n, gained * (size / n), lost * (size / n), size, df, n)

    def score(self, difference: float) -> float:
        """Tango's z for this true difference. Unlike a t-test it stays honest when few answers differ, or none."""
        a, b, n = self.only_a, self.only_b, self.size
        linear = (2 * n - a + b) * difference - a - b
        only_b = (math.sqrt(max(linear**2 + 8 * n * b * difference * (1 - difference), 0)) - linear) / (4 * n)
        variance = max(n * (2 * only_b + difference * (1 - difference)), 1e-300)
        return n * (self.estimate - difference) / math.sqrt(variance)

    def _end(self, side: float, z: float) -> float:
        """The true difference, between the estimate and `side` (−1 or +1), whose score is z away."""
        if self.estimate == side:
            return side
        return float(optimize.brentq(lambda value: self.score(value) + side * z, self.estimate, side))

    def result(self, statistic: float, pvalue: float, level: float) -> Test:
        z, df = special.stdtrit(self.df, (1 + level) / 2), None if math.isinf(self.df) else self.df
        return Test(self.estimate, self._end(-1.0, z), self._end(1.0, z), self.n, float(statistic), float(pvalue), df)


def share_difference(right_a: ArrayLike, right_b: ArrayLike, clusters: ArrayLike | None = None) -> Test:
    """McNemar's test and Tango's 95% interval, for outcomes or for scores from 0 to 1 on the same items."""
    pairs = _Pairs.of(right_a, right_b, clusters)
    fewer, more = sorted([pairs.only_a, pairs.only_b])
    # This is the binomial tail, in a form that also takes counts that are not whole.
    pvalue = min(1.0, 2 * special.betainc(more, fewer + 1, 0.5)) if more else 1.0
    if math.isfinite(pairs.df):
        # The effective counts are themselves estimates, and poor ones when clusters are few.
        pvalue = max(pvalue, 2 * special.stdtr(pairs.df, -abs(pairs.score(0))))
    return pairs.result(fewer, pvalue, 0.95)


def mcnemar(right_a: ArrayLike, right_b: ArrayLike, clusters: ArrayLike | None = None) -> Test:
    """The exact McNemar test. The statistic is the smaller count of items that only one side gets right.

    The estimate is a's accuracy minus b's, with Tango's 95% interval. With `clusters`, the counts are effective ones.
    """
    outcomes(right_a, "right_a")
    outcomes(right_b, "right_b")
    return share_difference(right_a, right_b, clusters)


def tost_proportions(right_a: ArrayLike, right_b: ArrayLike, margin: float, clusters: ArrayLike | None = None) -> Test:
    """TOST for two accuracies on the same items, by Tango's score test, with a 90% interval."""
    check_margin(margin)
    pairs = _Pairs.of(right_a, right_b, clusters)
    below, above = pairs.score(-margin), pairs.score(margin)
    return pairs.result(below if below < -above else above, special.stdtr(pairs.df, max(-below, above)), 0.90)
