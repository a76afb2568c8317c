"""A question answered in both styles, and what can be done with a list of them."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import NamedTuple

lazy from datasets import Dataset, DatasetDict

from fastslow.models.chat import Chat, shared_start
from fastslow.models.forms import Request
from fastslow.store import digest

SPLITS = ("train", "validation", "test")
PAPER_TOKENS = 256  # the paper cuts a question and its answer to this many together
MAX_TOKENS = 2048  # for a question and its answer that are kept whole


@dataclass(frozen=True)
class Pair:
    """A question, with a quick answer and a deliberate one."""

    question: str
    system1: str
    system2: str
    heuristic: str = ""


class Tokens(NamedTuple):
    """A pair as a model is trained on it."""

    prompt: list[int]
    system1: list[int]
    system2: list[int]

    @property
    def length(self) -> int:
        """Of the prompt and the longer answer together."""
        return len(self.prompt) + max(len(self.system1), len(self.system2))


def prompt_of(chat: Chat, pair: Pair) -> str:
    """The question in the chat template. The answers come with no thought, so thinking is off."""
    return chat.render(Request(pair.question, thinking=False))


def whole_tokens(chat: Chat, pair: Pair) -> Tokens:
    """A pair's tokens, however many they are."""
    prompt = prompt_of(chat, pair)
    alone = chat.encode(prompt)
    one, two = (chat.encode(prompt + answer + chat.tokenizer.eos_token) for answer in (pair.system1, pair.system2))
    start = min(shared_start(alone, one), shared_start(alone, two))  # a token can span the join
    return Tokens(alone[:start], one[start:], two[start:])


def tokenise(chat: Chat, pair: Pair, cut_to: int | None = None) -> Tokens:
    """A pair's tokens, whole unless `cut_to` is given. A pair that cannot be trained on is named and refused."""
    tokens = whole_tokens(chat, pair)
    if cut_to:
        room = cut_to - len(tokens.prompt)
        if room < 1:
            raise ValueError(f"This question leaves no room for an answer in {cut_to} tokens: {pair.question[:80]!r}")
        tokens = Tokens(tokens.prompt, tokens.system1[:room], tokens.system2[:room])
    if tokens.length > (limit := min(MAX_TOKENS, chat.context)):
        raise ValueError(
            f"A question and its answer take {tokens.length:,} tokens together, and the limit is {limit:,}. "
            f"Shorten or remove the pair that begins {pair.question[:80]!r}."
        )
    return tokens


def split(pairs: Sequence[Pair]) -> dict[str, list[Pair]]:
    """80:10:10 by question, in an order that the questions alone decide."""
    questions = sorted({pair.question for pair in pairs}, key=digest)
    place = {question: at for at, question in enumerate(questions)}
    ordered = sorted(pairs, key=lambda pair: place[pair.question])
    tenth = math.ceil(len(questions) / 10)
    return {
        "train": [pair for pair in ordered if place[pair.question] >= 2 * tenth],
        "validation": [pair for pair in ordered if tenth <= place[pair.question] < 2 * tenth],
        "test": [pair for pair in ordered if place[pair.question] < tenth],
    }


def prefers_system1(count: int, share: float, seed: int = 0) -> list[bool]:
    """For each pair, whether its System 1 answer is the chosen one. A larger share only adds to a smaller one's."""
    if not 0 <= share <= 1:
        raise ValueError(f"The System 1 share must be from 0 to 1; it is {share}.")
    ranks = Random(seed).sample(range(count), count)
    return [rank < round(share * count) for rank in ranks]


def preference_set(pairs: Sequence[Pair], share: float, seed: int = 0) -> Dataset:
    """The pairs in TRL's conversational format, with the System 1 answer chosen in a share of them."""

    def turn(role: str, content: str) -> list[dict[str, str]]:
        return [{"role": role, "content": content}]

    return Dataset.from_list(
        [
            {
                "prompt": turn("user", pair.question),
                "chosen": turn("assistant", pair.system1 if first else pair.system2),
                "rejected": turn("assistant", pair.system2 if first else pair.system1),
            }
            for pair, first in zip(pairs, prefers_system1(len(pairs), share, seed), strict=True)
        ]
    )


def unused_folder(folder: str | Path) -> Path:
    """A folder to export to, which must be new or empty."""
    folder = Path(folder)
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise ValueError(f"{folder} is not empty. Export to a new folder, so that nothing is overwritten.")
    return folder


def export(pairs: Sequence[Pair], folder: str | Path) -> None:
    """Write pairs.jsonl, and for each system a preference set that `datasets.load_from_disk` opens."""
    if not pairs:
        raise ValueError("There are no pairs to export.")
    folder = unused_folder(folder)
    for name, share in (("system1", 1), ("system2", 0)):
        parts = {part: preference_set(each, share) for part, each in split(pairs).items() if each}
        DatasetDict(parts).save_to_disk(folder / name)
    (folder / "pairs.jsonl").write_text("".join(json.dumps(vars(pair)) + "\n" for pair in pairs))
