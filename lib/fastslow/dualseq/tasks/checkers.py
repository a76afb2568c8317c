"""Judge an output from its text alone. Nothing here is shared with the teachers."""

import re
from collections.abc import Sequence
from fractions import Fraction
from operator import add, mul, sub, truediv

_STEP = re.compile(r"(\d+) ([-+*/]) (\d+) = (\d+)(?: \(left:[ \d]*\))?")
_OPERATIONS = {"+": add, "-": sub, "*": mul, "/": truediv}


def makes(target: int, numbers: Sequence[int], output: str) -> bool:
    """Every line must be a true step on numbers that are in hand, and the target must be all that is left."""
    hand = [Fraction(number) for number in numbers]
    for line in output.splitlines():
        if not (step := _STEP.fullmatch(line)):
            return False
        a, b, result = (Fraction(step[group]) for group in (1, 3, 4))
        try:
            hand.remove(a)
            hand.remove(b)
            if _OPERATIONS[step[2]](a, b) != result:
                return False
        except ValueError, ZeroDivisionError:
            return False
        hand.append(result)
    return hand == [target]


def completes_sudoku(puzzle: Sequence[int], output: str) -> bool:
    """Every line must fill a blank, and each row, column and box must end with the digits 1 to 6."""
    grid = [list(puzzle[start : start + 6]) for start in range(0, 36, 6)]
    for line in output.splitlines():
        if not (entry := re.fullmatch(r"r([1-6])c([1-6])=([1-6])", line)):
            return False
        row, column, digit = map(int, entry.groups())
        if grid[row - 1][column - 1]:
            return False
        grid[row - 1][column - 1] = digit
    boxes = [grid[top][left : left + 3] + grid[top + 1][left : left + 3] for top in (0, 2, 4) for left in (0, 3)]
    return all(sorted(unit) == [1, 2, 3, 4, 5, 6] for unit in [*grid, *zip(*grid, strict=True), *boxes])


def solves_equation(puzzle: Sequence[int], output: str) -> bool:
    """The last line must give an x for which a x + d = b (x + c), and every line must be true of it."""
    *steps, last = output.splitlines() or [""]
    if not (answer := re.fullmatch(r"x = (\d+)", last)):
        return False
    (a, d, b, c), x = puzzle, int(answer[1])

    def value(side: str) -> int:
        return sum(int(term.removesuffix(" x")) * (x if term.endswith("x") else 1) for term in side.split(" + "))

    side = r"(\d+(?: x)?(?: \+ \d+)?)"
    equations = [re.fullmatch(f"{side} = {side}", step) for step in steps]
    return a * x + d == b * (x + c) and all(each and value(each[1]) == value(each[2]) for each in equations)


def follows_the_story(problem: str, output: str) -> bool:
    """The output must be the problem's steps in order, each of them true."""
    first = re.search(r"\d+", problem)
    total, expected = int(first[0]) if first else 0, []
    for verb, operand in re.findall(r"(add|lose|multiply by) (\d+)", problem):
        sign = {"add": "+", "lose": "-", "multiply by": "*"}[verb]
        result = _OPERATIONS[sign](total, int(operand))
        expected.append(f"{total} {sign} {operand} = {result}")
        total = result
    return bool(expected) and output.splitlines() == expected
