"""Edit a draft: add one number to a sorted list and drop another. A puzzle is those two numbers, then the list."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from random import Random

from fastslow.dualseq.actions import DELETE, LEFT
from fastslow.dualseq.semantics import END, EOS, MODEL, USER
from fastslow.dualseq.tasks.scripted import Scripted
from fastslow.dualseq.tasks.task import NUMBERS, Puzzle, whole_numbers

LARGEST, SHORTEST, LONGEST = 60, 4, 12


@cache
def _puzzles() -> list[Puzzle]:
    dice, found = Random(0), dict[Puzzle, Puzzle]()
    while len(found) < 40_000:
        added, *draft = dice.sample(range(1, LARGEST + 1), dice.randint(SHORTEST, LONGEST) + 1)
        found[tuple(sorted(draft))] = (added, dice.choice(draft), *sorted(draft))
    return dice.sample(list(found.values()), len(found))


@dataclass(frozen=True)
class Edits(Scripted):
    cursor: bool = True  # without it, the model deletes back to the first change and types the rest again

    name = "edits"
    vocabulary = (*NUMBERS[: LARGEST + 1], "add", "drop", USER, MODEL, EOS, END, LEFT, DELETE)
    budget, longest_move = 4, 8

    def splits(self) -> dict[str, list[Puzzle]]:
        return {"test": _puzzles()[:2000], "validation": _puzzles()[2000:2300], "train": _puzzles()[2300:]}

    def read(self, puzzle: str | Iterable[int]) -> Puzzle:
        numbers = whole_numbers(puzzle)
        if not 3 <= len(numbers) <= LONGEST + 2 or not all(0 < number <= LARGEST for number in numbers):
            raise ValueError(
                f"A puzzle is a number to add, one to drop, and a list of at most {LONGEST}, from 1 to {LARGEST}."
            )
        return (*numbers[:2], *sorted(numbers[2:]))

    def prompt(self, puzzle: Puzzle) -> list[str]:
        """The draft is already in the response."""
        added, dropped, *draft = map(str, puzzle)
        return [USER, "add", added, "drop", dropped, MODEL, *draft, EOS]

    def solution(self, puzzle: Puzzle, dice: Random) -> list[str]:
        added, dropped, *draft = puzzle
        changed = [number for number in sorted([*draft, added], reverse=True) if number >= min(added, dropped)]
        if not self.cursor:
            retyped = [str(number) for number in changed[::-1] if number != dropped]
            return [*self.prompt(puzzle), *[DELETE] * len(changed), *retyped, EOS, END]
        edits = [LEFT]
        for number in changed:
            edits += [DELETE] if number == dropped else [str(added), LEFT] if number == added else [LEFT]
        return [*self.prompt(puzzle), *(edits[:-1] if edits[-1] == LEFT else edits), END]

    def token_features(self) -> list[list[float]]:
        return super().token_features()[: LARGEST + 1]

    def is_solved(self, puzzle: Puzzle, output: str) -> bool:
        added, dropped, *draft = puzzle
        return output.split() == [str(number) for number in sorted({*draft, added} - {dropped})]
