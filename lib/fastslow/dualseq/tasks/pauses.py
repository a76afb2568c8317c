"""The linear equations, answered with no working: at once, or after some pauses."""

from dataclasses import dataclass
from random import Random

from fastslow.dualseq.actions import PAUSE
from fastslow.dualseq.semantics import END, EOS
from fastslow.dualseq.tasks.equations import Equations
from fastslow.dualseq.tasks.scripted import Scripted
from fastslow.dualseq.tasks.task import Puzzle


@dataclass(frozen=True)
class Pauses(Scripted, Equations):
    pauses: int = 8

    name = "pauses"
    vocabulary = (*Equations.vocabulary, PAUSE)
    budget, longest_move = 4, 16

    def __post_init__(self) -> None:
        if not 0 <= self.pauses <= 48:
            raise ValueError("pauses must be from 0 to 48.")

    def solution(self, puzzle: Puzzle, dice: Random) -> list[str]:
        a, d, b, c = puzzle
        return [*self.prompt(puzzle), *[PAUSE] * self.pauses, "x", "=", str((b * c - d) // (a - b)), EOS, END]
