"""Puzzles as traces with failed attempts. Each task has a teacher, and a checker that shares no code with it."""

from fastslow.dualseq.tasks.equations import Equations
from fastslow.dualseq.tasks.game24 import Game24
from fastslow.dualseq.tasks.sudoku import Sudoku
from fastslow.dualseq.tasks.task import Puzzle, Task

__all__ = ["TASKS", "Equations", "Game24", "Puzzle", "Sudoku", "Task"]

TASKS: dict[str, type[Task]] = {"game24": Game24, "sudoku": Sudoku, "equations": Equations}
