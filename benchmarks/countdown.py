"""The published Countdown model beside untrained search at equal moves, on the 500 validation puzzles.

The search is given exact arithmetic and the rules, and writes a last move only if it wins. The model is given neither.
"""

import argparse
import math
from random import Random

import numpy as np

from fastslow import dualseq
from fastslow.dualseq.tasks import Countdown, hands

BUDGETS = (20, 50, 100)


def depth_first(hand, target, order):
    """Yields after each move whether it has made the target."""
    if len(hand) == 2:
        if target in hands.reachable(hand):
            yield True
        return
    for left in order(list(hands.steps(hand).values())):
        yield False
        yield from depth_first(left, target, order)


def moves_to_solve(puzzle, order):
    return next(move for move, wins in enumerate(depth_first(puzzle[:-1], puzzle[-1], order), 1) if wins)


def report(name, moves):
    print(f"{name:32}", *(f"{np.mean(np.array(moves) <= budget):.1%} in {budget}" for budget in BUDGETS), sep="   ")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--temperature", type=float, default=1.0)
    temperature = parser.parse_args().temperature
    solver, rng = dualseq.load("countdown"), Random(0)
    puzzles = Countdown(data="generated").held_out("validation", 500)
    orders = {
        "random order": lambda left: rng.sample(left, len(left)),
        "smallest sum first": lambda left: sorted(left, key=sum),
    }
    for name, order in orders.items():
        report(f"Search, {name}", [moves_to_solve(puzzle, order) for puzzle in puzzles])
    attempts = solver.solve(puzzles, max(BUDGETS), temperature=temperature)
    report(
        f"Model, temperature {temperature:g}",
        [each.moves if each.outcome == "solved" else math.inf for each in attempts],
    )
    wrong, tokens = np.mean([each.outcome == "wrong" for each in attempts]), np.mean([each.length for each in attempts])
    print(f"The model ends on a wrong answer in {wrong:.1%} of puzzles, and writes {tokens:.0f} tokens a puzzle.")
