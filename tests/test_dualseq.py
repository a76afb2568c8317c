import random

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn.functional import gelu

from fastslow import dualseq
from fastslow.dualseq import checkpoints, game24, training
from fastslow.dualseq.checker import makes_24
from fastslow.dualseq.decoding import Decoder
from fastslow.dualseq.model import ARCHITECTURES, Config, DualModel, rotate, views
from fastslow.dualseq.semantics import ACTIONS, replay
from fastslow.dualseq.solver import Attempt

WORDS = ["a", "b", "c", "<EOS>", "<MODEL>", *ACTIONS, "<END>"]
IDS = {word: number for number, word in enumerate(WORDS)}
traces = st.lists(st.sampled_from(WORDS[:4] * 2 + WORDS[4:]), min_size=1, max_size=24)


def comp(text, **options):
    return " ".join(dualseq.compress(text.split(), **options))


def test_the_papers_dialogue():
    """The structure of §3.3, with each sentence cut to its equation."""
    asked = "<USER> 6x=4(x+3) <EOS> <MODEL>"
    failed = "6x=4x+12 <EOS> 2x=4 <EOS> x=2 <EOS> 12≠20 <EOS> again <EOS> <RMV-R>"
    kept = "6x=4x+12 <EOS> 2x=12 <EOS> x=6 <EOS>"
    assert comp(f"{asked} {failed} {kept} 36=36 <EOS> <RMV-S> so 6 <EOS> <END>") == f"{asked} {kept} so 6 <EOS> <END>"


def test_the_papers_calculator():
    thought = "33333 × 33333 = ? <EOS> hard <EOS> <RMV-S> <PYTHON> <RMV-T> 1111088889 <EOS>"
    assert comp(thought) == "33333 × 33333 = 1111088889 <EOS>"


@pytest.mark.parametrize(
    ("thought", "output"),
    [
        ("<MODEL> a <EOS> b c <RMV-S>", "<MODEL> a <EOS>"),
        ("<MODEL> a <EOS> b <EOS> <RMV-S> <RMV-S> <RMV-S>", "<MODEL>"),
        ("q <EOS> <MODEL> a <RMV-T>", "q <EOS> <MODEL>"),
        ("<MODEL> a <END> <USER> q <EOS> <MODEL> b <EOS> c <RMV-R> d", "<MODEL> a <END> <USER> q <EOS> <MODEL> d"),
    ],
)
def test_removals(thought, output):
    assert comp(thought) == output


def test_the_number_of_removed_tokens_is_a_setting():
    assert comp("a b c d <RMV-T>", removed_tokens=3) == "a"


@given(traces, traces)
def test_comp_forgets_what_it_removed_and_spares_earlier_turns(first, second):
    output = dualseq.compress(first)
    assert not set(output) & set(ACTIONS) and dualseq.compress(output) == output
    assert dualseq.compress(first + second) == dualseq.compress(output + second)
    assert dualseq.compress([*first, "<MODEL>", *second]) == [*output, "<MODEL>", *dualseq.compress(second)]


def tiny(architecture):
    torch.manual_seed(0)
    return DualModel(Config(len(WORDS), architecture, width=16, heads=2, layers=2, consulted_layers=2)).double()


def one_pass(model, thoughts):
    tokens, depth, leaves = training.tensors(thoughts, IDS)
    return model(tokens, views(depth, leaves))


def reference(model, thought):
    """One step at a time, with a list for each of T and S, and no masks."""
    lists, logits = {"T": [], "S": []}, []

    def attend(layer, state, source, stream, position):
        def heads(projection, vector):
            return projection(vector).view(layer.heads, -1)

        def turned(vectors):
            return rotate(vectors[None, :, None], torch.tensor([[position]]))[0, :, 0]

        source = layer.norm(state) if source is None else source
        lists[stream][-1][layer] = (turned(heads(layer.key, source)), heads(layer.value, source))
        query = turned(heads(layer.query, layer.norm(state)))
        keys, values = (torch.stack(parts) for parts in zip(*(slot[layer] for slot in lists[stream]), strict=True))
        weights = ((keys * query).sum(-1) / query.shape[-1] ** 0.5).softmax(0)
        return state + layer.out((weights[..., None] * values).sum(0).flatten())

    def through(blocks, state, stream):
        for block in blocks:
            state = attend(block.attention, state, None, stream, len(lists[stream]) - 1)
            state = state + block.down(gelu(block.up(block.norm(state))))
        return state

    for time, token in enumerate(thought):
        if token in ACTIONS:
            del lists["S"][len(dualseq.compress(thought[: time + 1])) :]
        for stream in lists.values():
            stream.append({})
        embedded = model.embedding.weight[IDS[token]]
        state = through(model.blocks[:1], embedded, model.main)
        if model.consulted:
            other = model.consulted_norm(through(model.consulted_blocks, embedded, model.consulted))
            state = attend(model.cross, state, other, model.consulted, time)
        logits.append(model.head(model.norm(through(model.blocks[1:], state, model.main))))
        if token in ACTIONS:
            lists["S"].pop()
    return torch.stack(logits)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@settings(max_examples=15)
@given(st.lists(traces, min_size=2, max_size=2))
def test_one_pass_and_cached_decoding_equal_the_slow_reference(architecture, thoughts):
    model = tiny(architecture)
    decoder, length = Decoder(model, WORDS, 2), max(map(len, thoughts))
    stepped = torch.stack(
        [decoder.step([(thought + ["a"] * length)[time] for thought in thoughts]) for time in range(length)], 1
    )
    for thought, whole, cached in zip(thoughts, one_pass(model, thoughts), stepped, strict=True):
        expected = reference(model, thought)
        assert torch.allclose(whole[: len(thought)], expected, atol=1e-6)
        assert torch.allclose(cached[: len(thought)], expected, atol=1e-6)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@settings(max_examples=15)
@given(traces, traces)
def test_no_future_token_leaks(architecture, past, future):
    short, long = one_pass(tiny(architecture), [past, [*past, "<RMV-R>", *future]])[:, : len(past)]
    assert torch.allclose(short, long, atol=1e-12)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_only_the_s_only_model_forgets_a_removed_token(architecture):
    one, other = one_pass(tiny(architecture), [["<MODEL>", word, "<RMV-S>", "c"] for word in "ab"])[:, 3]
    assert torch.allclose(one, other) == (architecture == "s_only")


@pytest.fixture(scope="module")
def puzzles():
    return game24.splits("generated")


def test_splits_share_no_puzzle_in_any_order(puzzles):
    every = [tuple(sorted(puzzle)) for part in puzzles.values() for puzzle in part]
    assert len(every) == len(set(every)) and len(puzzles["test"]) == 2000


def test_scripted_attempts_end_solved_and_the_teacher_leads_any_attempt_to_24(puzzles):
    dice = random.Random(0)
    for puzzle in puzzles["validation"]:
        thought = game24.scripted(puzzle, dice)
        assert Attempt(puzzle, thought).outcome == "solved"
        cuts = [time + 1 for time, token in enumerate(thought) if token in ("<MODEL>", "<EOS>", "<RMV-S>")]
        thought = thought[: dice.choice(cuts)]
        while thought[-1] != "<END>":
            thought.append(game24.teach(thought, dice)[-1])
        assert Attempt(puzzle, thought).outcome == "solved"
        assert len(game24.teach(thought, dice)) == len(replay(thought).thought)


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
def test_the_checker(output, right):
    assert makes_24((4, 9, 10, 13), output) == right


def test_interrupted_training_resumes_to_the_same_model(puzzles, tmp_path):
    config, recipe = Config(len(game24.VOCABULARY), width=16, heads=2, layers=2), training.Recipe(3, steps=2, batch=4)

    def train(name, stop=None):
        def watch(finished, _):
            if finished == stop:
                raise KeyboardInterrupt
            return {}

        return training.train(config, recipe, puzzles["train"], tmp_path / name, watch)[0].state_dict()

    with pytest.raises(KeyboardInterrupt):
        train("resumed", stop=2)
    resumed, straight = train("resumed"), train("straight")
    assert all(torch.equal(resumed[name], straight[name]) for name in straight)


def test_the_published_model_solves_puzzles_within_its_budget_whatever_the_batch():
    held_out = checkpoints.trained(checkpoints.PUBLISHED_CONFIG, training.Recipe()).validation[:60]
    solver = dualseq.load("game24")
    attempts = solver.solve(held_out)
    assert sum(makes_24(attempt.puzzle, attempt.output) for attempt in attempts) >= 48
    assert any("<RMV-S>" in attempt.thought for attempt in attempts)
    assert solver.solve([" ".join(map(str, held_out[7][::-1]))])[0].thought == attempts[7].thought
    (hopeless,) = solver.solve([[1, 1, 1, 1]], budget=5)
    assert hopeless.moves <= 5 and hopeless.outcome != "solved"


@pytest.mark.parametrize("puzzle", ["1 2 3", "1 2 3 25", [1, 2, 3, 4.5], 7])
def test_a_bad_puzzle_is_refused(puzzle):
    with pytest.raises(ValueError, match="four whole numbers"):
        dualseq.load("game24").solve([puzzle])
