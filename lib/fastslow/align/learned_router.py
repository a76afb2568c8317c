"""A router that reads the question alone, and so discards no tokens."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline

from fastslow.align import generated
from fastslow.align.router import routed


@cache
def _reader() -> Any:
    """From a question's words to its kind, and whether it is a trap. It learns these from the training questions."""
    known = generated.riddles()["train"]
    bag = CountVectorizer(token_pattern="[a-z]+", ngram_range=(1, 2), binary=True)
    labels = [f"{each.kind} {each.trap}" for each in known]
    return make_pipeline(bag, LogisticRegression(C=10, max_iter=500)).fit([each.question for each in known], labels)


@dataclass(frozen=True)
class Learned:
    gains: Any  # from the reader's probabilities to what System 2 gains in accuracy
    threshold: float = 0.0  # a question goes to System 1 if it would gain no more

    def gain(self, questions: Sequence[str]) -> np.ndarray:
        return np.asarray(self.gains.predict(_reader().predict_proba(questions)))

    def route(self, one: pd.DataFrame, two: pd.DataFrame) -> pd.DataFrame:
        return routed(one, two, self.gain(one["question"]) <= self.threshold)


def fit(one: pd.DataFrame, two: pd.DataFrame, token_share: float) -> Learned:
    """From both systems' validation replies: the most accurate threshold that spends at most this share of tokens."""
    gains = Ridge(0.1, fit_intercept=False).fit(
        _reader().predict_proba(one["question"]), 1.0 * two["correct"] - one["correct"]
    )
    expected = Learned(gains).gain(one["question"])
    trials = {
        float(cut): routed(one, two, expected <= cut).mean() for cut in np.quantile(expected, np.linspace(0, 1, 101))
    }
    cheap = [cut for cut, means in trials.items() if means["tokens"] <= token_share * two["tokens"].mean()] or [
        max(trials)
    ]
    return Learned(gains, max(cheap, key=lambda cut: (trials[cut]["correct"], cut)))
