"""Puzzles as traces. Each task has a teacher, and a checker that shares no code with it."""

from fastslow.dualseq.tasks.edits import Edits
from fastslow.dualseq.tasks.equations import Equations
from fastslow.dualseq.tasks.game24 import Game24
from fastslow.dualseq.tasks.honest24 import Honest24
from fastslow.dualseq.tasks.pauses import Pauses
from fastslow.dualseq.tasks.products import Products
from fastslow.dualseq.tasks.sudoku import Sudoku
from fastslow.dualseq.tasks.task import Puzzle, Task

__all__ = ["TASKS", "Edits", "Equations", "Game24", "Honest24", "Pauses", "Products", "Puzzle", "Sudoku", "Task"]

TASKS: dict[str, type[Task]] = {
    task.name: task for task in (Game24, Sudoku, Equations, Honest24, Products, Edits, Pauses)
}
