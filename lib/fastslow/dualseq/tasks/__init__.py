"""Puzzles as traces. Each task has a teacher, and a checker that shares no code with it."""

from fastslow.dualseq.tasks.countdown import Countdown
from fastslow.dualseq.tasks.dialogues import Dialogues
from fastslow.dualseq.tasks.equations import Equations
from fastslow.dualseq.tasks.game24 import Game24, Honest24
from fastslow.dualseq.tasks.scripted import Edits, Pauses, Products
from fastslow.dualseq.tasks.sudoku import Sudoku
from fastslow.dualseq.tasks.task import TASKS, Puzzle, Task, split_in_order

__all__ = [
    "TASKS",
    "Countdown",
    "Dialogues",
    "Edits",
    "Equations",
    "Game24",
    "Honest24",
    "Pauses",
    "Products",
    "Puzzle",
    "Sudoku",
    "Task",
    "split_in_order",
]
