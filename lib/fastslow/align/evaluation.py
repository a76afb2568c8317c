"""An aligned model's replies as tables, a row a question. Replies are stored raw and scored here."""

from collections.abc import Sequence
from functools import cache, partial

import pandas as pd

from fastslow.align import data, generated
from fastslow.align.alignment import Alignment
from fastslow.align.benchmarks import SETS
from fastslow.align.extraction import extract
from fastslow.align.replies import Question, ask
from fastslow.answers import read_number
from fastslow.store import PUBLISHED, Entry, digest, read_lines

STEP_BY_STEP = "\nLet's think step by step."
RIDDLE_TOKENS = 80


def on_benchmarks(
    aligned: Alignment, n: int, max_tokens: Sequence[int] = (128, 32), suffix: str = "", questions: str = "benchmarks"
) -> pd.DataFrame:
    """The paper's two stages, on n questions of each benchmark."""
    if questions not in SETS or n < 1:
        raise ValueError(f"questions must be {' or '.join(SETS)}, and n at least 1; they are {questions!r} and {n}.")
    items = [(each, *item) for each in SETS[questions] for item in each.sample(n)]
    rows = ask(aligned, questions, [asked for _, asked, _ in items], max_tokens, suffix)
    return pd.DataFrame(
        row
        | {"benchmark": each.title, "category": each.category, "chance": each.chance}
        | {"correct": each.seal(asked.identity, row["final"]) == sealed, "question": asked}
        | {"readable": bool(extract(row["final"], each.kind))}
        for (each, asked, sealed), row in zip(items, rows, strict=True)
    )


def _riddles(split: str, n: int) -> list[generated.Riddle]:
    if not 1 <= n <= generated.SIZES[split]:
        raise ValueError(f"The {split} split has {generated.SIZES[split]:,} questions, so {n} cannot be asked.")
    return generated.riddles()[split][:n]


def on_riddles(aligned: Alignment, split: str, n: int) -> pd.DataFrame:
    """One stage, on our generated questions, whose answers end on their number."""
    riddles = _riddles(split, n)
    rows = ask(aligned, "riddles", [Question.of(each.question) for each in riddles], (RIDDLE_TOKENS, 0), entropies=True)
    return pd.DataFrame(
        row | vars(each) | {"trap": each.trap, "correct": read_number(row["text"]) == each.answer}
        for each, row in zip(riddles, rows, strict=True)
    )


def published_attempts(n: int) -> pd.DataFrame:
    """Every distinct reply to the first n test riddles in the published runs, whichever model wrote it."""
    riddles = {digest(each.question): each for each in _riddles("test", n)}
    lines = (line for path in sorted(PUBLISHED.glob("align/replies-riddles-*.jsonl")) for line in read_lines(path))
    replies = dict.fromkeys((line["id"], line["text"]) for line in lines if line.get("id") in riddles)
    return pd.DataFrame(
        {"question": riddles[name].question, "text": text, "correct": read_number(text) == riddles[name].answer}
        for name, text in replies
    )


def on_pairs(aligned: Alignment, name: str, n: int, max_tokens: int = 128) -> pd.DataFrame:
    """One stage, on the first n test questions of a set of pairs."""

    @cache
    def texts() -> dict[str, str]:
        return {digest(pair.question): pair.question for pair in data.load(name)["test"][:n]}

    listed = Entry("align", "sample pairs", {"pairs": data.identity(name), "n": n}, model_run=False)
    identities = listed.once(lambda: {"items": list(texts())})["items"]
    questions = [Question(identity, partial(lambda identity: texts()[identity], identity)) for identity in identities]
    return pd.DataFrame(ask(aligned, "pairs", questions, (max_tokens, 0)))
