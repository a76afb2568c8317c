"""The rules of Countdown. A step takes two numbers from the hand, and puts their result back."""

from functools import lru_cache
from itertools import combinations

Hand = tuple[int, ...]  # the largest number first
Step = tuple[int, str, int, int]  # 86 + 28 = 114 is (86, "+", 28, 114)

LARGEST_GIVEN = 100  # a puzzle's numbers and its target
LARGEST_RESULT = LARGEST_GIVEN**2  # the one number that is left cannot bring a larger one down to a target
REMEMBERED = 1 << 16  # hands: enough for a round of training


def as_hand(*numbers: int) -> Hand:
    """Numbers in the order of a hand."""
    return tuple(sorted(numbers, reverse=True))


def results(a: int, b: int) -> dict[str, int]:
    """What each operator makes of two numbers, with the larger on its left. Results are whole."""
    if a < b:
        a, b = b, a
    found = {"+": a + b, "-": a - b}
    if a * b <= LARGEST_RESULT:
        found["*"] = a * b
    if b and a % b == 0:
        found["/"] = a // b
    return found


@lru_cache(REMEMBERED)
def steps(hand: Hand) -> dict[Step, Hand]:
    """Each legal step, and the hand that it leaves."""
    found = {}
    for first, second in combinations(range(len(hand)), 2):
        a, b, rest = hand[first], hand[second], hand[:first] + hand[first + 1 : second] + hand[second + 1 :]
        for operator, result in results(a, b).items():
            found[a, operator, b, result] = as_hand(result, *rest)
    return found


@lru_cache(256)
def reachable(hand: Hand) -> set[int]:
    """The numbers that can be made by using up a hand."""
    if len(hand) <= 2:
        return set(results(*hand).values() if len(hand) == 2 else hand)
    if len(hand) > 3:
        return set().union(*map(reachable, steps(hand).values()))
    # Training spends most of its teacher's time here, so the last two steps make no hands.
    x, y, z = hand
    pairs = [(first, c) for a, b, c in ((x, y, z), (x, z, y), (y, z, x)) for first in results(a, b).values()]
    return {second for first, c in pairs for second in results(first, c).values()}


@lru_cache(REMEMBERED)
def winning(hand: Hand, target: int) -> list[Step]:
    """The steps after which the target can still be made."""
    return [step for step, left in steps(hand).items() if target in reachable(left)]
