"""The dialogue task: its teacher against its checker, its controls, and its held-out edits."""

from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastslow import store
from fastslow.dualseq.semantics import ACTIONS
from fastslow.dualseq.solver import Attempt
from fastslow.dualseq.tasks import Dialogues, dialogues, requests
from fastslow.dualseq.traces import UNTAUGHT, traces

MISSING = {
    "clipboard": {"<COPY>", "<PASTE>"},
    "ask": {"<ASK>", "<BACK>"},
    **{name: {f"<{name.upper()}>"} for name in ("search", "substitute", "alter", "comment", "highlight")},
}


@pytest.mark.parametrize(
    ("dialogue", "reply"),
    [
        ("a b c d; change b c to x", "a x d"),
        ("a b c d; change b to", "a c d"),
        ("A b a d;every a to x;change d to d e", "x b x d e"),
        ("a b c d; change c to x y; second b", "y"),
        ("a b c d; gap a d; every a to b; again", "2"),
        ("a b; remember k v; remember k w; recall k", "k w"),
        ("a b; remember k v", ""),
    ],
)
@pytest.mark.parametrize("without", ["", *MISSING])
def test_known_dialogues(dialogue, reply, without):
    task = Dialogues(without)
    puzzle = task.read(dialogue)
    attempt = Attempt(task, puzzle, task.solution(puzzle, Random(0)))
    assert dialogues.last_response(attempt.output) == reply.split() and attempt.outcome == "solved"
    assert not task.is_solved(puzzle, f"{attempt.output} a")


@pytest.mark.parametrize("without", ["", *dialogues.OPTIONAL])
@settings(max_examples=40)
@given(st.integers())
def test_the_teacher_passes_the_checker_and_a_control_lacks_its_action(without, seed):
    task, rng = Dialogues(without), Random(seed)
    puzzle = task.read(task.draw([], rng))
    attempt = Attempt(task, puzzle, task.scripted(puzzle, rng))
    assert attempt.outcome == "solved" and attempt.length <= task.budget * task.longest_move
    assert attempt.tokens[: -attempt.length] == task.prompt(puzzle)
    assert set(attempt.tokens) <= set(task.vocabulary) - MISSING.get(without, set())


def test_only_what_the_model_itself_writes_is_taught():
    task = Dialogues()
    puzzle = task.read("a b c; change b to x; after x")
    thought = task.solution(puzzle, Random(0))
    labels = traces([thought], task.ids, [task.teach(puzzle, thought, Random(0))]).labels[0].tolist()
    assert " ".join(task.vocabulary[label] for label in labels if label != UNTAUGHT) == (
        "<COPY> <END> <PASTE> b <SEARCH> <DELETE> x <COPY> <END> <ALTER> <PASTE> <ALTER> <HIGHLIGHT> c <END>"
    )


def test_the_full_teacher_uses_every_action_that_a_control_lacks():
    task, rng = Dialogues(), Random(0)
    used = {token for _ in range(50) for token in task.scripted(task.draw([], rng), rng) if token in ACTIONS}
    assert used == set().union(*MISSING.values(), {"<DELETE>", "<LEARN>"})


def test_no_edit_is_in_two_splits_and_the_edits_are_those_of_the_published_models():
    splits = [requests.revisions(split) for split in ("train", "validation", "test")]
    assert len(set().union(*splits)) == sum(map(len, splits))
    assert store.digest(splits) == "129e56d09ab2bd68"


@pytest.mark.parametrize(
    ("dialogue", "cause"),
    [
        ("", "A dialogue is"),
        ("a b c", "A dialogue is"),
        ("a cat; after a", "A dialogue is"),
        ("a b; remember a after", "A dialogue is"),
        ("a b" + "; after a" * 5, "A dialogue is"),
        ("a " * 17 + "; again", "A dialogue is"),
        ("a b a; after a", "just once"),
        ("a b; after b", "no reply"),
        ("a b; again", "no reply"),
        ("a b;", "no reply"),
        ("a b c; change a c to x", "no reply"),
        ("a b; change to a to b", "no reply"),
        ("a b; change a to b to c", "no reply"),
        ("a b; change a to to", "no reply"),
        ("a b; remember a to", "no reply"),
        ("a b; every a to to", "no reply"),
    ],
)
def test_a_dialogue_with_no_right_reply_is_refused(dialogue, cause):
    with pytest.raises(ValueError, match=cause):
        Dialogues().read(dialogue)
