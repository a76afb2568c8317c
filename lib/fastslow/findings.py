"""Results as rows of a table: estimate, low, high, n and p. What the data cannot give is NaN, which prints as "n/a"."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fastslow import stats

FIGURES = ("estimate", "low", "high", "n", "p")
Finding = dict[str, Any]


def outcome(compute: Callable[..., stats.Interval], *arguments: Any, **options: Any) -> Finding:
    try:
        result = compute(*arguments, **options)
    except stats.Undefined:
        return dict.fromkeys(FIGURES, np.nan) | {"n": 0}
    interval = {"estimate": result.estimate, "low": result.low, "high": result.high, "n": result.n}
    return interval | {"p": getattr(result, "pvalue", np.nan)}


def tested(compute: Callable[..., stats.Test], *arguments: Any) -> Finding:
    """An outcome with its test statistic and degrees of freedom."""
    found = outcome(compute, *arguments)
    test = compute(*arguments) if found["n"] else None
    return found | {"statistic": test.statistic if test else np.nan, "df": test.df if test else np.nan}


def accuracy(correct: pd.Series) -> Finding:
    return outcome(stats.wilson, int(correct.sum()), int(correct.count())) | {"right": int(correct.sum())}


def by_cluster(clusters: ArrayLike | None, compute: Callable[..., stats.Interval], *arguments: Any) -> Finding:
    """The same interval from resampling whole clusters, where they are known."""
    known = clusters is not None and not pd.isna(np.asarray(clusters)).any()
    result = outcome(compute, *arguments, clusters=clusters) if known else {}
    return {f"cluster_{end}": result.get(end, np.nan) for end in ("low", "high")}


def accuracy_difference(
    first: ArrayLike, second: ArrayLike, margin: float, clusters: ArrayLike | None = None
) -> Finding:
    """The first accuracy minus the second, on the same items: McNemar, TOST, and a bootstrap over clusters."""
    a, b = np.asarray(first, float), np.asarray(second, float)
    return (
        outcome(stats.mcnemar, a, b)
        | by_cluster(clusters, stats.paired_bootstrap, a, b)
        | {"p_equivalent": outcome(stats.tost_proportions, a, b, margin)["p"]}
        | {"gained": int((a > b).sum()), "lost": int((a < b).sum())}
    )
