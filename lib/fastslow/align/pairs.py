"""A question answered in both styles, and what can be done with a list of them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING

from fastslow.store import digest

if TYPE_CHECKING:
    from datasets import Dataset

SPLITS = ("train", "validation", "test")


@dataclass(frozen=True)
class Pair:
    question: str
    system1: str
    system2: str
    heuristic: str = ""


def split(pairs: Sequence[Pair]) -> dict[str, list[Pair]]:
    """80:10:10 by question, in an order that the questions alone decide."""
    questions = sorted({pair.question for pair in pairs}, key=digest)
    place, held = {question: at for at, question in enumerate(questions)}, -(-len(questions) // 10)
    found: dict[str, list[Pair]] = {name: [] for name in SPLITS}
    for pair in sorted(pairs, key=lambda pair: place[pair.question]):
        found[SPLITS[2 - min(2, place[pair.question] // held)]].append(pair)
    return found


def prefers_system1(count: int, share: float, seed: int = 0) -> list[bool]:
    """For each pair, whether its System 1 answer is the chosen one. A larger share only adds to a smaller one's."""
    if not 0 <= share <= 1:
        raise ValueError(f"The System 1 share must be from 0 to 1; it is {share}.")
    return [rank < round(share * count) for rank in Random(seed).sample(range(count), count)]


def preference_set(pairs: Sequence[Pair], share: float, seed: int = 0) -> "Dataset":
    """The pairs in TRL's conversational format, with the System 1 answer chosen in a share of them."""
    from datasets import Dataset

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


def export(pairs: Sequence[Pair], folder: str | Path) -> None:
    """Write pairs.jsonl, and for each system a preference set that `datasets.load_from_disk` opens."""
    from datasets import DatasetDict

    if not pairs:
        raise ValueError("There are no pairs to export.")
    if (folder := Path(folder)).exists() and any(folder.iterdir()):
        raise ValueError(f"{folder} is not empty. Export to a new folder, so that nothing is overwritten.")
    for name, share in (("system1", 1), ("system2", 0)):
        parts = {part: preference_set(each, share) for part, each in split(pairs).items() if each}
        DatasetDict(parts).save_to_disk(folder / name)
    (folder / "pairs.jsonl").write_text("".join(json.dumps(vars(pair)) + "\n" for pair in pairs))
