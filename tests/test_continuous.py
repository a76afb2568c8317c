"""The OpenVINO path. The tests that run it need the extra, and are chosen with `pytest -m openvino`."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pooch
import pytest
import torch

import fastslow
from fastslow.models import LocalModel, continuous, conversion, local, weights
from fastslow.models.forms import Request, Text

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODEL = LocalModel(SMALL, openvino=True, batch_size=4)
STORY = Request("Tell me a long story.", temperature=0.8, top_p=0.95, seed=1, max_tokens=16)
CAPITAL = Request("What is the capital of France?", prefill="The capital of France is", max_tokens=1)


def converse(*conversations):
    """The replies to each conversation, which is given as a list of requests."""
    replies = [[] for _ in conversations]

    def follow(requests, answered):
        for request in requests:
            answered.append((yield request))

    MODEL.converse(map(follow, conversations, replies, strict=True))
    return replies


def ask(*requests):
    """The reply to each request, in a conversation of its own."""
    return [reply for (reply,) in converse(*([request] for request in requests))]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache")
    return tmp_path / "cache"


def test_the_option_enters_the_key_only_when_it_is_set():
    usual = {
        "model": SMALL,
        "mode": "filled",
        "weights": weights.DECLARED[SMALL],
        "split_images": False,
        "plain": False,
    }
    assert LocalModel(SMALL).key == usual | {"precision": "bfloat16"}
    assert MODEL.key == LocalModel(SMALL, "int8", openvino=True).key == usual | {"precision": "int8", "openvino": 1}


@pytest.mark.parametrize("option", [{"precision": "bfloat16"}, {"plain": True}, {"device": "cuda"}])
def test_options_that_it_cannot_honour_are_refused(option):
    with pytest.raises(ValueError, match="int8 on the CPU"):
        LocalModel(SMALL, openvino=True, **option)


def test_it_says_what_it_cannot_do_without_loading_anything():
    assert MODEL.unsupported(STORY) is None
    assert "form" in MODEL.unsupported(Request("?", (Text("words", 4),)))
    assert "images=False" in MODEL.unsupported(Request("?", picture=lambda: None))
    assert "adapter" in MODEL.unsupported(Request("?", adapter=Path("adapter.safetensors")))


def test_a_missing_extra_is_named_before_anything_is_converted(monkeypatch, cache):
    monkeypatch.setitem(sys.modules, "openvino", None)
    with pytest.raises(OSError, match=r"\[openvino\]"):
        continuous.ContinuousEngine(SMALL, 1)
    assert not cache.exists()


def test_a_cached_folder_is_made_once_however_many_ask(cache):
    made = []

    def make(folder):
        made.append(folder)
        time.sleep(0.2)
        (folder / "model").write_text("whole")

    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(lambda _: (conversion.made_once("a", make) / "model").read_text(), range(3)))
    assert found == ["whole"] * 3 and len(made) == 1


def test_a_failed_conversion_says_why_and_leaves_nothing(cache):
    def fail(folder):
        (folder / "half").touch()
        conversion.run_python("Converting", "-c", "raise SystemExit('no such architecture')")

    with pytest.raises(OSError, match="(?s)Converting failed.*no such architecture"):
        conversion.made_once("a", fail)
    assert not [path for path in cache.iterdir() if path.is_dir()]
    (cache / "a.partial/half").mkdir(parents=True)  # as a killed process leaves it
    assert not list(conversion.made_once("a", lambda folder: None).iterdir())


@pytest.mark.openvino
def test_telemetry_is_off_from_the_first_import(monkeypatch):
    monkeypatch.delenv("OPENVINO_TELEMETRY_OPTOUT", raising=False)
    # The sender is disarmed, so that nothing leaves the machine even if this test fails.
    program = (
        "import openvino_telemetry as telemetry; from openvino_telemetry.utils.sender import TelemetrySender\n"
        "sent = []; TelemetrySender.send = lambda *arguments: sent.append(arguments)\n"
        "from fastslow.models import continuous; continuous._import('openvino_genai')\n"
        "assert telemetry.Telemetry().opted_out_by_env() and not telemetry.Telemetry().consent and not sent"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.openvino
def test_a_reply_has_the_fields_of_the_other_paths():
    brief = Request("Say hello.", prefill="Hello! How can I help you", max_tokens=20, record_uncertainty=True)
    cut, ended, too_long = ask(CAPITAL, brief, replace(STORY, max_tokens=10_000))
    chat = MODEL.engine().chat
    assert (cut.text, cut.status, cut.output_tokens, cut.log_probabilities) == (" Paris", "truncated", 1, None)
    assert cut.input_tokens == len(chat.encode(chat.render(CAPITAL)))
    assert ended.status == "ok" and "<|" not in ended.text
    assert len(ended.log_probabilities) == ended.output_tokens + 1 and ended.entropies is None
    assert too_long.status == "too_long"
    assert MODEL.made() == {"device": "cpu", "precision": "int8"}


@pytest.mark.openvino
def test_a_thought_that_is_cut_off_has_no_text():
    (reply,) = ask(replace(CAPITAL, prefill="<think>\nThe capital of France is"))
    assert (reply.reasoning, reply.reasoning_tokens, reply.text, reply.status) == (" Paris", 1, "", "truncated")


@pytest.mark.openvino
def test_log_probabilities_are_the_unconverted_models_at_temperature_one():
    (reply,) = ask(replace(STORY, temperature=0.5, top_p=0.5, record_uncertainty=True))
    chat = MODEL.engine().chat
    prompt, written = chat.encode(chat.render(STORY)), chat.tokenizer.encode(reply.text)
    with torch.no_grad():
        logits = weights.load_model(SMALL, torch.float32, torch.device("cpu"))(torch.tensor([prompt + written])).logits
    exact = logits[0, len(prompt) - 1 : -1].log_softmax(-1)[range(len(written)), written].numpy()
    assert np.abs(exact - reply.log_probabilities).mean() < 0.15 < np.abs(exact).mean()


@pytest.mark.openvino
def test_a_seed_decides_a_reply_and_a_smaller_limit_gives_its_start():
    def one(**changes):  # in a batch of its own, since a batch changes the rounding
        return ask(replace(STORY, **changes))[0]

    alone, other, short = one(), one(seed=2), one(max_tokens=6)
    assert one() == alone and other.text != alone.text
    assert alone.text.startswith(short.text) and (short.output_tokens, alone.output_tokens) == (6, 16)
    assert one(temperature=0).text == one(top_p=1e-6).text != alone.text


@pytest.mark.openvino
def test_a_whole_run_repeats_exactly():
    def run():
        local.unload()
        return ask(*(replace(STORY, seed=seed, max_tokens=8 + seed, record_uncertainty=True) for seed in range(7)))

    assert run() == run()


@pytest.mark.openvino
def test_a_conversation_does_not_write_the_same_tokens_twice(monkeypatch):
    engine, limits = MODEL.engine(), []
    requests = [replace(STORY, max_tokens=limit, record_uncertainty=True) for limit in (4, 12, 12, 8)]
    requests.append(replace(requests[-1], seed=2))
    apart, begin = [ask(request)[0] for request in requests], engine._begin
    monkeypatch.setattr(engine, "_begin", lambda free: limits.append(free.limit) or begin(free))
    assert converse(requests) == [apart] and limits == [4, 12, 8]


@pytest.mark.openvino
def test_the_batch_stays_full_and_each_conversation_gets_its_own_replies():
    progress, events, lengths = set(), [], {}

    def conversation(number):
        progress.add(number)
        events.append((0 in progress, len(progress)))
        limit = 50 if number == 0 else 3 + number % 2
        first = yield replace(STORY, seed=number, max_tokens=limit, prefill="Once upon a")
        second = yield CAPITAL
        lengths[number] = (first.output_tokens == limit, second.text)
        progress.remove(number)

    MODEL.converse(map(conversation, range(12)))
    assert lengths == dict.fromkeys(range(12), (True, " Paris"))
    # The short ones all came and went beside the long one.
    assert all(beside for beside, _ in events) and max(size for _, size in events) == MODEL.batch_size
    assert converse([], [CAPITAL], [])[1][0].text == " Paris"


@pytest.mark.openvino
def test_an_error_leaves_nothing_in_the_batch():
    with pytest.raises(ValueError, match="top_p"):
        converse([replace(STORY, max_tokens=500)], [replace(STORY, top_p=2)])
    assert ask(CAPITAL)[0].text == " Paris"
    assert not MODEL.engine().pipeline.has_non_finished_requests()


@pytest.mark.openvino
def test_a_small_cache_delays_replies_and_loses_none(monkeypatch):
    monkeypatch.setattr(continuous, "CACHE_GB", 0)
    genai = continuous._import("openvino_genai")
    scheduler = genai.SchedulerConfig()
    scheduler.num_kv_blocks = 5  # of 32 tokens
    monkeypatch.setattr(genai, "SchedulerConfig", lambda: scheduler)
    engine = continuous.ContinuousEngine(SMALL, 4)
    monkeypatch.setattr(LocalModel, "engine", lambda model: engine)
    stories = [replace(STORY, seed=seed, max_tokens=40, prefill="Once upon a") for seed in range(5)]
    assert [reply.output_tokens for reply in ask(*stories)] == [40] * 5
    with pytest.raises(ValueError, match="outgrew the cache"):
        ask(replace(STORY, prompt="word " * 200))


@pytest.mark.openvino
def test_evaluate_stores_its_replies_and_says_how_they_were_made(tmp_path, monkeypatch):
    questions = tmp_path / "questions.csv"
    questions.write_text("question,answer\nWhat is 2 + 3?,5\nWhat is 4 + 4?,8\n")

    def run(strategies):
        return fastslow.evaluate(SMALL, questions, strategies, openvino=True, max_tokens=8, progress=False)

    records = run(["direct", "vote:2"])
    assert len(records) == 4 and records["text"].str.len().gt(0).all()
    assert records.attrs["made"][0]["precision"] == "int8" and "openvino-genai" in str(records.attrs["made"])
    with pytest.raises(ValueError, match="cannot be asked to think"):
        run(["thinking"])
    monkeypatch.setenv("FASTSLOW_STORE", "frozen")
    assert run(["direct", "vote:2"]).equals(records)
