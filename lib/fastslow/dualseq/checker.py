"""Judge a Game of 24 output from its text alone. It shares no code with the teacher."""

import re
from collections.abc import Sequence
from fractions import Fraction
from operator import add, mul, sub, truediv

STEP = re.compile(r"(\d+) ([-+*/]) (\d+) = (\d+)(?: \(left:[ \d]*\))?")
OPERATIONS = {"+": add, "-": sub, "*": mul, "/": truediv}


def makes_24(puzzle: Sequence[int], output: str) -> bool:
    """Every line must be a true step on numbers that are in hand, and 24 must be all that is left."""
    hand = [Fraction(number) for number in puzzle]
    for line in output.splitlines():
        if not (step := STEP.fullmatch(line)):
            return False
        a, b, result = (Fraction(step[group]) for group in (1, 3, 4))
        try:
            hand.remove(a)
            hand.remove(b)
            if OPERATIONS[step[2]](a, b) != result:
                return False
        except (ValueError, ZeroDivisionError):
            return False
        hand.append(result)
    return hand == [24]
