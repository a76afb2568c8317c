"""Make a sample of stored results again, and compare. Each part says which of its results to try."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastslow import store
from fastslow.evaluation.runner import Runner
from fastslow.models.forms import Conversation
from fastslow.sources import MissingData
from fastslow.store import Entry, Row

# Another processor rounds differently. That moves a probability or an entropy a little, and can change a sampled word.
TOLERANCE = 0.15


@dataclass(frozen=True)
class Check:
    """What came of making a stored result again."""

    outcome: str  # "ok", "FAILED" or "skipped"
    what: str

    @classmethod
    def that(cls, passed: bool, what: str) -> Check:
        """A check that was made."""
        return cls("ok" if passed else "FAILED", what)


def at_least_half(same: int, total: int) -> bool:
    """Whether enough texts came out the same."""
    return total > 0 and 2 * same >= total


def checksums() -> Check:
    """Read every stored result, and every weights file. Either raises if it has been changed."""
    paths = store.every_file()
    for path in paths:
        weights = path.with_suffix(".safetensors")
        for row in store.results(path).values():
            if "weights" in row and weights.exists():
                store.checked_weights(weights, row)
    return Check("ok", f"checksums of every result and weights file in {len(paths)} files")


def stored_entries(folder: str) -> Iterator[Entry]:
    """The entry of each published or reader's file in one of the store's folders."""
    for path in store.every_file():
        if path.parent.name == folder and (lines := store.read_lines(path)):
            yield Entry(folder, path.name.rpartition("-")[0], lines[0]["key"])


def _nine_digits(value: Any) -> Any:
    """Libraries differ in the last."""
    return json.loads(json.dumps(value), parse_float=lambda text: float(f"{float(text):.9g}"))


def recounted(entry: Entry, count: Callable[[], Row]) -> Check:
    """Count third-party files again, and compare with the counts that are stored."""
    try:
        again, stored = count(), entry.once(count)
    except MissingData as error:
        return Check("skipped", f"{entry.label}: {error}")
    same = all(_nine_digits(value) == _nine_digits(stored.get(name)) for name, value in again.items())
    return Check.that(same, f"{entry.label}, counted again")


def _numbers(row: Row) -> list[float]:
    """Those that do not depend on a sampled word: the options' probabilities, and the first token's entropy."""
    return [*(row.get("probabilities") or []), *(row.get("entropies") or [])[:1]]


def _stored_steps(runner: Runner, item: Any) -> Iterator[tuple[Any, Row]]:
    """Later steps quote the stored results, so one changed word does not spread."""
    steps = runner.strategy(item)
    try:
        step = next(steps)
        while True:
            if row := runner.result_of(step):
                yield step, row
            step = steps.send(row or {"status": "not_run"})
    except StopIteration:
        return


def remade(runner: Runner, items: Sequence[Any], what: str) -> Iterator[Check]:
    """Ask again for whatever is stored of these items, and compare. With nothing stored there is no check."""
    stored = [steps for item in items if (steps := list(_stored_steps(runner, item)))]
    pairs: list[tuple[Row, Row]] = []

    def again(steps: list[tuple[Any, Row]]) -> Conversation:
        for step, row in steps:
            pairs.append((row, (yield from step.calls())))

    try:
        for steps in stored:
            next(steps[0][0].calls())  # so that missing data shows before the model loads
    except MissingData:
        yield Check("skipped", f"{what}: the questions could not be fetched")
        return
    if stored:
        runner.model.converse(map(again, stored))
        same = sum(old["text"] == new["text"] for old, new in pairs)
        gaps = [np.abs(np.subtract(_numbers(old), _numbers(new) or np.inf)).max(initial=0) for old, new in pairs]
        yield Check.that(
            max(gaps) <= TOLERANCE and at_least_half(same, len(pairs)),
            f"{what}: {same} of {len(pairs)} replies identical, probabilities and entropies within {max(gaps):.3f}",
        )
