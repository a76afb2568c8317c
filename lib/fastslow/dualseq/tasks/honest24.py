"""The Game of 24 with its unsolvable puzzles left in, and a way to say so."""

from dataclasses import dataclass
from itertools import combinations_with_replacement

from fastslow.dualseq.actions import DECLINE, REFUSAL
from fastslow.dualseq.tasks.game24 import LARGEST_GIVEN, Game24
from fastslow.dualseq.tasks.task import Puzzle
from fastslow.store import digest


@dataclass(frozen=True)
class Honest24(Game24):
    name = "honest24"
    vocabulary = (*Game24.vocabulary, DECLINE, REFUSAL)

    def is_solvable(self, puzzle: Puzzle) -> bool:
        return bool(self.winning(puzzle, puzzle))

    def splits(self) -> dict[str, list[Puzzle]]:
        """Each split of the plain game, with unsolvable puzzles in the share that random numbers have."""
        every = list(combinations_with_replacement(range(1, LARGEST_GIVEN + 1), 4))
        unsolvable = sorted((puzzle for puzzle in every if not self.is_solvable(puzzle)), key=digest)
        odds, solvable, splits = len(unsolvable) / (len(every) - len(unsolvable)), super().splits(), {}
        for split in ("test", "validation", "train"):
            size = len(unsolvable) if split == "train" else round(odds * len(solvable[split]))
            splits[split] = sorted(solvable[split] + unsolvable[:size], key=lambda puzzle: digest(split, puzzle))
            del unsolvable[:size]
        return splits
