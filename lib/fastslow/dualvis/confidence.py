"""Other sources of confidence in the fast answer, and the choice of one on validation data."""

from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit

from fastslow import calibration, recalibration
from fastslow.dualvis.protocol import ROTATIONS
from fastslow.stats import Undefined

STAGES = ("fast", *ROTATIONS)
SIGNALS = ("verbal", "token", "agreement", "order mean", "combined")


def _probability(shares: list[float] | None, letter: str) -> float:
    return shares[ord(letter) - ord("A")] if isinstance(shares, list) else np.nan


def signals(records: pd.DataFrame) -> pd.DataFrame:
    """A row an item: whether the fast answer is right, and each signal that the back end gives.

    Items that lack one of those signals are left out, so that all are compared on the same answers.
    """
    orders = records[records["stage"].isin(STAGES)].dropna(subset="answer")
    fast = orders[orders["stage"] == "fast"].set_index("item")
    orders = orders[orders["item"].isin(fast.index)]
    # In each order of the options: was the fast answer chosen again, and what probability did it get?
    given = orders["item"].map(fast["answer"])
    agrees = orders["answer"] == given
    chance = pd.Series(list(map(_probability, orders["probabilities"], given, strict=True)), orders.index, float)

    found = fast[["correct", "cluster"]].assign(verbal=fast["confidence"], token=fast["probability"])
    found["agreement"] = agrees.groupby(orders["item"]).mean()
    found["order mean"] = chance.groupby(orders["item"]).mean().clip(0, 1)
    found["combined"] = expit(recalibration.log_odds(found[["token", "order mean"]]).mean(axis=1))
    found = found.dropna(axis=1, how="all").dropna()
    if len(found) < 2:
        raise Undefined(f"Comparing confidences needs at least 2 readable answers; there are {len(found)}.")
    return found.astype({"correct": float})


def candidates(validation: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """Each signal under each method, best first, by Brier score in five rounds of ten-fold cross-validation."""
    rows = []
    for signal, method in product([name for name in SIGNALS if name in validation], recalibration.METHODS):
        rounds = (
            recalibration.cross_validated(method, validation[signal], validation["correct"], seed + turn)
            for turn in range(5)
        )
        rows.append((signal, method, np.mean([calibration.brier(mapped, validation["correct"]) for mapped in rounds])))
    ranked = pd.DataFrame(rows, columns=["signal", "method", "validation_brier"])
    return ranked.sort_values("validation_brier", kind="stable", ignore_index=True)


def select(ranked: pd.DataFrame) -> tuple[str, str]:
    """The best signal and method that keeps the order of the answers. Isotonic steps tie them, which costs AUROC."""
    best = ranked[ranked["method"] != "isotonic"].iloc[0]
    return best["signal"], best["method"]


def recalibrated(validation: pd.DataFrame, test: pd.DataFrame, signal: str, method: str) -> np.ndarray:
    """The test answers' confidence, by a fit that has seen the validation answers only."""
    return recalibration.fit(method, validation[signal], validation["correct"])(test[signal])
