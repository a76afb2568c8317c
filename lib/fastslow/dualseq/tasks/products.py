"""Multiplication, a digit a token. As in the paper's B.1, a hard product is left to the calculator."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import product
from random import Random

from fastslow.dualseq.actions import PYTHON
from fastslow.dualseq.semantics import END, EOS, MODEL, RMV_S, RMV_T, USER
from fastslow.dualseq.tasks.scripted import Scripted
from fastslow.dualseq.tasks.task import NUMBERS, Puzzle, whole_numbers

TABLE, DIGITS = 12, 5  # easy products are those of the times table; no factor is longer than this
EASY: list[Puzzle] = list(product(range(1, TABLE + 1), repeat=2))


@cache
def _hard() -> list[Puzzle]:
    dice = Random(0)
    drawn = (tuple(dice.randint(1, 10 ** dice.randint(1, DIGITS) - 1) for _ in "ab") for _ in range(30_000))
    hard = list({frozenset(pair): pair for pair in drawn if max(pair) > TABLE}.values())
    return dice.sample(hard, len(hard))


@dataclass(frozen=True)
class Products(Scripted):
    calculator: bool = True  # without it, the model writes every product itself

    name = "products"
    vocabulary = (*NUMBERS[:10], "*", "=", "?", "hard", USER, MODEL, EOS, END, RMV_S, RMV_T, PYTHON)
    budget, longest_move = 4, 12

    def splits(self) -> dict[str, list[Puzzle]]:
        """The times table is learnt by heart, so it is in every split. Hard products are held out."""
        return {"test": EASY + _hard()[:2000], "validation": EASY + _hard()[2000:2300], "train": _hard()[2300:]}

    def draw(self, puzzles: list[Puzzle], dice: Random) -> Puzzle:
        return dice.choice(EASY if dice.random() < 0.5 else puzzles)

    def read(self, puzzle: str | Iterable[int]) -> Puzzle:
        numbers = whole_numbers(re.sub("[*x×]", " ", puzzle) if isinstance(puzzle, str) else puzzle)
        if len(numbers) != 2 or not all(0 < number < 10**DIGITS for number in numbers):
            raise ValueError(f"A product looks like 33 * 7, with factors from 1 to {'9' * DIGITS}, not {puzzle!r}.")
        return tuple(numbers)

    def prompt(self, puzzle: Puzzle) -> list[str]:
        return [USER, *"{}*{}".format(*puzzle), MODEL]

    def solution(self, puzzle: Puzzle, dice: Random) -> list[str]:
        asking = ["?", EOS, "hard", EOS, RMV_S, RMV_T, PYTHON] if self.calculator and max(puzzle) > TABLE else []
        return [*self.prompt(puzzle), *"{}*{}=".format(*puzzle), *asking, *str(puzzle[0] * puzzle[1]), EOS, END]

    def written(self, line: str) -> str:
        return re.sub(r"(?<=\d) (?=\d)", "", line)

    def token_features(self) -> list[list[float]]:
        return super().token_features()[:10]

    def is_solved(self, puzzle: Puzzle, output: str) -> bool:
        a, b = puzzle
        return output == f"{a} * {b} = {a * b}"
