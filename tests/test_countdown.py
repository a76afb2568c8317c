"""Countdown: its rules, its held-out targets and its teacher."""

from itertools import permutations, product
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastslow import dualseq
from fastslow.dualseq.solver import Attempt
from fastslow.dualseq.tasks import Countdown, countdown, hands

TASK = Countdown(data="generated", caution=1)
PUZZLE = TASK.read("86 28 13 31 96")


def tokens(text):
    return [*TASK.prompt(PUZZLE), *text.split()]


def by_brute_force(numbers):
    if len(numbers) == 1:
        return set(numbers)
    found = set()
    for (a, b, *rest), operator in product(permutations(numbers), "+-*/"):
        if operator != "/" or (b and a % b == 0):
            result = {"+": a + b, "-": a - b, "*": a * b, "/": a // (b or 1)}[operator]
            found |= by_brute_force([result, *rest]) if result >= 0 else set()
    return found


@settings(max_examples=15)
@given(st.lists(st.integers(1, 100), min_size=4, max_size=4))
def test_every_target_that_can_be_made_is_found(numbers):
    targets = set(range(1, 101))
    assert hands.reachable(hands.as_hand(*numbers)) & targets == by_brute_force(numbers) & targets


def test_no_held_out_target_is_trained_on():
    rng = Random(0)
    targets = {name: {puzzle[-1] for puzzle in TASK.splits()[name]} for name in ("test", "validation")}
    trained = {TASK.draw([], rng)[-1] for _ in range(1500)}
    assert targets["test"] == {14, 39, 41, 57, 62, 81, 87, 89, 96} and len(targets["validation"]) == 9
    assert trained == countdown.TRAINING_TARGETS and len(trained | targets["test"] | targets["validation"]) == 100
    assert len(trained) == 82


FIRST = "+ 6 8 , 8 2 = 4 1 1 : 4 1 1 , 1 3 , 3 1 ? 6 9 > <EOS>"
SECOND = "- 1 3 , 3 1 = 8 1 : 4 1 1 , 8 1 ? 6 9 < <EOS>"
LAST = "- 4 1 1 , 8 1 = 6 9 ? 6 9 = <EOS>"


def test_a_step_is_shown_as_people_write_it():
    attempt = Attempt(TASK, PUZZLE, tokens(f"/ 6 8 , 1 3 = <RMV-S> {FIRST} {SECOND} {LAST} <END>"))
    assert attempt.thought.startswith("86 / 31 =\n<RMV-S>\n86 + 28 = 114\n")
    assert attempt.output == "86 + 28 = 114\n31 - 13 = 18\n114 - 18 = 96"
    assert (attempt.outcome, attempt.moves) == ("solved", 4)


@pytest.mark.parametrize(
    "output", ["86 + 28 = 114\n114 - 18 = 96", "86 + 28 = 114\n31 - 13 = 17\n114 - 17 = 96", "86 + 13 = 96", ""]
)
def test_a_false_or_short_solution_is_not_solved(output):
    assert not TASK.is_solved(PUZZLE, output)


@pytest.mark.parametrize(
    ("begun", "taught"),
    [
        ("", "-"),  # the order begins with 86 - 31
        ("- 6 8 ,", "1"),
        ("- 6 8 , 1 3 = 5 5 : 5 5 , 8 2 , 3 1 ? 6 9 < <EOS> <RMV-S> - 6 8 ,", "8"),  # and goes on to 86 - 28
        ("- 6 8 , 1 3 = 6 5 : 6 5 , 8 2 , 3 1 ? 6 9 < <EOS> <RMV-S> - 6 8 ,", "8"),  # after a false move too
        ("* 6 8 , 8 2 =", "8"),  # the arithmetic of any choice
        ("/ 6 8 , 1 3 =", "<RMV-S>"),
        ("+ 6 8 , 9 =", "<RMV-S>"),
        ("* 6 8 , 8 2 = 8 0 4 2 : 8 0 4 2 , 1 3 , 3 1 ? 6 9", ">"),
        ("* 6 8 , 8 2 = 8 0 4 2 : 8 0 4 2 , 1 3 , 3 1 ? 6 9 > <EOS>", "<RMV-S>"),
        ("+ 6 8 , 8 2 = 4 1 2 : 4 1 2 , 1 3 , 3 1 ? 6 9 > <EOS>", "<RMV-S>"),
        (f"{FIRST} {SECOND}", "-"),
        (f"{FIRST} {SECOND} + 4 1 1 , 8 1 =", "2"),
        (f"{FIRST} {SECOND} + 4 1 1 , 8 1 = 6 9 ? 6 9 = <EOS>", "<RMV-S>"),
        (f"{FIRST} {SECOND} - 4 1 1 , 8 1 = 6 9 ? 6 9", "="),
        (f"{FIRST} {SECOND} {LAST}", "<END>"),
    ],
)
def test_what_the_teacher_says_next(begun, taught):
    assert TASK.teach(PUZZLE, tokens(begun), Random(0))[-1] == taught


def test_the_teacher_solves_a_puzzle_and_no_scripted_attempt_ends_wrongly():
    rng, outcomes = Random(0), set()
    for puzzle in TASK.splits()["validation"][:60]:
        thought = TASK.prompt(puzzle)
        while thought[-1] != "<END>":
            thought.append(TASK.teach(puzzle, thought, rng)[-1])
        assert {Attempt(TASK, puzzle, each).outcome for each in (thought, TASK.solution(puzzle, rng))} == {"solved"}
        scripted = Attempt(TASK, puzzle, TASK.scripted(puzzle, rng))
        assert scripted.moves <= TASK.trained_moves
        outcomes.add(scripted.outcome)
    assert outcomes == {"solved", "unfinished"}


@given(st.lists(st.sampled_from([*"12368+-/=,:?<", "<EOS>", "<RMV-S>"])))
def test_the_teacher_labels_any_nonsense_and_never_removes_if_told_not_to(nonsense):
    thought = TASK.prompt(PUZZLE) + nonsense
    assert len(TASK.teach(PUZZLE, thought, Random(0))) == len(thought)
    assert "<RMV-S>" not in TASK.teach(PUZZLE, thought, Random(0), removals=False)


@pytest.mark.parametrize("puzzle", ["86 28 13 96", "86 28 13 31 101", "86 28 13 0 96", [86, 28, 13, 31.5, 96], 7])
def test_a_bad_puzzle_is_refused(puzzle):
    with pytest.raises(ValueError, match="A puzzle"):
        TASK.read(puzzle)


def test_the_published_model_solves_puzzles_whose_targets_it_never_saw():
    solver = dualseq.load("countdown")
    (attempt,) = solver.solve(["66 65 61 16 46"], budget=200, temperature=0)
    assert attempt.output == "66 - 65 = 1\n61 - 16 = 45\n45 + 1 = 46" and attempt.outcome == "solved"
    assert sum(weights.numel() for weights in solver.model.parameters()) < 6e6
