"""Countdown: make a target from four numbers, using each once.

A number is its digits, units first, since carries run that way. After its result a move copies the numbers that it did
not use and the target, and says how the result compares with the target. So from 86, 31, 28 and 13, with a target of 96,
the step 86 + 28 = 114 is `6 8 + 8 2 = 4 1 1 , 1 3 , 3 1 ? 6 9 > <EOS>`. Without that comparison, a small model is very
slow to learn whether it has reached the target.
"""

import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from random import Random
from typing import Any

from fastslow import sources
from fastslow.dualseq.semantics import END, EOS, MODEL, RMV_S, USER
from fastslow.dualseq.tasks.checkers import makes
from fastslow.dualseq.tasks.hands import LARGEST_GIVEN, Hand, Step, as_hand, reachable, results, steps, winning
from fastslow.dualseq.tasks.task import Labels, Puzzle, Sentence, Task, whole_numbers

DIGITS = tuple("0123456789")
TEST_TARGETS = (14, 39, 41, 57, 62, 81, 87, 89, 96)  # those of the public test set
VALIDATION_TARGETS = (17, 28, 35, 46, 53, 68, 72, 84, 93)
TRAINING_TARGETS = frozenset(range(1, LARGEST_GIVEN + 1)) - {*TEST_TARGETS, *VALIDATION_TARGETS}
MANY_TARGETS = 16  # a hand that reaches fewer is trained on less often, as it would be if the target were drawn first
SLIPS = 0.08  # the share of scripted moves that are false


def digits(*numbers: int) -> str:
    """Numbers with their units first, and commas between them."""
    return ",".join(str(number)[::-1] for number in numbers)


def sentence_of(step: Step, hand: Hand, target: int) -> Sentence:
    """The tokens of a move."""
    a, operator, b, result = step
    rest = list(hand)
    rest.remove(a)
    rest.remove(b)
    comparison = "<" if result < target else ">" if result > target else "="
    return (*f"{digits(a)}{operator}{digits(b)}={digits(result, *rest)}?{digits(target)}{comparison}", EOS)


def _random_hand(rng: Random) -> Hand:
    return as_hand(*rng.choices(range(1, LARGEST_GIVEN + 1), k=4))


@cache
def _generated(targets: Sequence[int], count: int) -> list[Puzzle]:
    """Random numbers and targets, kept if they can be solved."""
    rng = Random(str(targets))
    puzzles: dict[Puzzle, None] = {}
    while len(puzzles) < count:
        hand, target = _random_hand(rng), rng.choice(targets)
        if target in reachable(hand):
            puzzles[*hand, target] = None
    return list(puzzles)


class Trail:
    """The hands on the way to where a thought stands, and the steps that it has tried from each."""

    def __init__(self, puzzle: Puzzle) -> None:
        self.target = puzzle[-1]
        self.hands: list[Hand] = [puzzle[:-1]]  # a false move leaves an empty hand
        self.tried: list[set[Step]] = [set()]

    @property
    def hand(self) -> Hand:
        """The numbers that are left."""
        return self.hands[-1]

    def untried(self) -> list[Step]:
        """The legal steps that have not been made from this hand."""
        return [step for step in steps(self.hand) if step not in self.tried[-1]]

    def promising(self) -> list[Step]:
        """The untried steps that win."""
        return [step for step in winning(self.hand, self.target) if step not in self.tried[-1]]

    def sentence(self, step: Step) -> Sentence:
        """The tokens of a move from this hand."""
        return sentence_of(step, self.hand, self.target)

    def step_of(self, tokens: Sentence) -> Step | None:
        """The legal step that some tokens choose, whatever result they go on to give it."""
        if not (chosen := re.match(r"(\d+)([-+*/])(\d+)=", "".join(tokens))):
            return None
        choice = int(chosen[1][::-1]), chosen[2], int(chosen[3][::-1])
        return next((step for step in steps(self.hand) if step[:3] == choice), None)

    def follow(self, sentence: Sentence) -> None:
        """Move along with a move or a removal."""
        if sentence == (RMV_S,) and len(self.hands) > 1:
            del self.hands[-1], self.tried[-1]
            if len(self.hands) == 1 and not self.untried():
                self.tried[0].clear()  # a winning step was given up, so the search must go round again
        elif sentence[-1] == EOS:
            step = self.step_of(sentence)
            if step and sentence == self.sentence(step):
                self.tried[-1].add(step)
                self.hands.append(steps(self.hand)[step])
            else:
                self.hands.append(())
            self.tried.append(set())


def sentences(tokens: Sequence[str]) -> Iterator[Sentence]:
    """A response cut after each move and removal. The last piece is unfinished, and may be empty."""
    start = 0
    for end, token in enumerate(tokens, 1):
        if token in (EOS, RMV_S):
            yield tuple(tokens[start:end])
            start = end
    yield tuple(tokens[start:])


def tempting(trail: Trail, rng: Random) -> Step:
    """An untried step that looks good, because a model's own failures are near misses."""

    def distance(step: Step) -> int:
        left = steps(trail.hand)[step]
        return left[0] if len(left) == 3 else min(abs(result - trail.target) for result in reachable(left))

    return min(rng.choices(trail.untried(), k=2 if len(trail.hand) == 4 else 3), key=distance)


def _slip(trail: Trail, rng: Random) -> Sentence:
    """A false move of a kind that models make. Most begin with a choice that is not legal."""
    a, operator, b, result = step = tempting(trail, rng)
    if len(trail.hand) == 2 and rng.random() < 0.3:  # a wished-for target
        return trail.sentence((a, operator, b, trail.target))
    if b and "/" not in results(a, b) and rng.random() < 0.5:  # a division with a remainder
        return trail.sentence((a, "/", b, round(a / b)))
    if operator in "-/" and rng.random() < 0.4:  # the smaller number first
        return trail.sentence((b, operator, a, result))
    tokens = list(trail.sentence(step))  # a wrong digit
    tokens[rng.choice([place for place, token in enumerate(tokens) if token in DIGITS])] = rng.choice(DIGITS)
    return tuple(tokens)


@dataclass(frozen=True)
class Countdown(Task):
    """A puzzle is four numbers and then the target. No target of the test or validation split is trained on."""

    data: str = "public"  # the test puzzles; "generated" ones have the same targets, and need no download
    trained_moves: int = 25  # the most in a scripted attempt
    caution: float = 0.3  # how often the teacher gives up a hand that cannot win; otherwise it says nothing

    name = "countdown"
    vocabulary = (*DIGITS, *"+-*/=,?<>", USER, MODEL, EOS, END, RMV_S)
    budget, longest_move = 100, 30

    def __post_init__(self) -> None:
        if self.data not in ("public", "generated"):
            raise ValueError(f'data must be "public" or "generated", not {self.data!r}.')
        if self.trained_moves < 3 or not 0 < self.caution <= 1:
            raise ValueError("trained_moves must be at least 3, and caution above 0 and at most 1.")

    def settings(self) -> dict[str, Any]:
        return {"data": self.data, "trained_moves": self.trained_moves, "caution": self.caution}

    def splits(self) -> dict[str, list[Puzzle]]:
        """The training split is empty, because `draw` makes each of its puzzles afresh."""
        if self.data == "generated":
            test = _generated(TEST_TARGETS, 1000)
        else:
            test = [self.read(json.loads(line)["input"]) for line in sources.COUNTDOWN.fetch().read_text().splitlines()]
        return {"test": test, "validation": _generated(VALIDATION_TARGETS, 500), "train": []}

    def draw(self, puzzles: list[Puzzle], rng: Random) -> Puzzle:
        while True:
            hand = _random_hand(rng)
            targets = sorted(reachable(hand) & TRAINING_TARGETS)
            if rng.random() * MANY_TARGETS < len(targets):
                return (*hand, rng.choice(targets))

    def read(self, puzzle: str | Iterable[int]) -> Puzzle:
        numbers = whole_numbers(puzzle)
        if len(numbers) != 5 or not all(1 <= number <= LARGEST_GIVEN for number in numbers):
            raise ValueError(
                f"A puzzle is four whole numbers and then a target, all from 1 to {LARGEST_GIVEN}; this one is "
                f"{puzzle!r}."
            )
        return (*as_hand(*numbers[:4]), numbers[4])

    def prompt(self, puzzle: Puzzle) -> list[str]:
        return [USER, *digits(*puzzle[:-1]), "?", *digits(puzzle[-1]), MODEL]

    def solution(self, puzzle: Puzzle, rng: Random) -> list[str]:
        thought, hand = self.prompt(puzzle), puzzle[:-1]
        while len(hand) > 1:
            step = rng.choice(winning(hand, puzzle[-1]))
            thought += sentence_of(step, hand, puzzle[-1])
            hand = steps(hand)[step]
        return [*thought, END]

    def scripted(self, puzzle: Puzzle, rng: Random) -> list[str]:
        """A search that is lucky or unlucky, and that leaves some winning hands too early, as a model will."""
        luck = rng.choice([0.6, 0.25, 0.05, 0])
        finds = {4: luck, 3: 0.25 + luck, 2: 0.9}  # by the size of the hand
        leaves = {4: 0, 3: rng.choice([0.3, 0.5, 0.8]), 2: 0.65}
        thought, trail, moves = self.prompt(puzzle), Trail(puzzle), 0
        while trail.hand != (trail.target,):
            size, promising = len(trail.hand), trail.promising()
            if promising and rng.random() < finds[size]:
                sentence = trail.sentence(rng.choice(promising))
            elif not trail.untried() or rng.random() < leaves[size]:
                sentence = (RMV_S,)
            elif rng.random() < SLIPS * (2 if size == 2 else 1):  # a false last move does the most harm
                sentence = _slip(trail, rng)
            else:
                sentence = trail.sentence(tempting(trail, rng))
            moves += sentence[-1] == EOS
            if moves > self.trained_moves:
                return thought
            thought += sentence
            trail.follow(sentence)
        return [*thought, END]

    def teach(self, puzzle: Puzzle, thought: list[str], rng: Random, removals: bool = True) -> Labels:
        """Only a winning choice is taught, but the arithmetic of every choice is."""
        start, trail = len(self.prompt(puzzle)), Trail(puzzle)
        labels: Labels = [None] * (start - 1)
        for sentence in sentences(thought[start:]):
            is_whole = sentence[-1:] in ((EOS,), (RMV_S,))
            plans = self._plans(trail, rng, removals)
            if step := trail.step_of(sentence):
                true = trail.sentence(step)
            for place in range(len(sentence) + (not is_whole)):
                if place:
                    if step and place == true.index("=") + 1 and sentence[:place] == true[:place]:
                        plans = [true]
                    plans = [plan for plan in plans if len(plan) > place and plan[place - 1] == sentence[place - 1]]
                labels.append(plans[0][place] if plans else None)
            if is_whole:
                trail.follow(sentence)
        return labels

    def _plans(self, trail: Trail, rng: Random, removals: bool) -> list[Sentence]:
        """What the teacher would write next, in random order."""
        if promising := trail.promising():
            return [trail.sentence(step) for step in rng.sample(promising, len(promising))]
        if trail.hand == (trail.target,) or (len(trail.hand) < 2 and not removals):
            return [(END,)]
        gives_up = not trail.untried() or rng.random() < self.caution
        return [(RMV_S,)] if removals and gives_up and len(trail.hands) > 1 else []

    def written(self, line: str) -> str:
        """The step alone, with its numbers as people write them."""
        step = re.split(" [,?] ", line)[0]
        return re.sub(r"\d(?: \d)*", lambda number: number[0].replace(" ", "")[::-1], step)

    def says_solved(self, puzzle: Puzzle, output: str) -> bool:
        """Whether an output claims success. It is not checked."""
        return output.endswith(f" = {puzzle[-1]}")

    def is_solved(self, puzzle: Puzzle, output: str) -> bool:
        return makes(puzzle[-1], puzzle[:-1], output)

    def token_features(self) -> list[list[float]]:
        """The digits start in order round a circle, on which a sum is a turn."""
        waves = [(wave, period) for period in (2, 5, 10, 40) for wave in (math.sin, math.cos)]
        return [[wave(math.tau * digit / period) for wave, period in waves] for digit in range(10)]
