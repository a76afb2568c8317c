"""A user's pairs: a question with an answer in each style, or a preference set in one of TRL's formats."""

import re
from itertools import takewhile
from pathlib import Path
from typing import Any

from fastslow.align.pairs import Pair
from fastslow.readers import tabular
from fastslow.readers.answer_key import as_text

MAX_CHARACTERS = 20_000  # in a cell
SIDES = ("system1", "system2")
column_name = tabular.aliases(
    {
        "question": "question|prompt",
        "system1": "system 1|s1|system 1 answer|fast|intuitive",
        "system2": "system 2|s2|system 2 answer|slow|deliberate",
        "heuristic": "heuristic|bias",
        "chosen": "chosen",
        "rejected": "rejected",
    }
)


def _is_header(cells: tabular.Header) -> bool:
    names = {column_name(tabular.words(cell)) for cell in cells}
    return names >= {"question", *SIDES} or names >= {"chosen", "rejected"}


def _exchange(prompt: Any, reply: list[Any]) -> tuple[Any, Any]:
    """The question and the answer of a conversation. Its reply may repeat its prompt, or be all there is."""
    asked = prompt if isinstance(prompt, list) else [{"role": "user", "content": prompt}]
    messages = reply if len(reply) > 1 else [*asked, *reply]
    roles = [message.get("role") if isinstance(message, dict) else None for message in messages]
    if roles != ["user", "assistant"]:
        raise ValueError(f"a pair is one user's message and one assistant's reply, but the roles here are {roles}")
    return messages[0].get("content"), messages[1].get("content")


def _split_prompt(chosen: str, rejected: str) -> tuple[str, str, str]:
    """Two texts that open with the same prompt: up to the last sentence or label that they share, or else word."""
    alike = takewhile(lambda letters: letters[0] == letters[1], zip(chosen, rejected, strict=False))
    shared = chosen[: len(list(alike))]
    ends = (
        [*re.finditer(r"Assistant:", shared)] or [*re.finditer(r"[.?!:]\s|\n", shared)] or [*re.finditer(" ", shared)]
    )
    end = ends[-1].end() if ends else 0
    return chosen[:end], chosen[end:], rejected[end:]


def _from_preference(row: dict[str, Any]) -> tuple[Any, Any, Any]:
    """The question, the chosen answer and the rejected one."""
    prompt, chosen, rejected = row.get("question"), row.get("chosen"), row.get("rejected")
    if isinstance(chosen, list) and isinstance(rejected, list):
        (question, chosen), (other_question, rejected) = _exchange(prompt, chosen), _exchange(prompt, rejected)
        if question != other_question:
            raise ValueError("chosen and rejected answer different questions")
        return question, chosen, rejected
    if "question" not in row and isinstance(chosen, str) and isinstance(rejected, str):
        return _split_prompt(chosen, rejected)
    return prompt, chosen, rejected


def _pair(row: dict[str, Any], chosen: str | None) -> Pair:
    if "chosen" in row and not row.keys() & SIDES:
        if chosen is None:
            raise ValueError(
                "a preference set does not say which answer is System 1's. Say which side was chosen, "
                'with chosen="system1" or chosen="system2"'
            )
        sides = SIDES if chosen == "system1" else SIDES[::-1]
        row = row | dict(zip(("question", *sides), _from_preference(row), strict=True))
    texts = {}
    for name in ("question", *SIDES, "heuristic"):
        if isinstance(row.get(name), list | dict):
            raise ValueError(f"{name} must be text, and is not")
        texts[name] = as_text(row.get(name))
        if not texts[name] and name != "heuristic":
            raise ValueError(f"{name} must be text, and is empty")
        if len(texts[name]) > MAX_CHARACTERS:
            raise ValueError(f"{name} is over the limit of {MAX_CHARACTERS:,} characters")
    return Pair(**texts)


def read(path: Path, chosen: str | None = None) -> list[Pair]:
    """A file's pairs. For a preference set, `chosen` says whose its chosen answers are: "system1" or "system2"."""
    if chosen not in (None, *SIDES):
        raise ValueError(f'chosen must be "system1" or "system2", not {chosen!r}.')
    path, pairs = Path(path), []
    for line in tabular.read_lines(path, _is_header, "question, system1 and system2, or chosen and rejected"):
        place = f"{path.name}, {line.place}"
        row = dict(zip(tabular.columns(line.header, column_name, place), line.cells, strict=False))
        try:
            pairs.append(_pair(row, chosen))
        except ValueError as error:
            raise ValueError(f"{place}: {error}.") from None
    return pairs
