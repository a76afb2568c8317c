"""The actions beyond removal, the calculator, learning, and traces from histories and attempts."""

import subprocess
from fractions import Fraction
from random import Random

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from fastslow import dualseq
from fastslow.dualseq import harvest, history, learning
from fastslow.dualseq.actions import CANNOT_SOLVE, calculate
from fastslow.dualseq.decoding import Decoder, generate
from fastslow.dualseq.model import ARCHITECTURES, Config, DualModel
from fastslow.dualseq.semantics import ACTIONS, replay
from fastslow.dualseq.solver import Attempt
from fastslow.dualseq.tasks import Edits, Pauses, Products
from fastslow.dualseq.tasks.worded import Worded
from fastslow.dualseq.traces import UNTAUGHT, logits, losses, responses, traces

WORDS = ["a", "b", "c", "<EOS>", "<MODEL>", "<END>", *ACTIONS, CANNOT_SOLVE]
IDS = {word: number for number, word in enumerate(WORDS)}
thoughts = st.lists(st.sampled_from(WORDS[:4] * 4 + WORDS[4:]), min_size=1, max_size=30)


def tiny(architecture, size=None):
    torch.manual_seed(0)
    return DualModel(Config(size or len(WORDS), architecture, width=16, heads=2, layers=2)).double()


def last(model, thought):
    return logits(model, traces([thought], IDS))[0, len(thought) - 1]


@pytest.mark.parametrize(
    ("thought", "output"),
    [
        ("q <MODEL> b <LEFT> <LEFT> a <END>", "q <MODEL> a b <END>"),
        ("a c <LEFT> b <END> <MODEL> d <RMV-R>", "a b c <END> <MODEL>"),
        ("a <RIGHT> b <LEFT> <RIGHT> <RIGHT> c", "a b c"),
        ("a b <EOS> c <LEFT> <RMV-S>", "c"),
        ("a b <LEFT> <RMV-R> c", "c"),
        ("a <ALTER> b <EOS> c <ALTER> d", "a d"),
        ("a <ALTER> b <END> c", "a <END> c"),
        ("a <COMMENT> b c <EOS> d", "a d"),
        ("a <HIGHLIGHT> b <HIGHLIGHT>", "a b"),
        ("a <ASK> b <ASK> c <BACK> <RMV-R> d <BACK> <BACK> e", "a e"),
        ("a c <LEFT> <ASK> <RIGHT> x <BACK> b", "a b c"),
        ("a <ASK> b <END>", "a <END>"),
        ("<MODEL> a <DECLINE> <END>", "<MODEL> I cannot solve this <END>"),
        ("a <PAUSE> <LEARN> b", "a b"),
        ("a b a c a <SEARCH> x", "a b a x c"),
        ("a <MODEL> b a <SEARCH> c", "a <MODEL> b c"),
        ("<MODEL> <SEARCH> <SUBSTITUTE> <PASTE> a", "<MODEL> a"),
        ("a <MODEL> b a c a <LEFT> a x <SUBSTITUTE> y", "a <MODEL> b y x c x"),
        ("a b <LEFT> b x <SUBSTITUTE>", "a x"),
    ],
)
def test_what_each_action_leaves(thought, output):
    assert " ".join(dualseq.compress(thought.split())) == output


@given(st.lists(st.sampled_from(["a", "b", "c", "<LEFT>", "<RIGHT>", "<DELETE>"]), max_size=40))
def test_the_cursor_is_that_of_a_text_editor(keys):
    text, cursor = [], 0
    for key in keys:
        if key == "<DELETE>":
            del text[max(0, cursor - 1) : cursor]
        elif key not in ACTIONS:
            text.insert(cursor, key)
        cursor = max(0, min(len(text), cursor + (-1 if key in ("<LEFT>", "<DELETE>") else 1)))
    assert dualseq.compress(keys) == text


letters = st.sampled_from("abc")


@given(st.lists(letters, max_size=12), st.integers(0, 12), letters, letters)
def test_substitution_is_that_of_a_string_wherever_the_cursor_is(text, back, old, new):
    thought = [*text, *["<LEFT>"] * back, old, new, "<SUBSTITUTE>"]
    assert "".join(dualseq.compress(thought)) == "".join(text).replace(old, new)


def test_the_clipboard_holds_the_whole_response_without_its_marks_and_outlasts_the_turn():
    thought = "q <MODEL> a <HIGHLIGHT> b c <LEFT> <COPY> <END> <MODEL> <PASTE>"
    assert replay(thought.split()).reply == ["a", "b", "c"]


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@settings(max_examples=20)
@given(thoughts)
def test_with_every_action_one_pass_equals_cached_decoding(architecture, thought):
    model = tiny(architecture)
    decoder = Decoder(model, WORDS, 1)
    stepped = torch.cat([decoder.step([token]) for token in thought])
    assert torch.allclose(logits(model, traces([thought], IDS))[0, : len(thought)], stepped, atol=1e-6)


@settings(max_examples=30)
@given(thoughts)
def test_no_state_in_s_is_stale_after_any_edit(thought):
    """S alone must predict as a plain causal model does on the text before the cursor."""
    sequences, model = replay([*thought, "a"]), tiny("s_only")
    read = [sequences.shown[time] for time in sequences.stack] + ["a"] * (sequences.stack[-1:] != [len(thought)])
    assert torch.allclose(last(model, [*thought, "a"]), last(tiny("t_only"), read), atol=1e-6)


@pytest.mark.parametrize(
    "done", ["<LEFT>", "<LEFT> <LEFT> <RIGHT>", "<DELETE>", "<HIGHLIGHT>", "<ALTER> b", "<COMMENT> b", "<DECLINE>"]
)
def test_the_model_sees_an_actions_effect_in_s_itself(done):
    without = [token for token in done.split() if token not in ACTIONS]
    one, other = (last(tiny("s_only"), ["<MODEL>", "a", "b", *middle, "c"]) for middle in (done.split(), without))
    assert not torch.allclose(one, other)


@pytest.mark.parametrize("done", ["<PAUSE>", "<ASK> b <BACK>", "<ALTER> b <ALTER>", "<COMMENT> b <EOS>"])
def test_what_s_does_not_keep_is_seen_through_t(done):
    for architecture, seen in (("s_only", False), ("output_priority", True)):
        one, other = (last(tiny(architecture), ["<MODEL>", "a", *middle, "c"]) for middle in (done.split(), []))
        assert torch.allclose(one, other) != seen


def test_a_readers_action_reaches_comp_and_the_masks():
    try:
        dualseq.action("<WIPE>")(lambda sequences: sequences.cut(1) and None)
        assert dualseq.compress("a b c <WIPE> d".split()) == ["a", "d"]
        assert traces(["a b c <WIPE>".split()], IDS | {"<WIPE>": 99}).leaves[0, 1:].tolist() == [3, 3, 4]
    finally:
        del ACTIONS["<WIPE>"]
    with pytest.raises(ValueError, match="not a marker"):
        dualseq.action("<END>")


@given(*[st.integers(-999, 999)] * 3, st.integers(1, 99))
def test_the_calculator_is_exact(a, b, c, d):
    assert calculate(f"({a} - {b}) × {c} / {d} + 0.1") == Fraction((a - b) * c, d) + Fraction(1, 10)


@pytest.mark.parametrize(
    "text",
    [
        "9**9**9",
        "1**99999",
        "10**99*10**99",
        "1+" * 100 + "1",
        "1/0",
        "0**-1",
        "2**0.5",
        "7//2",
        "(1)(2)",
        "...",
        "()",
        "",
    ]
    + ["1e999", "x", "__import__('os')", "(1).real", "'a'*3", "1 2", "\0"],
)
def test_the_calculator_refuses_all_else(text):
    with pytest.raises(ValueError):
        calculate(text)


@pytest.mark.parametrize(("asked", "reply"), [("33333*33333=", "1111088889"), ("3**=", "?")])
def test_a_tools_reply_is_written_whatever_the_model_predicts_and_takes_no_loss(asked, reply):
    task, prompt = Products(), ["<MODEL>", *asked, "<PYTHON>"]
    decoder = Decoder(tiny("output_priority", len(task.vocabulary)), task.vocabulary, 1)
    (thought,) = generate(decoder, [prompt], [(0,)], 4, len(reply))
    assert thought == [*prompt, *reply]
    labels = traces([[*thought, "<EOS>"]], task.ids).labels[0, len(prompt) - 2 : len(thought)].tolist()
    assert labels == [task.ids["<PYTHON>"], *[UNTAUGHT] * len(reply), task.ids["<EOS>"]]


@pytest.mark.parametrize("task", [Products(), Products(False), Edits(), Edits(False), Pauses(), Worded()], ids=repr)
def test_scripted_thoughts_pass_their_checker_within_the_budget(task):
    splits, rng = task.splits(), Random(0)
    assert not set(splits["train"]) & {*splits["test"], *splits["validation"]}
    for puzzle, other in zip(splits["validation"][::3], splits["train"], strict=False):
        attempt = Attempt(task, puzzle, task.scripted(puzzle, rng))
        assert attempt.outcome == "solved" and attempt.length <= task.budget * task.longest_move
        assert isinstance(task, Pauses) or not task.is_solved(other, attempt.output)


def test_learning_is_off_by_default_and_changes_only_a_copy():
    solver = dualseq.load("game24")
    dialogue = solver.task.solution((4, 5, 6, 10), Random(1))
    batch, weights = responses([dialogue], solver.task.ids), solver.model.head.weight.clone()
    assert learning.after(solver, [*dialogue, "<LEARN>"]) is solver is learning.after(solver, dialogue, learning=True)
    taught = learning.after(solver, [*dialogue, "<LEARN>"], learning=True)
    assert losses(taught.model, batch).sum() < losses(solver.model, batch).sum()
    assert torch.equal(solver.model.head.weight, weights)


texts = st.lists(st.sampled_from(["a", "é", " ", ".", "\n", "\r\n", "<END>", "<RMV-R>", "b c"]), max_size=14).map(
    "".join
)


@given(st.lists(texts, min_size=1, max_size=4))
def test_comp_of_a_harvested_trace_is_the_last_text(versions):
    assert harvest.response(dualseq.compress(harvest.from_versions(versions))) == versions[-1]
    thought = harvest.from_attempts("<MODEL>?", versions[:-1], versions[-1])
    assert harvest.response(dualseq.compress(thought)) == versions[-1]


def test_a_failure_is_taken_back_only_as_far_as_it_differs():
    thought = harvest.from_attempts("q", ["No.", "Two. So 5."], "Two. So 4.")
    assert "".join(thought[3:]) == "No.<EOS><RMV-R>Two.<EOS> So 5.<EOS><RMV-S> So 4.<EOS><END>"


def test_a_files_history_is_followed_through_a_rename(tmp_path):
    def commit():
        for command in (["add", "-A"], ["-c", "user.name=t", "-c", "user.email=t@example.org", "commit", "-qm", "t"]):
            subprocess.run(["git", *command], cwd=tmp_path, check=True)

    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    old, new, text = tmp_path / "old.md", tmp_path / "-a [new] name.md", "One line.\n" * 9
    old.write_text(text)
    commit()
    old.rename(new).write_text(text + "Two.\n")
    commit()
    assert history.versions(new) == [text, text + "Two.\n"] and history.edit_counts(new)["exact"]
    with pytest.raises(ValueError, match="never committed"):
        history.versions(tmp_path / "other.md")
    for content, cause in ((b"\xff", "not UTF-8"), (b"a" * 100_001, "over the limit")):
        new.write_bytes(content)
        commit()
        with pytest.raises(ValueError, match=cause):
            history.versions(new)
