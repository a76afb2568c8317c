"""Which of Part IV's stored results `fastslow verify` makes again."""

from collections.abc import Generator, Iterator
from importlib.util import find_spec

from fastslow.evaluation.evaluate import Evaluation
from fastslow.evaluation.items import Item
from fastslow.evaluation.runner import Runner, Step
from fastslow.evaluation.verification import Check, recounted, remade, stored_entries
from fastslow.models import LocalModel
from fastslow.sources import MissingData
from fastslow.store import Row
from fastslow.thinking import replay
from fastslow.thinking.questions import SPLITS


def checks(sample: int) -> Iterator[Check]:
    """The stored lists of questions, some of the replays, and some of the answers that were forced from thoughts."""
    for task in (task for splits in SPLITS.values() for task in splits.values() if task.entry.read()):
        yield recounted(task.entry, task.hashes)
    yield from _replays(sample)
    yield from _forced_answers(sample)


def _forced_answers(sample: int) -> Iterator[Check]:
    """A long thought never repeats in another batch, but the answer that a stored thought leads to should."""
    model, task = LocalModel("HuggingFaceTB/SmolLM3-3B", openvino=True), SPLITS["gsm_plus"]["validation"]
    evaluation = Evaluation(
        model, task, {"cut": "thinking:384"}, temperature=0.6, top_p=0.95, max_tokens=4096, seed=0, images=True
    )
    stored, what = evaluation.entry.read(), "SmolLM3-3B's answers after 384 tokens of thought"

    def after_the_thought(item: Item) -> Generator[Step, Row]:
        steps = evaluation(item)
        thought = stored.get(next(steps).identity)
        if thought and thought["status"] == "truncated":
            yield steps.send(thought)

    if stored and not find_spec("openvino_genai"):
        yield Check("skipped", f"{what}: they need the openvino extra")
    elif stored:
        yield from remade(Runner(model, [evaluation.entry], after_the_thought), task.items(sample), what)


def _replays(sample: int) -> Iterator[Check]:
    """The last `sample` policies that were replayed on each file of traces."""
    for entry in stored_entries(replay.FOLDER):
        if not entry.label.startswith("replay") or entry.key.get("method") != replay.METHOD:
            continue
        try:
            traces = replay.load(entry.key["model"], entry.key["contest"])
        except MissingData as error:
            yield Check("skipped", f"{entry.label}: {error}")
            continue
        rows, orders = list(entry.read().values())[-sample:], replay.shuffled(entry.key["shuffles"])
        same = 0
        for row in rows:
            again = replay.totals(traces, replay.Policy(**row["policy"]), orders)
            same += all(row[name] == value for name, value in again.items())
        yield Check.that(same == len(rows), f"{entry.label}: {same} of {len(rows)} policies replay the same")
