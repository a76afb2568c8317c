"""What each strategy got right on each question, and for how many tokens, as Part IV's chapters compare them."""

import math
from dataclasses import dataclass

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator
from scipy.stats import norm

from fastslow.page import plots
from fastslow.stats import Undefined, estimates
from fastslow.stats.estimates import Finding

COLOURS = {"direct": plots.ORANGE, "working": plots.SKY, "thinking": plots.BLUE}
COLOURS |= {"vote": plots.GREY, "check": plots.GREEN, "adaptive": plots.PINK, "empty": plots.INK}


@dataclass
class Outcomes:
    """The records of the questions that every strategy has a score for. `outcomes[field]` has a column a strategy."""

    records: pd.DataFrame
    left_out: int

    @classmethod
    def of(cls, records: pd.DataFrame) -> Outcomes:
        """From what `evaluate` returns. A question is left out if any request about it failed."""
        failed = records.loc[records["correct"].isna(), "item"].unique()
        scored = records[~records["item"].isin(failed)]
        if scored.empty:
            raise Undefined("No question has a reply from every strategy. Run it again to retry the failed requests.")
        if scored["output_tokens"].isna().any():
            raise Undefined("The endpoint did not count the tokens of every reply, so costs cannot be compared.")
        return cls(scored.astype(dict.fromkeys(["correct", "output_tokens", "input_tokens"], float)), len(failed))

    def __getitem__(self, field: str) -> pd.DataFrame:
        table = self.records.pivot(index="item", columns="condition", values=field)
        return table.loc[self.records["item"].unique(), self.records["condition"].unique()]

    @property
    def clusters(self) -> pd.Series:
        """Each question's cluster. In GSM-Plus, that is the question that it is a variant of."""
        return self["cluster"].iloc[:, 0]

    def summary(self) -> pd.DataFrame:
        """A row a strategy: its accuracy with an interval, its mean spending, and its replies that gave no answer."""
        rows = {
            name: estimates.accuracy(own["correct"], own["cluster"])
            | own[["output_tokens", "input_tokens", "cost"]].mean(skipna=False).to_dict()
            | {"strategy": name, "unanswered": int(own["answer"].isna().sum())}
            for name, own in self.records.groupby("condition", sort=False)
        }
        return pd.DataFrame(rows.values(), index=list(rows))

    def difference(self, first: pd.Series, second: pd.Series, margin: float) -> Finding:
        """The first accuracy minus the second, with the clusters as units."""
        return estimates.accuracy_difference(first, second, margin, self.clusters)


def at_equal_cost(correct: pd.DataFrame, tokens: pd.DataFrame, cost: float) -> pd.Series:
    """Each question's expected score, if we choose at random between two strategies so as to spend `cost` on average.

    The two are the nearest in cost on either side. A cost beyond them all gets the nearest strategy.
    """
    spent = tokens.mean().sort_values()
    cheaper, dearer = spent[spent <= cost], spent[spent > cost]
    if cheaper.empty or dearer.empty:
        return correct[(spent - cost).abs().idxmin()]
    share = (cost - cheaper.iloc[-1]) / (dearer.iloc[0] - cheaper.iloc[-1])
    low, high = correct[cheaper.index[-1]], correct[dearer.index[0]]
    return low + share * (high - low)


def detectable(test: Finding, n: int, power: float = 0.8) -> float:
    """The difference that `n` questions would detect at the 5% level, if they varied as those of `test` did."""
    error = (test["high"] - test["low"]) / (2 * norm.isf(0.025))
    return float((norm.isf(0.025) + norm.ppf(power)) * error * math.sqrt(test["n"] / n))


def token_axes(panel: Axes) -> None:
    """Accuracy against tokens, on a scale where each doubling is the same step."""
    panel.set(xscale="log", xlabel="Output tokens a question", ylabel="Accuracy")
    panel.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    panel.xaxis.set_major_formatter(lambda tokens, _: f"{tokens:,.0f}")
    panel.xaxis.set_minor_formatter(lambda *_: "")
    plots.as_percent(panel.yaxis)
