"""Part IV's tasks, which must score stored replies with no data at hand, and its comparisons."""

import json
import re
from hashlib import sha256

import pandas as pd
import pytest
import sweep
from faulty_server import completion, error, prompt_of
from hypothesis import given
from hypothesis import strategies as st

from fastslow import evaluate, sources, stats, store
from fastslow.evaluation.items import Item, Question
from fastslow.resources import ROOT
from fastslow.stats import estimates
from fastslow.thinking import questions, verification
from fastslow.thinking.outcomes import Outcomes, at_equal_cost, detectable
from fastslow.thinking.questions import SPLITS, to_the_cent

KINDS = [f"kind {number}" for number in range(7)] + [questions.UNANSWERABLE]


@pytest.fixture
def made_up(tmp_path, monkeypatch):
    """A file in GSM-Plus's layout, and an empty folder of published results."""
    rows = [
        {"seed_question": f"Seed {seed}", "perturbation_type": kind, "question": f"Halve {seed}, {kind}?"}
        | {"answer": "None" if kind == questions.UNANSWERABLE else f"{seed}/2"}
        for seed in range(110)
        for kind in KINDS
    ]
    path = tmp_path / "plus.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    monkeypatch.setenv("FASTSLOW_DATA", str(tmp_path))
    monkeypatch.setattr(sources, "GSM_PLUS", sources.Source(path.name, "", sha256(path.read_bytes()).hexdigest()))
    monkeypatch.setattr(store, "PUBLISHED", tmp_path / "published")
    yield path
    forget_the_data()


def forget_the_data():
    for task in SPLITS["gsm_plus"].values():
        vars(task).pop("fetched", None)


def test_the_published_splits_share_no_seed_question():
    splits = SPLITS["gsm_plus"]
    validation, test = splits["validation"].items(210), splits["test"].items(420)
    seeds = [{item.cluster for item in items} for items in (validation, test, splits["unanswerable"].items(200))]
    assert [len(each) for each in seeds] == [100, 200, 200] and not seeds[0] & seeds[1] and seeds[1] == seeds[2]
    kinds = [item.subject for item in test]
    assert len(set(kinds)) == 7 and all(59 <= kinds.count(kind) <= 61 for kind in kinds)
    assert len({item.hash for item in validation + test}) == 630


def test_stored_replies_are_scored_without_the_data_and_no_question_is_stored(made_up, server, own_folder):
    def halved(body):
        return completion(f"Answer: {int(prompt_of(body).split()[1].strip(',')) / 2} apples")

    server.respond = halved
    first = evaluate("m", "gsm_plus", ["direct"], 12, server.url)
    made_up.write_text("")
    forget_the_data()
    assert evaluate("m", "gsm_plus", ["direct"], 12, server.url).equals(first) and len(server.requests) == 12
    assert first["correct"].all() and first["cluster"].nunique() == 10
    assert not any("Halve" in path.read_text() for path in store.files(own_folder))


def test_declining_is_right_only_where_a_fact_is_missing(made_up, server):
    server.respond = lambda body: completion("It gives 4 bags.\nAnswer: This cannot be determined.")
    assert evaluate("m", "gsm_plus", ["working"], 3, server.url, split="unanswerable")["correct"].all()
    assert not evaluate("m", "gsm_plus", ["working"], 3, server.url)["correct"].any()


def test_verifying_lists_the_questions_again(made_up):
    SPLITS["gsm_plus"]["test"].items(1)
    assert [check.outcome for check in verification.checks(1)] == ["ok"]


@given(st.integers(-(10**6), 10**6), st.integers(1, 9))
def test_a_fraction_matches_its_rounded_value_and_not_the_next_cent(numerator, denominator):
    value = numerator / denominator
    assert to_the_cent(f"{numerator}/{denominator}") == to_the_cent(f"{value:.2f}") != to_the_cent(f"{value + 0.02:f}")


def test_a_choice_is_read_by_its_letter():
    task, item = SPLITS["commonsense_qa"]["test"], Item.of("1", Question("Which?", ("dog", "cat"), "B"), "")
    assert task.is_right(item, task.read(item, "Answer: \\boxed{B}", False))
    assert not task.is_right(item, task.read(item, "Answer: A. dog", False))


@given(st.lists(st.integers(1, 5000), min_size=1, max_size=6, unique=True), st.floats(0, 6000))
def test_a_mixture_of_budgets_spends_the_cost_that_it_is_given_or_else_the_nearest(spent, cost):
    tokens = pd.DataFrame([spent])
    assert at_equal_cost(tokens, tokens, cost).item() == pytest.approx(min(max(cost, min(spent)), max(spent)))


def test_the_detectable_difference_has_about_the_power_that_it_claims():
    first, second = [1] * 30 + [0] * 30 + [1] * 340, [0] * 30 + [1] * 30 + [1] * 340
    gap = detectable(estimates.accuracy_difference(first, second, 0.04), 800)
    assert stats.mcnemar_power(800, 0.075 + gap / 2, 0.075 - gap / 2) == pytest.approx(0.8, abs=0.03)


@pytest.fixture
def sums(tmp_path):
    path = tmp_path / "sums.csv"
    path.write_text("question,answer\n" + "".join(f"What is {k} + 1?,{k + 1}\n" for k in range(12)))
    return str(path)


def test_a_question_with_a_failed_request_is_left_out_of_every_strategy(server, sums):
    server.script = [error(500, "down")]
    with pytest.warns(UserWarning, match="server_error"):
        outcomes = Outcomes.of(evaluate("m", sums, ["direct", "working"], None, server.url, retries=0))
    assert outcomes.left_out == 1 and outcomes.summary()["n"].tolist() == [11, 11]


def test_the_chapter_compares_a_readers_endpoint_on_their_file_with_its_cost(server, sums):
    def reply(body):
        right = int(prompt_of(body).split()[2]) + 1
        if body.get("chat_template_kwargs", {}).get("enable_thinking"):
            return completion(f"Answer: {right}", usage={"completion_tokens": 90}, message={"reasoning": "Add."})
        return completion(f"Answer: {right if right > 9 else 0}")

    server.respond = reply
    values = {"model": "m", "base_url": server.url, "data": sums, "strategies": ["vote:3", "check"], "budgets": [128]}
    paragraphs, published = sweep.read_page("thinking", values | {"options": {"prices": [1, 10], "server": "vllm"}})
    text = "\n".join(paragraphs)
    assert not published and re.search(r"thinking − working 90 against 10 \+75\.0", text)
    assert re.search(r"vote:3 25\.0% \(.{10,16}\) 30 300 0 0\.600", text)


def test_the_chapter_leaves_out_what_a_plain_endpoint_cannot_do(server, sums):
    with pytest.warns(UserWarning, match="switch"):
        paragraphs, _ = sweep.read_page("thinking", {"model": "m", "base_url": server.url, "data": sums})
    assert len(server.requests) == 3 * 12 and any("are left out. Unless" in text for text in paragraphs)


def test_the_chapter_shows_needless_refusals_beside_the_right_ones(made_up, server, monkeypatch):
    def reply(body):
        thinks = body.get("chat_template_kwargs", {}).get("enable_thinking")
        return completion("Answer: This cannot be determined." if thinks else "Answer: 1")

    server.respond = reply
    monkeypatch.setattr(store, "parameters_file", lambda chapter: ROOT / f"results/parameters/{chapter}.json")
    values = {"model": "m", "base_url": server.url, "n": 10, "unanswerable": 10, "strategies": [], "budgets": []}
    text = "\n".join(sweep.read_page("thinking", values | {"options": {"server": "vllm"}})[0])
    assert re.search(r"thinking 100\.0% \(.{10,16}\) 10 100\.0%\s+working 0\.0% \(.{10,16}\) 10 0\.0%", text)
    assert re.search(r"declining \+100\.0", text)
