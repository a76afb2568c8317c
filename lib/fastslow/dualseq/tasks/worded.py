"""Worded arithmetic in three steps, for a pretrained model. A problem is one token of text, for its tokenizer to split.

As in the paper's §3.3, each step is checked. `14+4=15 check:18` is removed whole, and from `14+4=18 check:18` only the
check is. A second try that agrees with the removed check needs no other, and only T shows that it does.

A puzzle is its wording, its first number, and then an operation and an operand for each step.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from operator import add, mul, sub
from random import Random

from fastslow.dualseq.semantics import END, EOS, MODEL, RMV_S, RMV_T, USER
from fastslow.dualseq.tasks.checkers import follows_the_story
from fastslow.dualseq.tasks.task import Labels, Puzzle, Task

STEPS, LONGEST_PROBLEM = 3, 400
OPENINGS = ("Take {} beads", "Buy {} books", "Find {} coins", "Get {} pens")
CHECK = " check"
OPERATIONS = (("+", add, "add {}"), ("-", sub, "lose {}"), ("*", mul, "multiply by {}"))
SIZES = {"test": 2000, "validation": 300, "train": 20_000}


Step = tuple[int, str, int, int]  # a number, a sign, an operand and the result


def steps(puzzle: Puzzle) -> list[Step]:
    found, total = [], puzzle[1]
    for kind, operand in zip(puzzle[2::2], puzzle[3::2], strict=True):
        sign, operation, _ = OPERATIONS[kind]
        found.append((total, sign, operand, total := operation(total, operand)))
    return found


def claim(step: Step, result: int | None = None) -> list[str]:
    return list("{}{}{}={}".format(*step[:3], result or step[3]))


def slip(step: Step, dice: Random) -> list[str]:
    """The step with a false result, which is near the true one."""
    return claim(step, dice.choice([step[3] + off for off in (-10, -3, -2, -1, 1, 2, 3, 10) if step[3] + off >= 10]))


def checked(written: list[str], step: Step) -> list[str]:
    """Results have two digits, so two <RMV-T> remove a check."""
    return [*written, CHECK, ":", *str(step[3]), *([RMV_T, RMV_T, EOS] if written == claim(step) else [RMV_S])]


@cache
def _splits() -> dict[str, list[Puzzle]]:
    dice, found = Random(0), dict[Puzzle, Puzzle]()
    while len(found) < sum(SIZES.values()):
        kinds = dice.choices(range(3), (2, 2, 1), k=STEPS)
        numbers = (dice.randint(2, 45), *(n for kind in kinds for n in (kind, dice.randint(2, 3 if kind == 2 else 9))))
        puzzle = (dice.randrange(len(OPENINGS)), *numbers)
        if all(10 <= step[3] < 50 for step in steps(puzzle)):
            found.setdefault(numbers, puzzle)  # the same sum in other words is the same problem
    puzzles = dice.sample(list(found.values()), len(found))
    return {"test": puzzles[:2000][::-1], "validation": puzzles[2000:2300], "train": puzzles[2300:]}


@dataclass(frozen=True)
class Worded(Task):
    slips: float = 0.4  # the chance that a step of a scripted thought is false

    name, vocabulary = "worded", ()
    budget, longest_move = 8, 14

    def splits(self) -> dict[str, list[Puzzle]]:
        return _splits()

    def read(self, puzzle: str | Iterable[int]) -> Puzzle:
        """A user's problem is any text, kept as its code points after a wording that does not exist."""
        if not isinstance(puzzle, str) or not 0 < len(puzzle.strip()) <= LONGEST_PROBLEM:
            raise ValueError(f"A problem is text of 1 to {LONGEST_PROBLEM} characters.")
        return (len(OPENINGS), *map(ord, " ".join(puzzle.split())))

    def text(self, puzzle: Puzzle) -> str:
        if puzzle[0] == len(OPENINGS):
            return "".join(map(chr, puzzle[1:]))
        changes = [OPERATIONS[kind][2].format(n) for kind, n in zip(puzzle[2::2], puzzle[3::2], strict=True)]
        return f"{OPENINGS[puzzle[0]].format(puzzle[1])}, {', '.join(changes)}. How many?"

    def prompt(self, puzzle: Puzzle) -> list[str]:
        return [USER, f" {self.text(puzzle)}", MODEL]  # with the space, a typed "<END>" is only text

    def solution(self, puzzle: Puzzle, dice: Random) -> list[str]:
        return [*self.prompt(puzzle), *(token for step in steps(puzzle) for token in (*claim(step), EOS)), END]

    def scripted(self, puzzle: Puzzle, dice: Random) -> list[str]:
        thought = self.prompt(puzzle)
        for step in steps(puzzle):
            slips = (dice.random() < self.slips) * (1 + (dice.random() < self.slips))
            for _ in range(slips):
                thought += checked(slip(step, dice), step)
            thought += [*claim(step), EOS] if slips else checked(claim(step), step)
        return [*thought, END]

    def teach(self, puzzle: Puzzle, thought: list[str], dice: Random, removals: bool = True) -> Labels:
        """For a scripted thought. Where it slips, the label is the true digit, so only the removal is imitated."""
        labels: Labels = [None, None, *thought[3:]]
        for at in (at for at, token in enumerate(thought) if token == CHECK):
            tens, units = thought[at + 2 : at + 4]
            labels[at - 3 : at - 1] = tens, units if tens == thought[at - 2] else None
        return labels

    def written(self, line: str) -> str:
        return re.sub(r"(?<=\d) (?=\d)| (?=[ :])", "", line)

    def is_solved(self, puzzle: Puzzle, output: str) -> bool:
        return follows_the_story(self.text(puzzle), output)
