"""The paper's 14 benchmarks. Only hashes of their questions and answers are stored, enough to score a reply."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from fastslow import sources
from fastslow.align import generated
from fastslow.align.extraction import extract
from fastslow.align.replies import Question
from fastslow.store import Entry, digest

Item = tuple[str, object]  # a question and its reference
CUES = {
    "number": "the answer (arabic numerals) is",
    "A to E": "among A through E, the answer is",
    "A to C": "among A through C, the answer is",
    "A or B": "among A and B, the answer is",
    "yes or no": "the answer (Yes or No) is",
    "true or false": "the answer (TRUE or FALSE) is",
    "letters": "the final answer is",
    "expression": "the final answer is",
}
CHANCE = {"A to E": 1 / 5, "A to C": 1 / 3, "A or B": 1 / 2, "yes or no": 1 / 2, "true or false": 1 / 2}
CATEGORIES = ("arithmetic", "symbolic", "commonsense")
LISTED = 100  # items in a stored list, at least, so that a smaller sample needs no download


def _file(path: str) -> Path:
    if not path.startswith("socialiqa/"):
        return sources.listed(f"benchmarks/{path}").fetch()
    if found := sources.local(f"benchmarks/{path}"):
        return found
    raise sources.MissingData(
        "Social IQa has no address for single files. Get its development set from https://maartensap.com/social-iqa/, "
        f"save this file as benchmarks/{path} in a folder, and name that folder in FASTSLOW_DATA."
    )


def _json(path: str) -> Any:
    return json.loads(_file(path).read_bytes())


def _lines(path: str) -> list[Any]:
    return [json.loads(line) for line in _file(path).read_bytes().splitlines()]


def _with_choices(question: str, choices: Sequence[str]) -> str:
    return f"{question} Answer Choices: " + " ".join(f"({'ABCDE'[at]}) {each}" for at, each in enumerate(choices))


def _word_problems(path: str) -> Iterator[Item]:
    return ((row["sQuestion"], row["lSolutions"][0]) for row in _json(path))


def _examples(path: str) -> Iterator[Item]:
    return ((row["question"], row["answer"]) for row in _json(path)["examples"])


def _gsm8k() -> Iterator[Item]:
    return ((row["question"], row["answer"].rpartition("####")[2]) for row in _lines("gsm8k/test.jsonl"))


def _aqua() -> Iterator[Item]:
    for row in _lines("aqua/test.json"):
        yield _with_choices(row["question"], [option[2:] for option in row["options"]]), row["correct"]


def _svamp() -> Iterator[Item]:
    return ((f"{row['Body']} {row['Question']}", row["Answer"]) for row in _json("svamp/SVAMP.json"))


def _agieval() -> Iterator[Item]:
    return ((row["question"], row["answer"]) for row in _lines("agieval_math/math.jsonl"))


def _csqa() -> Iterator[Item]:
    for row in _lines("commonsenseqa/dev_rand_split.jsonl"):
        asked = row["question"]
        yield _with_choices(asked["stem"], [choice["text"] for choice in asked["choices"]]), row["answerKey"]


def _strategyqa() -> Iterator[Item]:
    for row in _json("strategyqa/task.json")["examples"]:
        yield row["input"], "yes" if row["target_scores"]["Yes"] else "no"


def _piqa() -> Iterator[Item]:
    for row, label in zip(_lines("piqa/valid.jsonl"), _lines("piqa/valid-labels.lst"), strict=True):
        yield _with_choices(row["goal"], [row["sol1"], row["sol2"]]), "AB"[label]


def _siqa() -> Iterator[Item]:
    for row, label in zip(_lines("socialiqa/dev.jsonl"), _lines("socialiqa/dev-labels.lst"), strict=True):
        choices = [row[f"answer{letter}"] for letter in "ABC"]
        yield _with_choices(f"{row['context']} {row['question']}", choices), "ABC"[label - 1]


def _riddles() -> Iterator[Item]:
    return ((each.question, each.answer) for each in generated.riddles()["test"])


def _com2sense() -> Iterator[Item]:
    return ((f"Is this true or false? {row['sent']}", row["label"]) for row in _json("com2sense/dev.json"))


@dataclass(frozen=True)
class Benchmark:
    name: str
    title: str
    category: str
    kind: str  # of answer
    size: int
    read: Callable[[], Iterator[Item]]

    @property
    def chance(self) -> float:
        return CHANCE.get(self.kind, 0.0)

    def seal(self, identity: str, answer: str) -> str:
        """A hash of the answer that a text gives, which differs from question to question."""
        return digest(identity, extract(answer, self.kind), length=8)

    def sample(self, n: int) -> list[tuple[Question, str]]:
        """The first n distinct questions in a fixed shuffled order, each with the seal of its reference."""

        def listing() -> dict[str, Any]:
            first = list(_items(self).items())[: max(n, LISTED)]
            return {"items": [[identity, self.seal(identity, answer)] for identity, (_, answer) in first]}

        entry = Entry("align", f"sample {self.name}", {"benchmark": self.name, "n": max(n, LISTED)}, model_run=False)
        cue = f"Therefore, {CUES[self.kind]}"
        return [
            (Question(identity, partial(self._text, identity), cue), sealed)
            for identity, sealed in entry.once(listing)["items"][:n]
        ]

    def _text(self, identity: str) -> str:
        if identity not in _items(self):
            raise ValueError(f"This copy of {self.title} lacks a question that the stored results were made with.")
        return _items(self)[identity][0]


@cache
def _items(benchmark: Benchmark) -> dict[str, tuple[str, str]]:
    found = {
        digest(question.strip(), length=10): (question.strip(), str(answer)) for question, answer in benchmark.read()
    }
    return dict(sorted(found.items()))


BENCHMARKS = {
    row[0]: Benchmark(*row)
    for row in (
        (
            "multiarith",
            "MultiArith",
            "arithmetic",
            "number",
            600,
            partial(_word_problems, "multiarith/MultiArith.json"),
        ),
        ("gsm8k", "GSM8K", "arithmetic", "number", 1319, _gsm8k),
        ("addsub", "AddSub", "arithmetic", "number", 395, partial(_word_problems, "addsub/AddSub.json")),
        ("aqua", "AQuA", "arithmetic", "A to E", 254, _aqua),
        ("singleeq", "SingleEq", "arithmetic", "number", 508, partial(_word_problems, "singleeq/questions.json")),
        ("svamp", "SVAMP", "arithmetic", "number", 1000, _svamp),
        ("agieval", "AGIEval", "arithmetic", "expression", 1000, _agieval),
        ("coin", "Coin", "symbolic", "yes or no", 500, partial(_examples, "coin_flip/coin_flip.json")),
        ("letter", "Letter", "symbolic", "letters", 500, partial(_examples, "last_letters/last_letters.json")),
        ("csqa", "CSQA", "commonsense", "A to E", 1221, _csqa),
        ("strategyqa", "StrategyQA", "commonsense", "yes or no", 2290, _strategyqa),
        ("piqa", "PIQA", "commonsense", "A or B", 1838, _piqa),
        ("siqa", "SIQA", "commonsense", "A to C", 1954, _siqa),
        ("com2sense", "COM2SENSE", "commonsense", "true or false", 782, _com2sense),
    )
}
SETS = {
    "benchmarks": list(BENCHMARKS.values()),
    "generated": [Benchmark("riddles", "Our riddles", "arithmetic", "number", generated.SIZES["test"], _riddles)],
}
