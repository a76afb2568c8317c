"""Result types, and the checks that all statistics make of their input."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike


class Undefined(ValueError):
    """The input is valid, but too small or too uniform to give this result."""


@dataclass(frozen=True)
class Interval:
    """An estimate from `n` items, with its confidence interval."""

    estimate: float
    low: float
    high: float
    n: int


@dataclass(frozen=True)
class Test(Interval):
    """An interval with the test that goes with it."""

    statistic: float
    pvalue: float
    df: float | None = None


def numbers(values: ArrayLike, name: str, least: int = 1) -> np.ndarray:
    """The values as finite floats, at least `least` of them."""
    array = np.asarray(values)
    if array.ndim != 1:
        raise ValueError(f"{name} must be a flat list of numbers; it has {array.ndim} dimensions.")
    if missing := int(pd.isna(array).sum()):
        raise ValueError(f"{name} has {missing} missing values. Drop them, and their partners if the data is paired.")
    try:
        array = array.astype(float)
    except TypeError, ValueError:
        raise ValueError(f"{name} must hold numbers.") from None
    if np.isinf(array).any():
        raise ValueError(f"{name} has infinite values.")
    if len(array) < least:
        raise Undefined(
            f"{name} has {len(array)} values and needs at least {least}." if len(array) else f"{name} is empty."
        )
    return array


def outcomes(values: ArrayLike, name: str) -> np.ndarray:
    """Right and wrong as 1 and 0."""
    array = numbers(values, name)
    if not np.isin(array, (0, 1)).all():
        raise ValueError(f"{name} must hold only True and False, or 1 and 0.")
    return array


def scores(values: ArrayLike, name: str) -> np.ndarray:
    """Outcomes that may also be partial, such as the share of an item's trials that were right."""
    array = numbers(values, name)
    if array.min() < 0 or array.max() > 1:
        raise ValueError(f"{name} must hold only True and False, or scores from 0 to 1.")
    return array


def same_length(a: np.ndarray, b: np.ndarray) -> None:
    """Refuse paired data of unequal lengths."""
    if len(a) != len(b):
        raise ValueError(f"Paired data needs equal lengths, but these are {len(a)} and {len(b)}.")


def aligned(*columns: Any) -> list[Any]:
    """Columns about the same items, in one order. Series are matched by index; lists and arrays by position."""
    given = [column for column in columns if column is not None]
    indexes = [column.index for column in given if isinstance(column, pd.Series)]
    if all(index.equals(indexes[0]) for index in indexes[1:]):
        return list(columns)
    advice = "Give each the items' names as its index, or pass .to_numpy() of each to pair them by position."
    if not all(index.is_unique for index in indexes):
        raise ValueError(f"Series are paired by index, but these indexes differ and repeat a label. {advice}")
    for index in indexes[1:]:
        if unmatched := [*indexes[0][~indexes[0].isin(index)], *index[~index.isin(indexes[0])]]:
            raise ValueError(
                f"Series are paired by index, but {len(unmatched)} labels, such as {unmatched[0]!r}, "
                f"have no partner. {advice}"
            )
    if len(indexes) < len(given):
        raise ValueError(
            f"These Series are in different orders, so a list or array cannot be paired with them. {advice}"
        )
    return [None if column is None else column.reindex(indexes[0]) for column in columns]


def positive(value: float, name: str) -> None:
    """Refuse a value that is not a finite number above zero."""
    if not 0 < value < np.inf:
        raise ValueError(f"{name} must be a number above 0; it is {value}.")


def check_margin(margin: float) -> None:
    """Refuse an equivalence margin that is not a share, before a long run whose analysis would."""
    if not 0 < margin < 1:
        raise ValueError(f"margin is a share between 0 and 1 (write 4 points as 0.04); it is {margin}.")
