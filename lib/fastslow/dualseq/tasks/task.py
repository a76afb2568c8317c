"""What training and solving need to know of a task."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import ClassVar

Puzzle = tuple[int, ...]
Sentence = tuple[str, ...]  # a move: its tokens, up to and including <EOS>
Labels = list[str | None]

LARGEST = 120  # whole numbers up to this are tokens
NUMBERS = tuple(map(str, range(LARGEST + 1)))


@dataclass(frozen=True)
class Task(ABC):
    name: ClassVar[str]
    vocabulary: ClassVar[tuple[str, ...]]
    budget: ClassVar[int]  # moves in an attempt, removed ones included
    longest_move: ClassVar[int]  # tokens, with its removal

    @cached_property
    def ids(self) -> dict[str, int]:
        return {token: number for number, token in enumerate(self.vocabulary)}

    @abstractmethod
    def splits(self) -> dict[str, list[Puzzle]]:
        """At least "train", "validation" and "test". A puzzle and its reorderings fall in one split."""

    @abstractmethod
    def read(self, puzzle: str | Iterable[int]) -> Puzzle:
        """A user's puzzle, or an error that says what one looks like."""

    @abstractmethod
    def prompt(self, puzzle: Puzzle) -> list[str]: ...

    @abstractmethod
    def solution(self, puzzle: Puzzle, dice: Random) -> list[str]:
        """A thought with no failure in it, prompt included."""

    @abstractmethod
    def scripted(self, puzzle: Puzzle, dice: Random) -> list[str]:
        """A thought with failures and removals, prompt included."""

    @abstractmethod
    def teach(self, puzzle: Puzzle, thought: list[str], dice: Random, removals: bool = True) -> Labels:
        """The token that should follow each token of any thought, or None where there is nothing to learn."""

    @abstractmethod
    def is_solved(self, puzzle: Puzzle, output: str) -> bool: ...

    def held_out(self, split: str, n: int) -> list[Puzzle]:
        if split not in ("test", "validation"):
            raise ValueError(f'split must be "test" or "validation", not {split!r}.')
        if not 1 <= n <= len(puzzles := self.splits()[split]):
            raise ValueError(f"n must be from 1 to {len(puzzles)}, the size of the {split} split; it is {n}.")
        return puzzles[:n]

    def draw(self, puzzles: list[Puzzle], dice: Random) -> Puzzle:
        return dice.choice(puzzles)

    def written(self, line: str) -> str:
        """A sentence as a reader sees it."""
        return line

    def token_features(self) -> list[list[float]]:
        """What the first tokens' embeddings start from: sizes and remainders, as nothing else says that 7 follows 6."""
        periods = (2, 3, 4, 5, 6, 7, 8, 12, 24, 50, 100, 250)
        turns = [
            [n / period for period in periods] + [math.log(n + 0.3) / scale for scale in (1, 3, 10)]
            for n in range(LARGEST + 1)
        ]
        return [[wave(math.tau * turn) for turn in each for wave in (math.sin, math.cos)] for each in turns]


def whole_numbers(puzzle: str | Iterable[int]) -> list[int]:
    """The numbers in a user's puzzle, with -1 for anything else."""
    parts = puzzle.replace(",", " ").split() if isinstance(puzzle, str) else puzzle
    return [int(part) if str(part).isdecimal() else -1 for part in parts] if isinstance(parts, Iterable) else []
