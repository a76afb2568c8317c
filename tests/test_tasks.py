"""The dual-sequence model's tasks: their splits, teachers and checkers."""

from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastslow.dualseq.solver import Attempt
from fastslow.dualseq.tasks import Equations, Game24, Honest24, Sudoku, checkers, sudoku
from fastslow.dualseq.tasks.search import Path

GAME, SUDOKU, EQUATIONS = TASKS = (Game24(data="generated", largest=26), Sudoku(), Equations())
every_task = pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
searches = pytest.mark.parametrize("task", TASKS[:2], ids=lambda task: task.name)


@every_task
def test_splits_share_no_puzzle_in_any_order(task):
    order_free = {"game24": sorted, "sudoku": sudoku._outline, "equations": list}[task.name]
    every = [tuple(order_free(puzzle)) for part in task.splits().values() for puzzle in part]
    assert len(every) == len(set(every)) and len(task.splits()["test"]) == 2000


def test_a_reordered_sudoku_keeps_its_outline_and_its_one_solution():
    rng = Random(0)
    for puzzle in SUDOKU.splits()["train"][:50]:
        drawn = SUDOKU.draw([puzzle], rng)
        assert drawn != puzzle and sudoku._outline(drawn) == sudoku._outline(puzzle)
        assert len(list(sudoku._solutions(drawn))) == 1


@every_task
def test_the_teacher_leads_any_scripted_attempt_to_a_solution(task):
    rng, outcomes, removals = Random(0), set(), set()
    for puzzle in task.splits()["validation"][:40]:
        assert Attempt(task, puzzle, task.solution(puzzle, rng)).outcome == "solved"
        thought = task.scripted(puzzle, rng)
        outcomes.add(Attempt(task, puzzle, thought).outcome)
        removals |= {token for token in thought if token.startswith("<RMV")}
        # The teacher never retries a move, so it is not asked to go on after a winning one was removed.
        breaks = [time + 1 for time, token in enumerate(thought) if token in ("<MODEL>", "<EOS>")]
        thought = thought[: rng.choice(breaks[:2] if task is GAME else breaks)]
        while thought[-1] != "<END>":
            thought.append(task.teach(puzzle, thought, rng)[-1])
        assert Attempt(task, puzzle, thought).outcome == "solved"
    assert "solved" in outcomes and "wrong" not in outcomes
    assert removals == {token for token in task.vocabulary if token.startswith("<RMV")}


@every_task
@given(st.data())
def test_the_teacher_labels_any_nonsense_and_never_removes_if_told_not_to(task, data):
    puzzle = task.splits()["validation"][0]
    words = [*task.scripted(puzzle, Random(0)), *task.vocabulary[-6:]]
    thought = task.prompt(puzzle) + data.draw(st.lists(st.sampled_from([word for word in words if word != "<END>"])))
    labels = task.teach(puzzle, thought, Random(0))
    assert len(labels) == len(thought) and set(labels) <= {None, *task.vocabulary}
    assert not {"<RMV-S>", "<RMV-R>"} & set(task.teach(puzzle, thought, Random(0), removals=False))


@searches
def test_random_search_is_complete_and_never_repeats_a_move(task):
    for puzzle in task.splits()["validation"][:20]:
        attempt, path = Attempt(task, puzzle, task.depth_first(puzzle, Random(0), 10**5)), Path(task, puzzle)
        path.follow(attempt.tokens[attempt.start :])
        assert attempt.outcome == "solved" and path.repeats == 0


@searches
def test_a_dead_end_is_a_losing_move_that_leaves_the_output_alone(task):
    for puzzle in task.splits()["validation"][:100]:
        *move, removal = task.dead_end(puzzle, Random(0))
        assert tuple(move) not in task.winning(puzzle, puzzle)
        assert Attempt(task, puzzle, [*task.prompt(puzzle), *move, removal]).output == ""


def test_repeats_are_counted_at_their_own_state():
    path = Path(GAME, (4, 5, 6, 10))
    path.follow(
        "5 + 4 9 6 9 10 <EOS> <RMV-S> 6 + 4 10 5 10 10 <EOS> <RMV-S> 5 + 4 9 6 9 10 <EOS> 9 - 6 3 3 10 <EOS>".split()
    )
    assert (path.repeats, path.second_tries, path.state) == (1, 2, (3, 10))


@pytest.mark.parametrize(
    ("output", "right"),
    [
        ("9 - 4 = 5\n13 - 10 = 3\n5 * 3 = 15", False),
        ("10 - 4 = 6\n13 - 9 = 4\n6 * 4 = 24", True),
        ("10 - 4 = 6\n6 * 4 = 24", False),
        ("10 - 4 = 6\n13 - 9 = 4\n6 + 4 = 24", False),
        ("13 + 10 = 23\n9 / 4 = 2\n23 + 2 = 24", False),
        ("", False),
    ],
)
def test_the_game_of_24_checker(output, right):
    assert checkers.makes(24, (4, 9, 10, 13), output) == right


@pytest.mark.parametrize(
    ("output", "right"),
    [
        ("6 x + 0 = 4 x + 12\n2 x = 12\nx = 6", True),
        ("6 x + 0 = 4 x + 12\n2 x = 4\nx = 2", False),
        ("6 x + 0 = 4 x + 12\n2 x = 4\nx = 6", False),
        ("2 x = 12\nx = 6\ncheck 36 + 0 = 36 , 4 * 9 = 36", False),
        ("", False),
    ],
)
def test_the_equation_checker_on_the_papers_example(output, right):
    assert checkers.solves_equation(EQUATIONS.read("6x = 4(x + 3)"), output) == right


def test_the_sudoku_checker():
    solved = SUDOKU.read("123456 456123 231564 564231 312645 645312")
    puzzle = (0, 0, *solved[2:])
    assert checkers.completes_sudoku(puzzle, "r1c2=2\nr1c1=1")
    for output in ("r1c1=2\nr1c2=1", "r1c1=1", "r1c1=1\nr1c2=2\nr1c3=3", "r1c1=1 r1c2=2"):
        assert not checkers.completes_sudoku(puzzle, output)
    rows_and_columns_only = SUDOKU.read("123456 234561 345612 456123 561234 612345")
    assert not checkers.completes_sudoku(rows_and_columns_only, "")


@every_task
@pytest.mark.parametrize("puzzle", ["1 2 3", "1 2 3 125", [1, 2, 3, 4.5], 7])
def test_a_bad_puzzle_is_refused(task, puzzle):
    with pytest.raises(ValueError, match="A puzzle"):
        task.read(puzzle)


def test_a_scripted_attempt_at_an_unsolvable_puzzle_comes_to_an_end():
    task = Honest24(data="generated")
    assert all(task.scripted((1, 1, 1, 1), Random(seed))[-1] == "<END>" for seed in range(20))


def test_a_users_task_cannot_take_a_built_in_name():
    with pytest.raises(ValueError, match="built-in task"):
        type("Mine", (Equations,), {"name": "equations"})
