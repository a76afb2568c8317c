"""Tasks with one right thought for each puzzle, which is all that the teacher knows. Each of ours tries one action."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import product
from random import Random
from typing import Any

from fastslow.dualseq.actions import DELETE, LEFT, PAUSE, PYTHON
from fastslow.dualseq.semantics import END, EOS, MODEL, RMV_S, RMV_T, USER
from fastslow.dualseq.tasks.equations import Equations
from fastslow.dualseq.tasks.task import NUMBERS, Labels, Puzzle, Task, split_in_order, whole_numbers
from fastslow.models.chat import shared_start

LARGEST_ITEM, SHORTEST_LIST, LONGEST_LIST = 60, 4, 12
TIMES_TABLE, FACTOR_DIGITS = 12, 5  # easy products are those of the times table; no factor is longer than this
EASY_PRODUCTS: list[Puzzle] = list(product(range(1, TIMES_TABLE + 1), repeat=2))


@dataclass(frozen=True)
class Scripted(Task):
    """A task that is taught from its `solution` alone."""

    def scripted(self, puzzle: Puzzle, rng: Random) -> list[str]:
        return self.solution(puzzle, rng)

    def teach(self, puzzle: Puzzle, thought: list[str], rng: Random, removals: bool = True) -> Labels:
        """Nothing is taught in the prompt, or once the thought has left the script."""
        script, start = self.solution(puzzle, rng), len(self.prompt(puzzle))
        shared = shared_start(thought, script)
        return [None if at < start else token for at, token in enumerate(script[1 : shared + 1], 1)]


@cache
def _edits() -> list[Puzzle]:
    rng, found = Random(0), dict[Puzzle, Puzzle]()
    while len(found) < 40_000:
        added, *draft = rng.sample(range(1, LARGEST_ITEM + 1), rng.randint(SHORTEST_LIST, LONGEST_LIST) + 1)
        found[tuple(sorted(draft))] = (added, rng.choice(draft), *sorted(draft))
    return rng.sample(list(found.values()), len(found))


@dataclass(frozen=True)
class Edits(Scripted):
    """Add one number to a sorted list and drop another. A puzzle is those two numbers, then the list."""

    cursor: bool = True  # without it, the model deletes back to the first change and types the rest again

    name = "edits"
    vocabulary = (*NUMBERS[: LARGEST_ITEM + 1], "add", "drop", USER, MODEL, EOS, END, LEFT, DELETE)
    budget, longest_move = 4, 8

    def settings(self) -> dict[str, Any]:
        return {"cursor": self.cursor}

    def splits(self) -> dict[str, list[Puzzle]]:
        return split_in_order(_edits())

    def read(self, puzzle: str | Iterable[int]) -> Puzzle:
        numbers = whole_numbers(puzzle)
        if not 3 <= len(numbers) <= LONGEST_LIST + 2 or not all(0 < number <= LARGEST_ITEM for number in numbers):
            raise ValueError(
                f"A puzzle is a number to add, one to drop, and a list of at most {LONGEST_LIST}, "
                f"from 1 to {LARGEST_ITEM}."
            )
        return (*numbers[:2], *sorted(numbers[2:]))

    def prompt(self, puzzle: Puzzle) -> list[str]:
        """The draft is already in the response."""
        added, dropped, *draft = map(str, puzzle)
        return [USER, "add", added, "drop", dropped, MODEL, *draft, EOS]

    def solution(self, puzzle: Puzzle, rng: Random) -> list[str]:
        added, dropped, *draft = puzzle
        changed = [number for number in sorted([*draft, added], reverse=True) if number >= min(added, dropped)]
        if not self.cursor:
            retyped = [str(number) for number in changed[::-1] if number != dropped]
            return [*self.prompt(puzzle), *[DELETE] * len(changed), *retyped, EOS, END]
        edits = [LEFT]
        for number in changed:
            if number == dropped:
                edits.append(DELETE)
            elif number == added:
                edits += [str(added), LEFT]
            else:
                edits.append(LEFT)
        if edits[-1] == LEFT:  # nothing is left to move to
            edits.pop()
        return [*self.prompt(puzzle), *edits, END]

    def token_features(self) -> list[list[float]]:
        return super().token_features()[: LARGEST_ITEM + 1]

    def is_solved(self, puzzle: Puzzle, output: str) -> bool:
        added, dropped, *draft = puzzle
        return output.split() == [str(number) for number in sorted({*draft, added} - {dropped})]


@cache
def _hard_products() -> list[Puzzle]:
    rng = Random(0)
    drawn = (tuple(rng.randint(1, 10 ** rng.randint(1, FACTOR_DIGITS) - 1) for _ in "ab") for _ in range(30_000))
    hard = list({frozenset(pair): pair for pair in drawn if max(pair) > TIMES_TABLE}.values())
    return rng.sample(hard, len(hard))


@dataclass(frozen=True)
class Products(Scripted):
    """Multiplication, a digit a token. As in the paper's B.1, a hard product is left to the calculator."""

    calculator: bool = True  # without it, the model writes every product itself

    name = "products"
    vocabulary = (*NUMBERS[:10], "*", "=", "?", "hard", USER, MODEL, EOS, END, RMV_S, RMV_T, PYTHON)
    budget, longest_move = 4, 12

    def settings(self) -> dict[str, Any]:
        return {"calculator": self.calculator}

    def splits(self) -> dict[str, list[Puzzle]]:
        """The times table is learnt by heart, so it is in every split. Hard products are held out."""
        hard = split_in_order(_hard_products())
        return hard | {split: EASY_PRODUCTS + hard[split] for split in ("test", "validation")}

    def draw(self, puzzles: list[Puzzle], rng: Random) -> Puzzle:
        return rng.choice(EASY_PRODUCTS if rng.random() < 0.5 else puzzles)

    def read(self, puzzle: str | Iterable[int]) -> Puzzle:
        numbers = whole_numbers(re.sub("[*x×]", " ", puzzle) if isinstance(puzzle, str) else puzzle)
        if len(numbers) != 2 or not all(0 < number < 10**FACTOR_DIGITS for number in numbers):
            raise ValueError(
                f"A product looks like 33 * 7, with factors from 1 to {'9' * FACTOR_DIGITS}, not {puzzle!r}."
            )
        return tuple(numbers)

    def prompt(self, puzzle: Puzzle) -> list[str]:
        return [USER, *"{}*{}".format(*puzzle), MODEL]

    def solution(self, puzzle: Puzzle, rng: Random) -> list[str]:
        asking = ["?", EOS, "hard", EOS, RMV_S, RMV_T, PYTHON] if self.calculator and max(puzzle) > TIMES_TABLE else []
        return [*self.prompt(puzzle), *"{}*{}=".format(*puzzle), *asking, *str(puzzle[0] * puzzle[1]), EOS, END]

    def written(self, line: str) -> str:
        return re.sub(r"(?<=\d) (?=\d)", "", line)

    def token_features(self) -> list[list[float]]:
        return super().token_features()[:10]

    def is_solved(self, puzzle: Puzzle, output: str) -> bool:
        a, b = puzzle
        return output == f"{a} * {b} = {a * b}"


@dataclass(frozen=True)
class Pauses(Scripted, Equations):
    """The linear equations, answered with no working: at once, or after some pauses."""

    pauses: int = 8

    name = "pauses"
    vocabulary = (*Equations.vocabulary, PAUSE)
    budget, longest_move = 4, 16

    def __post_init__(self) -> None:
        if not 0 <= self.pauses <= 48:
            raise ValueError("pauses must be from 0 to 48.")

    def settings(self) -> dict[str, Any]:
        return {"pauses": self.pauses}

    def solution(self, puzzle: Puzzle, rng: Random) -> list[str]:
        a, d, b, c = puzzle
        return [*self.prompt(puzzle), *[PAUSE] * self.pauses, "x", "=", str((b * c - d) // (a - b)), EOS, END]
