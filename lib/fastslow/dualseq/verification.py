"""Have the published model solve its validation puzzles again, and compare."""

from collections.abc import Iterator
from dataclasses import replace

from fastslow.dualseq import checkpoints
from fastslow.store import Check

TOLERANCE = 3  # puzzles: the stored weights are rounded, and a changed draw changes the rest of an attempt


def verify() -> Iterator[Check]:
    stored = replace(checkpoints.PUBLISHED.entry(), model_run=False).read()["result"]
    solved = sum(attempt.outcome == "solved" for attempt in checkpoints.load("game24").solve(stored["validation"]))
    before = stored["history"][-1]["solved"]
    yield Check(
        "ok" if abs(solved - before) <= TOLERANCE else "FAILED",
        f"the Game of 24 model: {solved} validation puzzles solved, and {before} at the end of its training",
    )
