"""The Game of 24 as traces: puzzles, a teacher, and scripted attempts that go wrong.

A move is one sentence: `9 - 4 5`, then the numbers left, then <EOS>. <RMV-S> takes it back. Whole numbers are tokens,
so a puzzle that needs a fraction, a negative number or one above LARGEST counts as unsolvable here.
"""

import csv
import math
import random
from functools import cache
from itertools import combinations, combinations_with_replacement

from fastslow import sources
from fastslow.dualseq.semantics import END, EOS, MODEL, RMV_S, USER
from fastslow.store import digest

LARGEST, LARGEST_GIVEN = 120, 24
OPERATORS = ("+", "-", "*", "/")
VOCABULARY = (*map(str, range(LARGEST + 1)), *OPERATORS, USER, MODEL, EOS, END, RMV_S)
PROMPT_LENGTH, LONGEST_MOVE = 6, 9  # tokens, the move's with its removal

Numbers = tuple[int, ...]  # in rising order
Sentence = tuple[str, ...]


@cache
def moves(numbers: Numbers) -> dict[Sentence, Numbers]:
    """Each legal move, as its sentence, and the numbers that it leaves."""
    found = {}
    for low, high in combinations(range(len(numbers)), 2):
        a, b = numbers[high], numbers[low]
        rest = [number for place, number in enumerate(numbers) if place not in (low, high)]
        for operator, result in zip(OPERATORS, (a + b, a - b, a * b, a // b if b and not a % b else -1), strict=True):
            if 0 <= result <= LARGEST:
                left = tuple(sorted([*rest, result]))
                words = (VOCABULARY[a], operator, VOCABULARY[b], *(VOCABULARY[each] for each in (result, *left)), EOS)
                found[words] = left
    return found


@cache
def winning(numbers: Numbers) -> list[Sentence]:
    """The sentences after which 24 can still be made, or <END> once it has been."""
    return [(END,)] if numbers == (24,) else [move for move, left in moves(numbers).items() if winning(left)]


@cache
def _choices(numbers: Numbers) -> dict[Sentence, Sentence]:
    return {move[:3]: move for move in moves(numbers)}


def prompt(puzzle: Numbers) -> list[str]:
    return [USER, *map(str, puzzle), MODEL]


def teach(thought: list[str], dice: random.Random) -> list[str | None]:
    """The token that should follow each token of any attempt, or None where there is nothing to learn.

    The teacher never picks a losing move, but does its arithmetic and then takes it back, as it does any slip. So the
    model learns to retract without learning to err.
    """
    targets: list[str | None] = [None] * (PROMPT_LENGTH - 1)
    states: list[Numbers | None] = [tuple(map(int, thought[1 : PROMPT_LENGTH - 1]))]  # None: after a slip
    written: Sentence = ()
    for token in [*thought[PROMPT_LENGTH:], END]:
        state = states[-1]
        good = [move for move in winning(state) if move[:-1][: len(written)] == written] if state else []
        if good:
            targets.append(dice.choice(good)[len(written)])
        elif not written:
            targets.append(RMV_S if len(states) > 1 else None)
        else:
            begun = _choices(state).get(written[:3], ()) if state else ()
            targets.append(begun[len(written)] if begun[: len(written)] == written else None)
        if token == RMV_S:
            states, written = states if written else states[: max(1, len(states) - 1)], ()
        elif token == EOS:
            states, written = [*states, moves(state).get((*written, EOS)) if state else None], ()
        else:
            written = (*written, token)
    return targets


def scripted(puzzle: Numbers, dice: random.Random) -> list[str]:
    """A solution, with dead ends and slips along the way."""
    thought, state = prompt(puzzle), puzzle
    while state != (24,):
        while dice.random() < {4: 0.5, 3: 0.25, 2: 0.1}[len(state)]:
            move, left = dice.choice(list(moves(state).items()))
            if dice.random() < 0.25:
                slipped = list(dice.choice([move, *winning(state)[:1]]))
                slipped[dice.choice([0, 2, 3, 3, 4])] = str(
                    dice.choice([24, dice.randint(0, 30), dice.randint(0, LARGEST)])
                )
                thought += [] if tuple(slipped) in moves(state) else [*slipped, RMV_S]
            elif not winning(left):
                deeper = [*dice.choice(list(moves(left))), RMV_S] if len(left) > 1 and dice.random() < 0.3 else []
                thought += [*move, *deeper, RMV_S]
        move = dice.choice(winning(state))
        thought += move
        state = moves(state)[move]
    return [*thought, END]


def token_features() -> list[list[float]]:
    """Sizes and remainders of the number tokens. Embeddings start from these, as nothing else says that 7 follows 6."""
    periods = (2, 3, 4, 5, 6, 7, 8, 12, 24, 50, 100, 250)
    turns = [
        [n / period for period in periods] + [math.log(n + 0.3) / scale for scale in (1, 3, 10)]
        for n in range(LARGEST + 1)
    ]
    return [[wave(math.tau * turn) for turn in each for wave in (math.sin, math.cos)] for each in turns]


def ranked(first: int, last: int) -> list[Numbers]:
    """Puzzles of Tree of Thoughts' list, by their rank in human solving time."""
    with sources.GAME24.fetch().open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if first <= int(row["Rank"]) <= last]
    return [tuple(sorted(map(int, row["Puzzles"].split()))) for row in rows]


def splits(data: str) -> dict[str, list[Numbers]]:
    """Solvable puzzles, split up to reordering. With data="ranked", two sets of hard ones are held out as well."""
    if data not in ("ranked", "generated"):
        raise ValueError(f'data must be "ranked" or "generated", not {data!r}.')
    hard = (
        {"hard test": ranked(901, 1000), "hard validation": ranked(851, 900) + ranked(1001, 1050)}
        if data == "ranked"
        else {}
    )
    taken = {puzzle for puzzles in hard.values() for puzzle in puzzles}
    every = combinations_with_replacement(range(1, LARGEST_GIVEN + 1), 4)
    rest: list[Numbers] = sorted((puzzle for puzzle in every if puzzle not in taken and winning(puzzle)), key=digest)
    return hard | {"test": rest[:2000], "validation": rest[2000:2300], "train": rest[2300:]}
