"""The Game of 24. A move is `9 - 4 5`, then the numbers left, then <EOS>.

Whole numbers are tokens, so a puzzle that needs a fraction, a negative number or one above 120 is unsolvable here.
"""

import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import combinations, combinations_with_replacement
from random import Random
from typing import Any

from fastslow import sources
from fastslow.dualseq.actions import CANNOT_SOLVE, DECLINE
from fastslow.dualseq.semantics import END, EOS, MODEL, RMV_S, USER
from fastslow.dualseq.tasks.checkers import makes
from fastslow.dualseq.tasks.search import Path, Search, State
from fastslow.dualseq.tasks.task import LARGEST_NUMBER, NUMBERS, Puzzle, Sentence, split_in_order, whole_numbers
from fastslow.store import digest

LARGEST_GIVEN = 24
OPERATORS = ("+", "-", "*", "/")


def _sentence(a: int, operator: str, b: int, result: int, rest: Iterable[int]) -> Sentence:
    return (NUMBERS[a], operator, NUMBERS[b], *(NUMBERS[each] for each in (result, *sorted([*rest, result]))), EOS)


@cache
def _moves(numbers: State) -> dict[Sentence, State]:
    found = {}
    for low, high in combinations(range(len(numbers)), 2):
        a, b = numbers[high], numbers[low]
        rest = [number for place, number in enumerate(numbers) if place not in (low, high)]
        results = {"+": a + b, "-": a - b, "*": a * b}
        if b and a % b == 0:
            results["/"] = a // b
        for operator, result in results.items():
            if 0 <= result <= LARGEST_NUMBER:
                found[_sentence(a, operator, b, result, rest)] = tuple(sorted([*rest, result]))
    return found


@cache
def _winning(numbers: State) -> list[Sentence]:
    return [move for move, left in _moves(numbers).items() if left == (24,) or _winning(left)]


def _slip(numbers: State, rng: Random) -> Sentence:
    """A false move. The ones that seem to lead to 24 matter most, since the model's own slips are wishful."""
    for _ in range(4):
        other = rng.choice([rng.randint(1, 13), rng.randint(0, 30), rng.randint(0, LARGEST_NUMBER), 24])
        if rng.random() < 0.5:  # a true move, on a number that is not in hand
            imagined = tuple(sorted([*rng.sample(numbers, len(numbers) - 1), other]))
            slip = rng.choice(_winning(imagined) or list(_moves(imagined)))
        else:  # a false result
            a, operator, b, result, *left, _ = rng.choice(list(_moves(numbers)))
            left.remove(result)
            slip = _sentence(int(a), operator, int(b), other, map(int, left))
        claimed = tuple(map(int, slip[4:-1]))
        if claimed == (24,) or _winning(claimed):
            break
    return slip


def ranked(first: int, last: int) -> list[Puzzle]:
    """Puzzles of Tree of Thoughts' list, by their rank in human solving time."""
    with sources.GAME24.fetch().open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if first <= int(row["Rank"]) <= last]
    return [tuple(sorted(map(int, row["Puzzles"].split()))) for row in rows]


@cache
def _solvable(largest: int) -> list[Puzzle]:
    return sorted(filter(_winning, combinations_with_replacement(range(1, largest + 1), 4)), key=digest)


@dataclass(frozen=True)
class Game24(Search):
    """Combine four numbers into 24, taking back the moves that lead nowhere."""

    data: str = "ranked"  # holds out two sets of Tree of Thoughts' hard puzzles; "generated" needs no download
    largest: int = LARGEST_GIVEN  # in a training puzzle

    name = "game24"
    vocabulary = (*NUMBERS, *OPERATORS, USER, MODEL, EOS, END, RMV_S)
    budget, longest_move, foresight = 20, 9, True

    def __post_init__(self) -> None:
        if self.data not in ("ranked", "generated"):
            raise ValueError(f'data must be "ranked" or "generated", not {self.data!r}.')

    def settings(self) -> dict[str, Any]:
        return {"patience": self.patience, "data": self.data, "largest": self.largest}

    def splits(self) -> dict[str, list[Puzzle]]:
        hard = {}
        if self.data == "ranked":
            hard = {"hard test": ranked(901, 1000), "hard validation": ranked(851, 900) + ranked(1001, 1050)}
        taken = {puzzle for puzzles in hard.values() for puzzle in puzzles}
        rest = [puzzle for puzzle in _solvable(LARGEST_GIVEN) if puzzle not in taken]
        larger = [puzzle for puzzle in _solvable(self.largest) if puzzle[-1] > LARGEST_GIVEN]
        return hard | split_in_order(rest + larger)

    def read(self, puzzle: str | Iterable[int]) -> Puzzle:
        numbers = whole_numbers(puzzle)
        if len(numbers) != 4 or not all(1 <= number <= LARGEST_GIVEN for number in numbers):
            raise ValueError(f"A puzzle is four whole numbers from 1 to {LARGEST_GIVEN}; this one is {puzzle!r}.")
        return tuple(sorted(numbers))

    def prompt(self, puzzle: Puzzle) -> list[str]:
        return [USER, *map(str, puzzle), MODEL]

    def moves(self, state: State) -> dict[Sentence, State]:
        return _moves(state)

    def winning(self, puzzle: Puzzle, state: State) -> list[Sentence]:
        return _winning(state)

    def is_goal(self, state: State) -> bool:
        return state == (24,)

    def scripted(self, puzzle: Puzzle, rng: Random) -> list[str]:
        luck, doubted = rng.choice([0.6, 0.4, 0.15, 0]), False

        def step(path: Path) -> Sentence:
            nonlocal doubted
            winning, untried, opening = list(path.winning()), path.untried(), len(path.states) == 1
            if doubted or not path.state or (not winning and (not untried or rng.random() < 0.9)):
                doubted = False
                return path.way_out()
            if rng.random() < 0.08:
                return _slip(path.state, rng)
            if winning and (not untried or rng.random() < (luck if opening else 0.75)):
                return rng.choice(winning)
            move = rng.choice(untried)
            # Some winning moves are removed too, so that having tried a move outweighs believing in it.
            doubted = opening and move in winning and rng.random() < 0.7
            return move

        return self.walk(puzzle, step, self.budget)

    def depth_first(self, puzzle: Puzzle, rng: Random, budget: int) -> list[str]:
        """With two numbers left, perfect arithmetic sees at once whether they make 24."""

        def step(path: Path) -> Sentence:
            options = list(path.winning()) if len(path.states) == 3 else path.untried()
            return rng.choice(options or [path.way_out()])

        return self.walk(puzzle, step, budget)

    def dead_end(self, puzzle: Puzzle, rng: Random) -> list[str]:
        losing = [move for move in _moves(puzzle) if move not in _winning(puzzle)]
        while not losing:  # every true move wins, so make a false one
            slip = _slip(puzzle, rng)
            if slip not in _moves(puzzle):
                losing.append(slip)
        return [*rng.choice(losing), RMV_S]

    def written(self, line: str) -> str:
        return re.sub(r"^(\d+ [-+*/] \d+) (\d+) ([\d ]+)$", r"\1 = \2 (left: \3)", line)

    def says_solved(self, puzzle: Puzzle, output: str) -> bool:
        return output.endswith("(left: 24)")

    def is_solved(self, puzzle: Puzzle, output: str) -> bool:
        return makes(24, puzzle, output)


@dataclass(frozen=True)
class Honest24(Game24):
    """The game with its unsolvable puzzles left in, and a way to say so."""

    name = "honest24"
    vocabulary = (*Game24.vocabulary, DECLINE, CANNOT_SOLVE)

    def is_solvable(self, puzzle: Puzzle) -> bool:
        """Whether 24 can be made in whole numbers."""
        return bool(self.winning(puzzle, puzzle))

    def splits(self) -> dict[str, list[Puzzle]]:
        """Each split of the plain game, with unsolvable puzzles in the share that random numbers have."""
        every = list(combinations_with_replacement(range(1, LARGEST_GIVEN + 1), 4))
        unsolvable = sorted((puzzle for puzzle in every if not self.is_solvable(puzzle)), key=digest)
        odds = len(unsolvable) / (len(every) - len(unsolvable))
        solvable, splits = super().splits(), {}
        for split in ("test", "validation", "train"):
            size = len(unsolvable) if split == "train" else round(odds * len(solvable[split]))
            splits[split] = sorted(solvable[split] + unsolvable[:size], key=lambda puzzle: digest(split, puzzle))
            del unsolvable[:size]
        return splits
