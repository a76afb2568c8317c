"""Countdown: make a target from four numbers, using each once. The teacher searches in a fixed order, and prunes."""

import json
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from random import Random
from typing import Any

from fastslow import sources
from fastslow.dualseq.semantics import END, EOS, MODEL, RMV_S, USER
from fastslow.dualseq.tasks.checkers import makes
from fastslow.dualseq.tasks.hands import LARGEST_GIVEN, Hand, as_hand, reachable
from fastslow.dualseq.tasks.task import Labels, Puzzle, Sentence, Task, whole_numbers
from fastslow.dualseq.tasks.trails import Choice, Trail, choice_of, digits, opening, result_of, sentences

DIGITS = tuple("0123456789")
TEST_TARGETS = (14, 39, 41, 57, 62, 81, 87, 89, 96)  # those of the public test set
VALIDATION_TARGETS = (17, 28, 35, 46, 53, 68, 72, 84, 93)
TRAINING_TARGETS = frozenset(range(1, LARGEST_GIVEN + 1)) - {*TEST_TARGETS, *VALIDATION_TARGETS}
MANY_TARGETS = 16  # a hand that reaches fewer is trained on less often, as it would be if the target were drawn first
LAST_MOVE = 3  # times as often, a hand of two is given up: it is easier to judge
SLIPS = 0.08  # the share of scripted moves that are false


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


def _scripted_choice(trail: Trail, luck: float, rng: Random) -> Choice:
    """Usually the next choice. A short attempt must also jump ahead, to show the rest of the order and some wins."""
    if (promising := trail.promising()) and rng.random() < {4: luck, 3: 0.2 + luck, 2: 0.9}[len(trail.hand)]:
        return rng.choice(promising)
    pool = trail.untried if rng.random() < 0.5 else trail.legal()
    return rng.choice(pool) if len(trail.hand) == 2 or rng.random() < 0.25 else pool[0]


def _slip(trail: Trail, choice: Choice, rng: Random) -> Sentence:
    """A false move: a wished-for target, a division with a remainder, or a wrong digit."""
    (a, _, b), result = choice, result_of(choice)
    if len(trail.hand) == 2 and rng.random() < 0.5:
        return trail.sentence(choice, trail.target)
    if result is None:
        return trail.sentence(choice, a // max(1, b))
    if rng.random() < 0.5:
        return trail.sentence(choice, abs(result + rng.choice([-20, -10, -2, -1, 1, 2, 10, 20])))
    tokens = list(trail.sentence(choice, result))
    tokens[rng.choice([place for place, token in enumerate(tokens) if token in DIGITS])] = rng.choice(DIGITS)
    return tuple(tokens)


@dataclass(frozen=True)
class Countdown(Task):
    """A puzzle is four numbers and then the target. No target of the test or validation split is trained on."""

    data: str = "public"  # the test puzzles; "generated" ones have the same targets, and need no download
    trained_moves: int = 25  # the most in a scripted attempt
    caution: float = 0.06  # how often the teacher passes by what cannot win; otherwise it says nothing

    name = "countdown"
    vocabulary = (*DIGITS, *"+-*/=,:?<>", USER, MODEL, EOS, END, RMV_S)
    budget, longest_move = 100, 36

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
        thought, trail = self.prompt(puzzle), Trail(puzzle)
        while promising := trail.promising():
            sentence = trail.true_sentence(rng.choice(promising))
            thought += sentence
            trail.follow(sentence)
        return [*thought, END]

    def scripted(self, puzzle: Puzzle, rng: Random) -> list[str]:
        """A search that is lucky or unlucky, and that leaves some winning hands too early, as a model will."""
        luck = rng.choice([0.5, 0.25, 0.1, 0])
        leaves = {4: 0, 3: rng.choice([0.1, 0.3, 0.8]), 2: 0.7}  # by the size of the hand
        limit = self.trained_moves if rng.random() < 0.4 else max(3, self.trained_moves // 3)  # short ones cost less
        thought, trail, moves = self.prompt(puzzle), Trail(puzzle), 0
        while trail.hand != (trail.target,):
            if not trail.legal() or rng.random() < leaves[len(trail.hand)] * (0.2 if trail.promising() else 1):
                sentence: Sentence = (RMV_S,)
            elif (moves := moves + 1) > limit:
                return thought
            else:
                choice = _scripted_choice(trail, luck, rng)
                sentence = _slip(trail, choice, rng) if rng.random() < SLIPS else trail.true_sentence(choice)
            thought += sentence
            trail.follow(sentence)
        return [*thought, END]

    def teach(self, puzzle: Puzzle, thought: list[str], rng: Random, removals: bool = True) -> Labels:
        """What to begin with, then the next pair for whichever operator was written, then that choice's arithmetic."""
        start, trail = len(self.prompt(puzzle)), Trail(puzzle)
        labels: Labels = [None] * (start - 1)
        for sentence in sentences(thought[start:]):
            is_whole = sentence[-1:] in ((EOS,), (RMV_S,))
            plan = next((opening(each) for each in trail.legal() if sentence[:1] == (each[1],)), ())
            choice = choice_of(sentence)
            labels.append(self._first_token(trail, rng))
            for place in range(1, len(sentence) + (not is_whole)):
                if choice and place == len(opening(choice)):
                    plan = trail.true_sentence(choice)
                is_followed = len(plan) > place and plan[:place] == sentence[:place]
                labels.append(plan[place] if is_followed else None)
            if is_whole:
                trail.follow(sentence)
        return labels if removals else [None if label == RMV_S else label for label in labels]

    def _first_token(self, trail: Trail, rng: Random) -> str | None:
        """The next operator, a removal or the end. To pass something by is taught only at times, so doubt tries it."""
        if trail.hand == (trail.target,):
            return END
        legal, promising = trail.legal(), trail.promising()
        if not legal:
            return RMV_S
        if len(trail.hand) < 4 and not promising:
            caution = self.caution * (LAST_MOVE if len(trail.hand) == 2 else 1)
            return RMV_S if rng.random() < caution else None
        if len(trail.hand) == 2:
            return promising[0][1]
        passes_divisions = legal[0][1] != trail.untried[0][1]
        return None if passes_divisions and rng.random() > self.caution else legal[0][1]

    def written(self, line: str) -> str:
        """The step alone, with its operator in the middle and its numbers as people write them."""
        step = re.sub(r"\d(?: \d)*", lambda number: number[0].replace(" ", "")[::-1], re.split(" [:?] ", line)[0])
        return re.sub(r"^([-+*/]) (\d+) , ", r"\2 \1 ", step)

    def says_solved(self, puzzle: Puzzle, output: str) -> bool:
        """Whether an output claims success. It is not checked."""
        return output.endswith(f" = {puzzle[-1]}")

    def is_solved(self, puzzle: Puzzle, output: str) -> bool:
        return makes(puzzle[-1], puzzle[:-1], output)

    def token_features(self) -> list[list[float]]:
        """The digits start in order round a circle, on which a sum is a turn."""
        waves = [(wave, period) for period in (2, 5, 10, 40) for wave in (math.sin, math.cos)]
        return [[wave(math.tau * digit / period) for wave, period in waves] for digit in range(10)]
