"""How a Countdown move is written, and where a search stands after some moves.

A number is its digits, units first, since carries run that way. A move is its operator, its two numbers and its result,
then the new hand, the target, and how the result compares with the target. So from 86, 31, 28 and 13, with a target of
96, the step 86 + 28 = 114 is `+ 6 8 , 8 2 = 4 1 1 : 4 1 1 , 1 3 , 3 1 ? 6 9 > <EOS>`. Without that comparison, a small
model is very slow to learn whether it has reached the target.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations

from fastslow.dualseq.semantics import EOS, RMV_S
from fastslow.dualseq.tasks.hands import REMEMBERED, Hand, as_hand, results, winning
from fastslow.dualseq.tasks.task import Puzzle, Sentence

Choice = tuple[int, str, int]  # a step without its result

ORDER = "-/+*"  # steps that leave small numbers win most often


def digits(*numbers: int) -> str:
    """Numbers with their units first, and commas between them."""
    return ",".join(str(number)[::-1] for number in numbers)


def result_of(choice: Choice) -> int | None:
    """A choice's result, if the rules allow it."""
    a, operator, b = choice
    return results(a, b).get(operator)


@lru_cache(REMEMBERED)
def choices(hand: Hand) -> list[Choice]:
    """Each operator with each pair, the largest first, in the order of the search. Not all of them are legal."""
    return list(dict.fromkeys((a, operator, b) for operator in ORDER for a, b in combinations(hand, 2)))


def opening(choice: Choice) -> Sentence:
    """A move's tokens, up to its result."""
    a, operator, b = choice
    return (operator, *digits(a, b), "=")


def choice_of(tokens: Sentence) -> Choice | None:
    """What some tokens choose, once they have got that far."""
    chosen = re.match(r"([-+*/])(\d+),(\d+)=", "".join(tokens))
    return (int(chosen[2][::-1]), chosen[1], int(chosen[3][::-1])) if chosen else None


def sentences(tokens: Sequence[str]) -> Iterator[Sentence]:
    """A response cut after each move and removal. The last piece is unfinished, and may be empty."""
    start = 0
    for end, token in enumerate(tokens, 1):
        if token in (EOS, RMV_S):
            yield tuple(tokens[start:end])
            start = end
    yield tuple(tokens[start:])


class Trail:
    """The hands on the way to where a thought stands, and the choices that are left at each."""

    def __init__(self, puzzle: Puzzle) -> None:
        self.target = puzzle[-1]
        self.hands: list[Hand] = [puzzle[:-1]]  # a false move leaves an empty hand
        self.left: list[list[Choice]] = [choices(puzzle[:-1])]

    @property
    def hand(self) -> Hand:
        """The numbers that are left."""
        return self.hands[-1]

    @property
    def untried(self) -> list[Choice]:
        """The choices that are left from this hand, in order."""
        return self.left[-1]

    def legal(self) -> list[Choice]:
        """The untried choices that the rules allow."""
        return [choice for choice in self.untried if result_of(choice) is not None]

    def promising(self) -> list[Choice]:
        """The untried choices that win."""
        return [step[:3] for step in winning(self.hand, self.target) if step[:3] in self.untried]

    def after(self, choice: Choice, result: int) -> Hand:
        """The hand that a choice leaves."""
        rest = list(self.hand)
        rest.remove(choice[0])
        rest.remove(choice[2])
        return as_hand(result, *rest)

    def sentence(self, choice: Choice, result: int) -> Sentence:
        """The tokens of a move that gives a choice this result."""
        hand = f":{digits(*self.after(choice, result))}" if len(self.hand) > 2 else ""
        comparison = "<" if result < self.target else ">" if result > self.target else "="
        return (*opening(choice), *f"{digits(result)}{hand}?{digits(self.target)}{comparison}", EOS)

    def true_sentence(self, choice: Choice) -> Sentence:
        """The move that a choice makes. One that is not legal is removed before it has a result."""
        result = result_of(choice) if choice in choices(self.hand) else None
        return (*opening(choice), RMV_S) if result is None else self.sentence(choice, result)

    def follow(self, sentence: Sentence) -> None:
        """Move along with a move or a removal."""
        choice = choice_of(sentence)
        if choice in self.untried:
            # The search does not go back for a choice that it has passed, except among the last moves.
            at = self.untried.index(choice)
            self.left[-1] = (self.untried[:at] if len(self.hand) == 2 else []) + self.untried[at + 1 :]
        if sentence == (RMV_S,) and len(self.hands) > 1:
            del self.hands[-1], self.left[-1]
        elif sentence[-1] == EOS:
            is_true = choice and sentence == self.true_sentence(choice)
            self.hands.append(self.after(choice, result_of(choice) or 0) if choice and is_true else ())
            self.left.append(choices(self.hand))
        if len(self.hands) == 1 and not self.legal():
            self.left[0] = choices(self.hand)  # a winning step was given up, so the search must go round again
