"""Control conditions: what else could make an answer change, or a confidence improve?"""

from typing import Any

import pandas as pd

from fastslow.dualvis.runner import run

WORDINGS = {"quick": "fast", "careful": "baseline"}


def other_checklists(records: pd.DataFrame) -> dict[str, str]:
    """For each item, the checklist of the nearest earlier item with as many options and another wording.

    The first items, which have none before them, take the nearest later one.
    """
    written = records[(records["stage"] == "deliberate") & (records["status"] == "ok")]
    borrowed = {}
    for _, group in written.groupby("options"):
        rows = list(group.itertuples())
        for at, row in enumerate(rows):
            places = (place for span in (range(at - 1, -1, -1), range(at + 1, len(rows))) for place in span)
            if donor := next((rows[place] for place in places if rows[place].cluster != row.cluster), None):
                borrowed[row.item] = donor.text
    return borrowed


def run_controls(model: str, data: Any, n: int, **settings: Any) -> dict[str, pd.DataFrame]:
    """Records by condition. Each has the stages "fast" and "final", so the usual analysis applies to it.

    The entry "wordings" instead has four stages: quick or careful wording, with the confidence asked with the answer
    or after it.
    """
    protocol = run(model, data, n, **settings)
    extra = ("resampled", "again", "swapped", "quick_confidence", "careful_confidence")
    more = run(model, data, n, stages=extra, borrowed=other_checklists(protocol), **settings)

    def ending_in(stage: str) -> pd.DataFrame:
        return more[more["stage"].isin(["fast", stage])].replace({"stage": {stage: "final"}})

    cells = []
    for wording, together in WORDINGS.items():
        later = more[more["stage"] == f"{wording}_confidence"]["confidence"].to_numpy()
        cells.append(protocol[protocol["stage"] == together].assign(stage=f"{wording}, with"))
        cells.append(more[more["stage"] == f"{wording}_answer"].assign(stage=f"{wording}, after", confidence=later))
    return {
        "protocol": protocol,
        "resampled": ending_in("resampled"),
        "again": ending_in("again"),
        "swapped": ending_in("swapped"),
        "no_image": run(model, data, n, stages=["final"], **settings | {"images": False}),
        "greedy": run(model, data, n, stages=["final"], **settings | {"temperature": 0}),
        "wordings": pd.concat(cells, ignore_index=True),
    }
