"""Have the published models solve some of their puzzles again, and compare."""

from collections.abc import Iterator
from dataclasses import replace

from fastslow.dualseq import checkpoints, finetuning, slips
from fastslow.store import Check

TOLERANCE = 3  # puzzles: the stored weights are rounded, and a changed draw changes the rest of an attempt


def verify(sample: int) -> Iterator[Check]:
    stored = replace(checkpoints.PUBLISHED.entry(), model_run=False).read()["result"]
    solved = sum(attempt.outcome == "solved" for attempt in checkpoints.load("game24").solve(stored["validation"]))
    before = stored["history"][-1]["solved"]
    yield Check(
        "ok" if abs(solved - before) <= TOLERANCE else "FAILED",
        f"the Game of 24 model: {solved} validation puzzles solved, and {before} at the end of its training",
    )
    tuning = finetuning.Tuning()
    if tuning.entry("weights").read():
        kept = [row["plain"] for row in slips.measured(tuning, "test", sample)]
        begun = [replace(attempt, tokens=attempt.tokens[: attempt.start]) for attempt in kept]
        again = finetuning.continued(tuning.open(), begun)
        same = sum(old.tokens[old.start :] == new for old, new in zip(kept, again, strict=True))
        yield Check(
            "ok" if 2 * same >= sample else "FAILED",
            f"the pretrained dual model: {same} of {sample} thoughts identical",
        )
