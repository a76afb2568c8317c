"""Aligning a model, evaluating it, and routing between two."""

import csv
import json
import weakref
from dataclasses import replace

import numpy as np
import pandas as pd
import peft
import pytest
import tiny_models
import torch
import transformers
from faulty_server import completion
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import load, load_file
from scipy.stats import linregress
from trl import DPOConfig, DPOTrainer

from fastslow import stats, store
from fastslow.align import (
    data,
    evaluation,
    judge,
    released_results,
    router,
    style,
    toy,
    tuning,
    verification,
)
from fastslow.align.alignment import SMALL, Alignment
from fastslow.align.benchmarks import BENCHMARKS
from fastslow.align.extraction import extract
from fastslow.align.heuristics import SEEDS
from fastslow.align.log_probabilities import CAN_SHARE, UNSCORED, log_probabilities
from fastslow.align.pairs import Pair
from fastslow.align.replies import ask, item_of
from fastslow.models import LocalModel, open_model
from fastslow.models.chat import open_chat
from fastslow.models.forms import Request, Text
from fastslow.sources import MissingData, Source


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return toy.save(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def in_float32(monkeypatch):
    monkeypatch.setattr(tuning, "product_dtype", lambda *_: torch.float32)


def exact(name, attention, adapter=None):
    model, chat = tuning.load_adapted(name, adapter, attention=attention)
    return model.float(), chat


def losses(trainer):
    trainer.train()
    return [line["loss"] for line in trainer.state.log_history if "loss" in line]


@pytest.fixture(scope="module")
def shared_and_plain(tiny):
    return [exact(tiny, attention)[0].get_base_model().cpu() for attention in ("shared_starts", "eager")]


@settings(max_examples=25)
@given(st.lists(st.lists(st.integers(1, 3), min_size=3, max_size=12), min_size=1, max_size=5))
def test_sharing_starts_changes_no_log_probability(shared_and_plain, rows):
    ids = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, rows)), batch_first=True)
    labels = ids.masked_fill((ids == 0) | (torch.arange(ids.shape[1]) < 2), UNSCORED)
    shared, plain = shared_and_plain
    expected = plain(ids).logits[:, :-1].log_softmax(-1).gather(2, ids[:, 1:, None])[..., 0] * (
        labels[:, 1:] != UNSCORED
    )
    assert torch.allclose(log_probabilities(shared, ids, ids > 0, labels), expected, atol=1e-4)


@pytest.mark.parametrize("method", ["dpo", "simpo"])
def test_our_trainers_follow_stock_trl_step_for_step(tiny, tmp_path, method):
    plan = Alignment(tiny, method, share=0.5, rate=0.01, beta=0.5, gamma=0.3, batch=2)

    model, chat = exact(tiny, "shared_starts")
    rows = tuning.dataset(chat, plan, SEEDS, tuning.score(model, chat, SEEDS, cut_to=256))
    ours = losses(tuning.trainer(model, chat, plan, rows, str(tmp_path)))
    texts = rows.select_columns(["prompt", "chosen", "rejected"])
    shared = {"train_dataset": texts, "processing_class": chat.tokenizer}
    options, model = tuning.settings(plan, str(tmp_path)), exact(tiny, "eager")[0]
    if method == "dpo":
        stock = DPOTrainer(model, args=DPOConfig(**options), **shared)
    else:
        simpo = tuning.CPOConfig(
            **options, loss_type="simpo", cpo_alpha=0, simpo_gamma=0.3, remove_unused_columns=False
        )
        stock = tuning.CPOTrainer(model, args=simpo, **shared)
    assert ours == pytest.approx(losses(stock), abs=0.01) and np.ptp(ours) > 0.05


@pytest.fixture
def own_file(tmp_path):
    with (tmp_path / "pairs.csv").open("w", newline="") as file:
        rows = [("question", "system1", "system2"), *((f"Is {n} odd?", "Yes!", "hmm, maybe") for n in range(40))]
        csv.writer(file).writerows(rows)
    return str(tmp_path / "pairs.csv")


@pytest.mark.parametrize("method", ["dpo", "simpo"])
def test_each_end_comes_to_prefer_its_own_answers_and_is_trained_once(tiny, own_file, own_folder, method):
    ends = [Alignment(tiny, method, own_file, share=share, rate=0.02, beta=2, gamma=1, epochs=3) for share in (1, 0)]
    assert min(ends[0].margins()) > 0 > max(ends[1].margins())
    written = {path: path.stat().st_mtime_ns for path in store.files(own_folder)}
    assert replace(ends[0], share=1.0).training()["pairs"] == 32 and ends[0].adapter().exists()
    assert written == {path: path.stat().st_mtime_ns for path in store.files(own_folder)}


@pytest.mark.parametrize("plain", [False, True])
def test_adapters_mixed_in_one_batch_write_what_peft_does(tiny, own_file, in_float32, plain):
    adapters = [None, *(Alignment(tiny, "dpo", own_file, share=share, rate=0.05).adapter() for share in (1, 0))]
    replies = {}

    def conversation(place):
        # The same prompt under each adapter in turn, so that a cache kept across them would show.
        for adapter in adapters[place:] + adapters[:place]:
            request = Request("Is 7 odd? " * 6, (Text("answer", 8),), adapter=adapter, record_uncertainty=True)
            replies[place, adapter] = yield request

    LocalModel(tiny, "float32", plain=plain).converse(map(conversation, range(3)))
    for adapter in adapters:
        model, chat = tuning.load_adapted(tiny, adapter, attention="eager")
        ids = chat.tokenizer(chat.render(Request("Is 7 odd? " * 6)), return_tensors="pt").to(model.device)
        steps = model.generate(
            **ids, max_new_tokens=8, do_sample=False, output_logits=True, return_dict_in_generate=True
        )
        entropies = [float(torch.distributions.Categorical(logits=each[0]).entropy()) for each in steps.logits]
        for place in range(3):
            assert replies[place, adapter].entropies == pytest.approx(entropies, abs=0.002)
    assert len({tuple(replies[0, adapter].entropies) for adapter in adapters}) == 3


# Each with what it does beyond Llama, set so that leaving it out would show.
ARCHITECTURES = {
    "llama": {},
    "mistral": {"sliding_window": 5},
    "qwen2": {"use_sliding_window": True, "sliding_window": 5, "max_window_layers": 1},
    "qwen3": {"use_sliding_window": True, "sliding_window": 5, "max_window_layers": 1},
    "smollm3": {"no_rope_layer_interval": 2, "use_sliding_window": True, "sliding_window": 5},
    "phi3": {"sliding_window": 5},
    "granite": {"logits_scaling": 4.0, "attention_multiplier": 0.5, "embedding_multiplier": 3.0},
    "cohere": {"logit_scale": 0.25},
    "gemma2": {"final_logit_softcapping": 1.0, "attn_logit_softcapping": 0.1, "sliding_window": 5, "head_dim": 8},
    "lfm2": {"layer_types": ["conv", "full_attention"]},
    "gpt2": {},
}


@pytest.mark.parametrize("architecture", sorted({*ARCHITECTURES, *CAN_SHARE}))
def test_scores_are_those_of_the_architectures_own_forward_pass(tmp_path, in_float32, architecture):
    name = tiny_models.save(tmp_path, architecture, **ARCHITECTURES[architecture])
    pairs = [Pair("Is 7 odd?", "Yes.", "Yes, I think so."), Pair("Is 7 even?", "No!", "Hm")]
    model, chat = tuning.load_adapted(name, None)
    stock = transformers.AutoModelForCausalLM.from_pretrained(name, attn_implementation="eager")
    for pair, found in zip(pairs, tuning.score(model, chat, pairs), strict=True):
        prompt = chat.tokenizer.encode(f"user: {pair.question}</s>assistant:\n")
        for side, answer in enumerate([pair.system1, pair.system2]):
            tokens = chat.tokenizer.encode(answer + "</s>")
            steps = stock(torch.tensor([prompt + tokens])).logits[0, len(prompt) - 1 : -1].log_softmax(-1)
            assert found[side::2] == pytest.approx(
                [steps[range(len(tokens)), tokens].sum().item(), len(tokens)], abs=0.002
            )


@pytest.mark.parametrize(
    ("architecture", "method", "template"),
    [("llama", "dpo", None), ("phi3", "simpo", None), ("smollm3", "dpo", tiny_models.SWITCHED), ("gpt2", "dpo", None)],
    ids=["llama", "phi3", "smollm3", "gpt2"],
)
def test_an_export_gives_peft_the_logits_of_our_engine(tmp_path, own_file, architecture, method, template):
    name = tiny_models.save(tmp_path / "model", architecture, template)
    aligned = Alignment(name, method, own_file, n=16, rate=0.1)
    requests = [
        Request("Is 7 odd?", (Text("answer", 1),), adapter=adapter, record_uncertainty=True)
        for adapter in (aligned.adapter(), None)
    ]
    ((ours, base),) = tiny_models.replies(LocalModel(name, "float32"), [requests])
    stock = transformers.AutoModelForCausalLM.from_pretrained(name)
    opened = peft.PeftModel.from_pretrained(stock, aligned.export(tmp_path / "export"))
    chat = open_chat(name)
    logits = opened(torch.tensor([chat.encode(chat.render(Request("Is 7 odd?", thinking=False)))])).logits[0, -1]
    expected = [logits.log_softmax(-1).max().item(), torch.distributions.Categorical(logits=logits).entropy().item()]
    assert ours.log_probabilities + ours.entropies == pytest.approx(expected, abs=1e-4)
    assert ours.entropies != pytest.approx(base.entropies, abs=1e-3)
    with pytest.raises(ValueError, match="not empty"):
        aligned.export(tmp_path / "export")


def write_pairs(path, pairs):
    path.write_text("".join(json.dumps(vars(pair)) + "\n" for pair in pairs))
    return str(path)


def long_pairs(words):
    """The answers differ only after a long question and a long start."""
    return [Pair(f"Note {n}: {'so ' * words}", "so " * 20 + "yes", "so " * 20 + "maybe not") for n in range(6)]


@pytest.mark.parametrize("method", ["warm-up", "dpo", "simpo"])
def test_a_users_long_pairs_are_trained_whole(tiny, tmp_path, method):
    aligned = Alignment(tiny, method, write_pairs(tmp_path / "long.jsonl", long_pairs(90)), rate=0.02, batch=1)
    assert aligned.training()["pairs"] == len(aligned.training()["losses"]) == 4
    ((*_, tokens1, tokens2),) = aligned.scores(aligned.data, "test", 1)
    assert (tokens1, tokens2) == (64, 70)
    assert any(tensor.any() for name, tensor in load_file(aligned.adapter()).items() if "lora_B" in name)


@pytest.mark.parametrize("method", ["warm-up", "dpo", "simpo"])
def test_a_pair_past_the_limit_is_named_before_any_training(tiny, tmp_path, own_file, own_folder, method):
    file = write_pairs(tmp_path / "long.jsonl", long_pairs(1) + long_pairs(700)[3:4])
    with pytest.raises(ValueError, match="limit is 2,048.*Note 3: so so"):
        Alignment(tiny, method, file, start=Alignment(tiny, "warm-up", own_file)).adapter()
    assert not store.files(own_folder)


def test_only_pairs_that_a_cut_would_change_have_a_new_address(tmp_path, own_file):
    short = [Pair(f"Is {n} odd?", "Yes!", "hmm maybe") for n in range(40)]
    aligned = Alignment(method="dpo", data=write_pairs(tmp_path / "short.jsonl", short))
    assert store.digest(aligned.key) == "391ed4c028e137ae"  # as in version 0.1.0
    assert replace(aligned, data=write_pairs(tmp_path / "long.jsonl", long_pairs(300))).key["whole"]


def test_every_published_alignment_has_its_address():
    def rebuilt(key):
        names = {data.identity(name): name for name in data.BUILT_IN}
        if "method" not in key:
            return Alignment(key["model"])
        fields = {name: key[name] for name in "model method n share rate beta gamma epochs batch seed".split()}
        return Alignment(**fields, data=names[key["data"]], start=key["start"] and rebuilt(key["start"]))

    keys = {path: store.read_lines(path)[0]["key"] for path in store.PUBLISHED.glob("align/*.jsonl")}
    kinds = {path: key.get("kind") for path, key in keys.items()}
    assert {"replies", "adapter", "training"} <= set(kinds.values())
    for path, key in keys.items():
        if kinds[path] == "replies":
            assert store.digest(rebuilt(key["alignment"]).key) == store.digest(key["alignment"])
        elif kinds[path] in ("adapter", "training"):
            assert store.PUBLISHED / rebuilt(key)._entry(key["kind"]).name == path


def test_an_alignment_follows_its_edited_pairs_and_template(tmp_path):
    pairs = [Pair(f"Is {n} odd?", "Yes", "Hmm") for n in range(4)]
    aligned = Alignment(tiny_models.save(tmp_path / "model"), "simpo", write_pairs(tmp_path / "pairs.jsonl", pairs))
    adapters = [aligned.adapter()]
    write_pairs(tmp_path / "pairs.jsonl", [replace(pair, system1="Yep") for pair in pairs])
    adapters.append(aligned.adapter())
    (tmp_path / "model/chat_template.jinja").write_text("Q: {{ messages[0].content }} A:")
    adapters.append(aligned.adapter())
    assert len({path.read_bytes() for path in adapters}) == 3


def test_a_file_of_chosen_and_rejected_answers_is_trained_towards_the_side_that_is_named(tiny, tmp_path):
    rows = [{"prompt": f"Is door {n} shut?", "chosen": "Yes.", "rejected": "I would check."} for n in range(8)]
    (tmp_path / "trl.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    for chosen, tokens in (("system1", [5, 15]), ("system2", [15, 5])):
        aligned = Alignment(tiny, "dpo", str(tmp_path / "trl.jsonl"), rate=0.01, chosen=chosen)
        assert aligned.scores(aligned.data, "test", 1)[0][2:] == tokens and aligned.margins()[0] > 0
    assert "chosen" not in Alignment(method="dpo").key


def test_training_frees_the_model_that_was_replying(tiny):
    engine = weakref.ref(LocalModel(tiny).engine())
    tuning.load_adapted(tiny, None)
    assert engine() is None


def test_all_of_a_file_is_used_unless_n_is_given(tiny, tmp_path):
    file = write_pairs(tmp_path / "many.jsonl", [Pair(f"{n}?", "Y", "N") for n in range(1000)])
    assert [len(Alignment(tiny, "dpo", file, n)._training_pairs()) for n in (None, 5)] == [800, 5]


@pytest.mark.parametrize("method", ["warm-up", "dpo", "simpo"])
def test_a_batch_in_several_passes_trains_as_it_does_in_one(tiny, monkeypatch, in_float32, method):
    plan = Alignment(tiny, method, rate=0.01, share=0.5, batch=4)
    pairs = [Pair(f"Is {n} odd?", "Yes" + "!" * n, "hmm, " * (n % 3) + "maybe") for n in range(11)]
    reference = tuning.score(*tuning.load_adapted(tiny, None), pairs)
    whole, whole_losses = tuning.train(plan, None, pairs, reference)
    for tokens in (260, 50):  # the second leaves room for less than one pair, so that layers are recomputed
        monkeypatch.setattr(tuning, "PASS_TOKENS", tokens)
        parts, part_losses = tuning.train(plan, None, pairs, reference)
        assert part_losses == pytest.approx(whole_losses, abs=2e-4)
        torch.testing.assert_close(load(parts), load(whole), atol=2e-4, rtol=0)


@pytest.mark.parametrize("method", ["dpo", "simpo"])
def test_interrupted_training_resumes_to_the_same_adapter(tiny, own_file, own_folder, monkeypatch, method):
    start = Alignment(tiny, "warm-up", own_file, n=16, rate=0.02)
    aligned = Alignment(tiny, method, own_file, n=12, share=0.5, rate=0.02, epochs=3, batch=4, start=start)
    straight = aligned.adapter().read_bytes(), aligned.training()["losses"]
    for kind in ("adapter", "training"):
        (own_folder / aligned._entry(kind).name).unlink()
    steps, step = [], tuning.InPasses.training_step

    def interrupted(self, *arguments):
        steps.append(self.state.global_step)
        if len(steps) == 7:
            raise KeyboardInterrupt
        return step(self, *arguments)

    monkeypatch.setattr(tuning.InPasses, "training_step", interrupted)
    monkeypatch.setattr(tuning, "SAVED_EVERY", 2)
    with pytest.raises(KeyboardInterrupt):
        aligned.adapter()
    (last,) = own_folder.glob("align/*.unfinished/checkpoint-6/trainer_state.json")
    last.write_text("{")  # as if the crash had come while it was being written
    assert (aligned.adapter().read_bytes(), aligned.training()["losses"]) == straight
    assert steps[7:] == [4, 5, 6, 7, 8] and not list(own_folder.glob("align/*.unfinished"))


@pytest.mark.parametrize("method", ["dpo", "simpo"])
def test_two_visible_gpus_change_neither_the_batch_nor_the_result(tiny, monkeypatch, tmp_path, method):
    """No GPU is used: the trainer is only led to count two."""
    plan, pairs, reference = Alignment(tiny, method, batch=2), SEEDS[:4], [[-9.0, -9.0]] * 4
    alone, settings = tuning.train(plan, None, pairs, reference), tuning.settings
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(tuning, "settings", lambda *arguments: settings(*arguments) | {"use_cpu": False})
    assert DPOConfig(**tuning.settings(plan, str(tmp_path))).train_batch_size == 4
    assert tuning.train(plan, None, pairs, reference) == alone


@pytest.mark.parametrize("method", ["dpo", "simpo"])
def test_training_reports_to_nobody(tiny, monkeypatch, method):
    reports = []
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.setattr("trl.trainer.base_trainer.send_telemetry", lambda *sent, **_: reports.append(sent))
    tuning.train(Alignment(tiny, method, batch=2), None, SEEDS[:2], [[-9.0, -9.0]] * 2)
    assert not reports


def test_a_real_model_answers_in_two_stages_as_generate_does():
    question = item_of("What is the capital of France?")
    (row,) = ask(Alignment(), "trial", [question], (10, 4), cues={"": "Therefore, the final answer is"})
    tokenizer, model = (
        transformers.AutoTokenizer.from_pretrained(SMALL),
        transformers.AutoModelForCausalLM.from_pretrained(SMALL),
    )
    ids = tokenizer.apply_chat_template(
        [{"role": "user", "content": question.load().text}], add_generation_prompt=True, return_tensors="pt"
    )
    written = model.generate(**ids, max_new_tokens=10, do_sample=False)[0, ids["input_ids"].shape[1] :]
    assert row["text"] == tokenizer.decode(written, skip_special_tokens=True) and "Paris" in row["text"]
    assert -1 < row["log_probability"] < 0 and 0 < row["final_tokens"] <= 4


@pytest.mark.parametrize(
    ("text", "kind", "answer"),
    [
        ("First 3, then 1,250.50.", "number", "1250.5"),
        ("It is 100.", "number", "100"),
        ("-7.0", "number", "-7"),
        ("none", "number", ""),
        ("Not (b) but (D).", "A to E", "D"),
        ("(D)", "A to C", ""),
        ("No. Well, yes; I know.", "yes or no", "YES"),
        ('Not "abc". It is "Y-a j".', "letters", "yaj"),
        ("It's the end: yajo.", "letters", "yajo"),
        (r"\boxed{1} or $\boxed{\frac{1}{2} }$.", "expression", r"\frac{1}{2}"),
        ("The answer is $x + 1$.", "expression", "x+1"),
    ],
)
def test_the_papers_extraction(text, kind, answer):
    assert extract(text, kind) == answer


def test_a_stored_sample_scores_replies_without_the_benchmark():
    coin = BENCHMARKS["coin"]
    said = [sum(coin.is_right(item, answer) for item in coin.items(40)) for answer in ("Yes", "no", "?")]
    assert said[0] + said[1] == 40 and min(said[:2]) > 10 and said[2] == 0


def test_every_rule_reads_the_released_yes_or_no_answers():
    rows = [row for row in released_results.load()["accuracy"] if row["benchmark"] == "coin"]
    assert len(rows) == 4 and all(np.mean(released_results.unfold(row["counts"])) > 0.9 for row in rows)


def test_hedges_as_substrings_and_as_words():
    assert style.hedging("Candy can", ["can"], whole_words=False) == 1 and style.hedging("Candy can", ["can"]) == 0.5
    assert style.repetition("a b c d " * 50) > 0.95 and style.repetition("a b c d e") == 0


def test_the_judge_on_an_endpoint_sees_only_the_opening(server):
    server.respond = lambda body: completion("Verdict: NO" if "Or not" in str(body) else "Yes, I know it does.")
    asked, model = [item_of("Is it?")], open_model("judge", server.url)
    assert [judge.definitive(model, asked, ["It is. Or not."], first) for first in (1, 3)] == [[1.0], [0.0]]


def test_the_router_follows_the_papers_formula_and_pays_for_what_it_discards():
    assert router.unsteadiness([1, 3], [3, 9], 0.4) == pytest.approx(0.4 * 2 / 8 + 0.6 * 1 / 10)
    assert router.unsteadiness([0], [0], 0.4) == 0.5
    one = pd.DataFrame(
        {"entropies": [[1, 1, 9], [5, 1, 0], [1, 1]], "tokens": [3, 3, 1], "correct": [True, False, True]}
    )
    two = pd.DataFrame(
        {"entropies": [[2, 3, 0], [1, 1, 9], [1, 1]], "tokens": [40, 50, 60], "correct": [False, True, False]}
    )
    found = router.by_entropy(one, two, prefix=2)
    assert (
        found["system1"].tolist() == [True, False, True]
        and found["tokens"].tolist() == [5, 52, 3]
        and found["correct"].all()
    )


@pytest.fixture
def published_systems():
    warm = Alignment(method="warm-up", data="generated", n=2800, rate=3e-3)
    return [Alignment(method="dpo", data="generated", n=200, share=share, beta=0.5, start=warm) for share in (1, 0)]


def test_the_published_systems_have_their_training_records(published_systems, monkeypatch):
    monkeypatch.setenv("FASTSLOW_STORE", "frozen")
    assert [len(system.training()["losses"]) for system in published_systems] == [25, 25]


def test_the_live_router_goes_on_from_its_prefix_to_the_stored_reply(published_systems, monkeypatch):
    monkeypatch.setenv("FASTSLOW_STORE", "frozen")
    both = [evaluation.on_riddles(system, "validation", 4) for system in published_systems]
    for place in (1, 3):
        answer = router.answer(published_systems, both[0]["question"][place], prefix=4)
        stored = both[answer.system - 1].iloc[place]
        assert (answer.text, answer.tokens) == (stored["text"], stored["tokens"] + 4)


def test_verification_remakes_the_published_adapters_replies(monkeypatch):
    def offline(*_):
        raise MissingData("offline")

    monkeypatch.setattr(Source, "fetch", offline)
    assert [check.outcome for check in verification.checks(2)] == ["skipped"] * 3 + ["ok", "ok", "ok"]


@given(st.lists(st.integers(-50, 50), min_size=3, max_size=9).filter(lambda values: len(set(values)) > 1))
def test_the_slope_is_scipys(values):
    ours, theirs = stats.slope(range(len(values)), values), linregress(range(len(values)), values)
    assert (ours.estimate, ours.pvalue, stats.r_squared(ours)) == pytest.approx(
        (theirs.slope, theirs.pvalue, theirs.rvalue**2), abs=1e-6
    )
