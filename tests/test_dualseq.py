import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn.functional import gelu

from fastslow import dualseq
from fastslow.dualseq.decoding import Decoder
from fastslow.dualseq.memory import PINNED, summarised
from fastslow.dualseq.model import ARCHITECTURES, GROWTH, Config, DualModel, rotate
from fastslow.dualseq.traces import logits
from fastslow.dualseq.traces import traces as as_traces

ACTIONS = ("<RMV-T>", "<RMV-S>", "<RMV-R>", "<PAUSE>")  # those that the slow reference knows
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


def tiny(architecture, **bound):
    torch.manual_seed(0)
    config = Config(len(WORDS), architecture, width=16, heads=2, layers=2, consulted_layers=2, **bound)
    return DualModel(config).double()


def one_pass(model, thoughts):
    return logits(model, as_traces(thoughts, IDS))


def reference(model, thought):
    """One step at a time, with a list for each of T and S, and no masks."""
    lists, found = {"T": [], "S": []}, []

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
        state = through(model.blocks[:1], embedded, model.main[0])
        if model.consulted:
            other = model.consulted_norm(through(model.consulted_blocks, embedded, model.consulted))
            state = attend(model.cross, state, other, model.consulted, time)
        found.append(model.head(model.norm(through(model.blocks[1:], state, model.main[-1]))))
        if token in ACTIONS:
            lists["S"].pop()
    return torch.stack(found)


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
@pytest.mark.parametrize("bound", [{"window": 5}, {"summary": True}], ids=str)
@settings(max_examples=5)
@given(traces, traces)
def test_cached_decoding_equals_one_pass_with_a_bounded_thought(architecture, bound, one, other):
    model, thoughts = tiny(architecture, **bound), [(each * 50)[:50] for each in (one, other)]
    decoder = Decoder(model, WORDS, 2)
    stepped = torch.stack([decoder.step(column) for column in zip(*thoughts, strict=True)], 1)
    assert torch.allclose(stepped, one_pass(model, thoughts)[:, :50], atol=1e-6)


def test_a_summary_keeps_a_removed_sentence_and_forgets_what_followed_it():
    thought = "<MODEL> a <EOS> b <EOS> <RMV-S> c <EOS> <RMV-S> <RMV-S> <RMV-S> b <EOS> a <EOS> <RMV-S>".split()
    sees = summarised(as_traces([thought], IDS).summary).sees[0, len(thought) - 1]
    kept = [token for token, seen in zip(thought, sees, strict=True) if seen]
    assert " ".join(kept) == "<MODEL> a <EOS> <RMV-S> <RMV-S> b <EOS> a <EOS> <RMV-S>"


def test_a_window_reads_the_prompt_as_if_no_time_had_passed_and_its_cache_stops_growing():
    model, prompt = tiny("t_only", window=4), ["a", "b"] * (PINNED // 2)
    soon, late = ([*prompt, *["c"] * wait, *"abcabcabc"] for wait in (3, 300))
    assert torch.allclose(*(one_pass(model, [each])[0, len(each) - 1] for each in (soon, late)), atol=1e-4)
    assert not torch.allclose(*one_pass(model, [soon, ["c", *soon[1:]]])[:, len(soon) - 1], atol=1e-4)
    decoder = Decoder(model, WORDS, 1)
    for token in late:
        decoder.step([token])
    assert {stored.shape[-2] for stored in decoder.cache.values()} == {GROWTH}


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


@settings(max_examples=15)
@given(traces)
def test_without_the_action_slot_a_removal_repeats_the_old_prediction(thought):
    torch.manual_seed(0)
    model = DualModel(Config(len(WORDS), "output_priority", 16, 2, 2, action_slot=False)).double()
    thought = ["<MODEL>", *thought, "<MODEL>", "a", "<EOS>", "b", "<RMV-S>"]
    whole, decoder = logits(model, as_traces([thought], IDS))[0], Decoder(model, WORDS, 1)
    assert torch.allclose(whole[: len(thought)], torch.cat([decoder.step([token]) for token in thought]), atol=1e-6)
    assert torch.equal(whole[len(thought) - 1], whole[len(thought) - 3])
