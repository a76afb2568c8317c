"""What training and solving need to know of a task."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from random import Random
from typing import Any, ClassVar

Puzzle = tuple[int, ...]
Sentence = tuple[str, ...]  # a move: its tokens, up to and including <EOS>
Labels = list[str | None]

LARGEST_NUMBER = 120  # whole numbers up to this are tokens
NUMBERS = tuple(map(str, range(LARGEST_NUMBER + 1)))
TEST_SIZE, VALIDATION_SIZE = 2000, 300
HELD_OUT = TEST_SIZE + VALIDATION_SIZE
TASKS: dict[str, type[Task]] = {}  # by name: every task that has been imported


def split_in_order(puzzles: Sequence[Puzzle]) -> dict[str, list[Puzzle]]:
    """Shuffled puzzles as splits: the first 2,000 for testing, the next 300 for validation, the rest for training."""
    return {
        "test": list(puzzles[:TEST_SIZE]),
        "validation": list(puzzles[TEST_SIZE:HELD_OUT]),
        "train": list(puzzles[HELD_OUT:]),
    }


def _is_built_in(task: type) -> bool:
    return task.__module__.startswith("fastslow.")


@dataclass(frozen=True)
class Task(ABC):
    """A kind of puzzle, with its teacher and its checker. Its fields are its settings."""

    name: ClassVar[str]
    vocabulary: ClassVar[tuple[str, ...]]
    budget: ClassVar[int]  # moves in an attempt, removed ones included
    longest_move: ClassVar[int]  # tokens, with its removal

    def __init_subclass__(cls) -> None:
        """List a task under its name, so that a stored model can find it again."""
        if "name" not in vars(cls):
            return
        if cls.name in TASKS and _is_built_in(TASKS[cls.name]) and not _is_built_in(cls):
            raise ValueError(f"{cls.name!r} is a built-in task, whose models yours would be mistaken for. Rename it.")
        TASKS[cls.name] = cls

    def settings(self) -> dict[str, Any]:
        """A built-in task's fields as they enter a store key. Add a new one only where it is not at its default."""
        return {}

    def key(self) -> dict[str, Any]:
        """The task's part of a store key: its name, its `settings`, and every field that a user's subclass adds."""
        built_in = next(cls for cls in type(self).__mro__ if _is_built_in(cls))
        inherited = {field.name for field in fields(built_in)}
        added = {name: value for name, value in asdict(self).items() if name not in inherited}
        return {"task": self.name} | self.settings() | added

    @cached_property
    def ids(self) -> dict[str, int]:
        """Each token's place in the vocabulary."""
        return {token: number for number, token in enumerate(self.vocabulary)}

    @abstractmethod
    def splits(self) -> dict[str, list[Puzzle]]:
        """At least "train", "validation" and "test". A puzzle and its reorderings fall in one split."""

    @abstractmethod
    def read(self, puzzle: str | Iterable[int]) -> Puzzle:
        """A user's puzzle, or an error that says what one looks like."""

    @abstractmethod
    def prompt(self, puzzle: Puzzle) -> list[str]:
        """The tokens that pose a puzzle, from <USER> to <MODEL>."""

    @abstractmethod
    def solution(self, puzzle: Puzzle, rng: Random) -> list[str]:
        """A thought with no failure in it, prompt included."""

    @abstractmethod
    def scripted(self, puzzle: Puzzle, rng: Random) -> list[str]:
        """A thought with failures and removals, prompt included."""

    @abstractmethod
    def teach(self, puzzle: Puzzle, thought: list[str], rng: Random, removals: bool = True) -> Labels:
        """The token that should follow each token of any thought, or None where there is nothing to learn."""

    @abstractmethod
    def is_solved(self, puzzle: Puzzle, output: str) -> bool:
        """Whether the text of S, a sentence a line, solves the puzzle."""

    def held_out(self, split: str, n: int) -> list[Puzzle]:
        """The first n puzzles of the test or validation split."""
        if split not in ("test", "validation"):
            raise ValueError(f'split must be "test" or "validation", not {split!r}.')
        puzzles = self.splits()[split]
        if not 1 <= n <= len(puzzles):
            raise ValueError(f"n must be from 1 to {len(puzzles)}, the size of the {split} split; it is {n}.")
        return puzzles[:n]

    def draw(self, puzzles: list[Puzzle], rng: Random) -> Puzzle:
        """A puzzle to train on."""
        return rng.choice(puzzles)

    def written(self, line: str) -> str:
        """A sentence as a reader sees it."""
        return line

    def token_features(self) -> list[list[float]]:
        """What the first tokens' embeddings start from: sizes and remainders, as nothing else says that 7 follows 6."""
        periods = (2, 3, 4, 5, 6, 7, 8, 12, 24, 50, 100, 250)
        turns = [
            [n / period for period in periods] + [math.log(n + 0.3) / scale for scale in (1, 3, 10)]
            for n in range(min(LARGEST_NUMBER + 1, len(self.vocabulary)))
        ]
        return [[wave(math.tau * turn) for turn in each for wave in (math.sin, math.cos)] for each in turns]


def whole_numbers(puzzle: str | Iterable[int]) -> list[int]:
    """The numbers in a user's puzzle, with -1 for anything else."""
    parts = puzzle.replace(",", " ").split() if isinstance(puzzle, str) else puzzle
    if not isinstance(parts, Iterable):
        return []
    return [int(part) if str(part).isdecimal() else -1 for part in parts]
