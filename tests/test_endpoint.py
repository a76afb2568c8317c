import base64
import io
import subprocess
import sys
import threading
import time
import traceback

import pytest
from faulty_server import FaultyServer, completion, error, prompt_of
from PIL import Image

from fastslow import dualvis, store
from fastslow.models.completions import EndpointError

SECRET = "sk-test-0123456789abcdef"


def ask(server, n=1, **options):
    return dualvis.run(
        "m", "generated", n, server.url, **{"stages": ["fast"], "retries": 0, "progress": False} | options
    )


def stored_replies(folder):
    return sum("id" in line for path in store.files(folder) for line in store.read_lines(path))


def test_the_protocol_sends_each_stage_what_it_needs(server):
    server.script = [completion("Answer: C"), completion("Answer: B\nConfidence: 70%"), completion("my checklist")]
    records = dualvis.run("m", "generated", 1, server.url, prices=(1, 10))
    bodies = [body for _, body in server.requests]
    assert list(records["stage"]) == ["baseline", "fast", "deliberate", "final"]
    assert "Answer: B\nConfidence: 70%" in prompt_of(bodies[2])
    assert "Evidence for D" in prompt_of(bodies[2]) and "Evidence for B" not in prompt_of(bodies[2])
    assert "my checklist" in prompt_of(bodies[3]) and "Answer: C" not in prompt_of(bodies[3])
    assert {body["temperature"] for body in bodies} == {0.3}
    url = bodies[3]["messages"][0]["content"][1]["image_url"]["url"]
    assert Image.open(io.BytesIO(base64.b64decode(url.split(",")[1]))).size == (512, 512)
    assert records["cost"].sum() == pytest.approx(4 * 200e-6)
    assert records["confidence"].isna().tolist() == [True, False, True, False]


def test_a_larger_run_pays_only_for_its_new_items(server):
    ask(server, 3)
    assert len(ask(server, 5)) == len(server.requests) == 5
    ask(server, 1, seed=1)
    ask(server, 1, temperature=0)
    assert len(server.requests) == 7


FAILURES = [
    (error(429, "slow down"), "rate_limited"),
    (
        error(429, "Rate limit reached. Add a payment method at /account/billing.", code="rate_limit_exceeded"),
        "rate_limited",
    ),
    (error(402, "too much in flight", {"Retry-After": "0"}), "rate_limited"),
    (error(408, "too slow"), "timeout"),
    (error(503, "busy"), "server_error"),
    (error(200, "upstream broke", code=502), "provider_error"),
    (completion("Answer: A", finish="error"), "provider_error"),
    ((200, b"<html>gateway</html>", {"Content-Type": "text/html"}), "provider_error"),
    ((200, b'{"choices": [', {}), "provider_error"),
    ((200, {"choices": []}, {}), "provider_error"),
    ("hang up", "connection_error"),
]


@pytest.mark.parametrize(("answer", "status"), [*FAILURES, (error(400, "bad image"), "rejected")])
def test_a_failure_is_not_scored_and_is_asked_again_on_the_next_run(server, answer, status):
    server.script = [answer]
    with pytest.warns(UserWarning, match=status):
        records = ask(server, stages=["final"])
    assert list(records["status"]) == [status, "not_run", "not_run"]
    assert records["correct"].isna().all()
    assert set(ask(server, stages=["final"])["status"]) == {"ok"}


@pytest.mark.parametrize("answer", [FAILURES[0][0], FAILURES[5][0], "hang up"])
def test_a_passing_failure_is_retried_within_the_run(server, answer):
    server.script = [answer]
    assert ask(server, retries=1)["answer"][0] == "A"


def test_a_slow_reply_times_out(server):
    server.respond = lambda body: time.sleep(1) or completion()
    with pytest.warns(UserWarning):
        assert ask(server, timeout=0.1)["status"][0] == "timeout"


def test_retry_after_is_obeyed_unless_it_is_very_long(server):
    times = []
    server.respond = lambda body: (
        times.append(time.monotonic()) or error(429, "wait", {"Retry-After": "1" if len(times) == 1 else "999"})
    )
    with pytest.warns(UserWarning):
        ask(server, retries=5)
    assert len(times) == 2 and times[1] - times[0] >= 1


@pytest.mark.parametrize(
    ("answer", "status", "letter"),
    [
        (completion(None), "empty", False),
        (completion(None, refusal="I would say A, but I can't help."), "refused", False),
        (completion("", finish="content_filter"), "filtered", False),
        (error(403, "Your input was flagged by moderation"), "filtered", False),
        (completion(None, finish="length"), "truncated", False),
        (completion("Answer: A\nConfidence: 8", finish="length"), "truncated", True),
        (completion("What a nice picture."), "ok", False),
    ],
)
def test_an_unusable_reply_is_missing_and_is_not_paid_for_twice(server, answer, status, letter):
    server.script = [answer]
    ask(server)
    records = ask(server)
    assert (records["status"][0], len(server.requests)) == (status, 1)
    assert records["correct"].notna()[0] == letter
    assert records["confidence"].isna()[0]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (error(401, "no"), "API key"),
        (error(402, "top up"), "no credit"),
        (error(429, "quota", code="insufficient_quota"), "no credit"),
        (error(200, "top up", code=402), "no credit"),
        (error(404, "No endpoints found"), "retired"),
        (error(400, "m is not a valid model ID"), "retired"),
        (error(400, "temperature", code="unsupported_value"), "settings"),
    ],
)
def test_a_hopeless_run_stops_at_once(server, answer, cause):
    server.respond = lambda body: answer
    with pytest.raises(EndpointError, match=cause):
        ask(server, 30, retries=3, concurrency=2)
    assert len(server.requests) <= 2


def test_a_dead_endpoint_is_given_up(server):
    server.respond = lambda body: error(500, "down")
    with pytest.raises(EndpointError, match="in a row"):
        ask(server, 200, images=False)
    assert len(server.requests) < 60


def test_replies_in_flight_are_kept_when_the_run_stops(server, own_folder):
    arrived = threading.Barrier(4)

    def respond(body):
        return error(402, "top up") if arrived.wait(20) == 0 else time.sleep(0.2) or completion()

    server.respond = respond
    with pytest.raises(EndpointError):
        ask(server, 4, concurrency=4)
    assert stored_replies(own_folder) == 3


def test_concurrency_is_reached_and_not_passed(server):
    together, flying, peaks = threading.Barrier(5), [], []

    def respond(body):
        flying.append(1)
        peaks.append(len(flying))
        together.wait(20)
        flying.pop()
        return completion()

    server.respond = respond
    assert set(ask(server, 15, concurrency=5)["status"]) == {"ok"}
    assert max(peaks) == 5


def test_the_spending_cap_is_kept_and_the_run_can_go_on(server):
    server.respond = lambda body: completion(cost=0.1)
    with pytest.raises(EndpointError, match="spending cap"):
        ask(server, 20, max_cost=0.75, concurrency=16)
    assert len(server.requests) == 7
    assert ask(server, 20, max_cost=2)["cost"].sum() == pytest.approx(2)
    assert len(server.requests) == 20


def test_one_cap_covers_several_runs(server):
    server.respond = lambda body: completion(cost=0.1)
    ask(server, 3, max_cost=0.5)
    with pytest.raises(EndpointError, match="spending cap"):
        ask(server, 3, max_cost=0.5, seed=1)
    assert len(server.requests) == 5


def test_a_question_with_no_picture_is_not_told_to_look_at_one(server, tmp_path):
    (tmp_path / "q.csv").write_text("question,A,B,answer,N\nIs 91 prime?,yes,no,no,7\n")
    records = dualvis.run("m", tmp_path / "q.csv", base_url=server.url)
    prompts = [prompt_of(body) for _, body in server.requests]
    assert "B. no\nThink carefully" in prompts[0] and not any("image" in prompt for prompt in prompts)
    assert list(records["correct"].dropna()) == [False] * 3


def test_a_cap_is_not_ignored_when_the_cost_is_unknown(server):
    with pytest.raises(EndpointError, match="reports no cost"):
        ask(server, 20, max_cost=1)
    assert len(server.requests) == 1


def test_a_killed_run_loses_and_repeats_no_finished_reply(server, own_folder):
    release = threading.Event()
    server.script = [completion()] * 13
    server.respond = lambda body: release.wait(60) and completion()
    code = f"from fastslow import dualvis; dualvis.run('m', 'generated', 10, {server.url!r}, concurrency=4)"
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.DEVNULL) as process:
        deadline = time.monotonic() + 60
        while (len(server.requests) < 17 or stored_replies(own_folder) < 13) and time.monotonic() < deadline:
            time.sleep(0.05)
        process.kill()
    release.set()
    server.requests.clear()
    assert set(dualvis.run("m", "generated", 10, server.url)["status"]) == {"ok"}
    assert len(server.requests) == 40 - 13


def test_no_key_or_account_header_goes_to_another_host(server, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENROUTER_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(name, SECRET)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Gateway: {SECRET}\nauthorization: Bearer {SECRET}")
    ask(server)
    assert SECRET not in str(server.requests[0][0])


def test_a_key_does_not_follow_a_redirect(server, monkeypatch):
    monkeypatch.setenv("MY_KEY", SECRET)
    with FaultyServer() as other:
        server.script = [(307, b"", {"Location": f"{other.url}/chat/completions"})]
        ask(server, api_key_env="MY_KEY")
        assert SECRET not in str(other.requests[0][0])


def test_a_named_key_is_sent_and_never_written_down(server, monkeypatch, own_folder):
    monkeypatch.setenv("MY_KEY", SECRET)
    server.script = [completion(f"Answer: A {SECRET}"), error(401, f"Incorrect API key: {SECRET}")]
    with pytest.raises(EndpointError) as caught:
        ask(server, 2, api_key_env="MY_KEY", concurrency=1)
    assert server.requests[0][0]["Authorization"] == f"Bearer {SECRET}"
    assert SECRET not in "".join(traceback.format_exception(caught.value))
    assert stored_replies(own_folder) == 1
    assert SECRET not in store.files(own_folder)[0].read_text()


def test_a_key_in_the_address_is_refused_without_being_repeated(server):
    with pytest.raises(ValueError, match="plain address") as caught:
        dualvis.run("m", "generated", 1, f"{server.url}?key={SECRET}")
    assert SECRET not in str(caught.value)


def test_selective_deliberation_skips_the_calls(server):
    server.script = [completion("Answer: B\nConfidence: 90%"), completion("Answer: B\nConfidence: 89%")]
    records = ask(server, 2, stages=["final"], threshold=0.9, concurrency=1)
    final = records[records["stage"] == "final"]
    assert len(server.requests) == 4
    assert list(zip(final["status"], final["answer"], strict=True)) == [("skipped", "B"), ("ok", "A")]


def test_rotated_answers_and_probabilities_come_back_in_the_original_order(server):
    rivals = [{"token": " A", "logprob": -0.2231}, {"token": "B", "logprob": -1.6094}, {"token": "C", "logprob": -9999}]
    logprobs = {"content": [{"token": "Answer"}, {"token": ":"}, {"token": " A", "top_logprobs": rivals}]}
    server.script = [completion("Answer: A", logprobs=logprobs)]
    (row,) = ask(server, stages=["rotated1"], logprobs=True).itertuples()
    assert row.answer == "B"
    assert row.probabilities == pytest.approx([0, 0.8, 0.2, 0], abs=1e-4)
    assert row.probability == pytest.approx(0.8, abs=1e-4)


@pytest.mark.parametrize(
    "wrong", [{"n": 0}, {"n": 1.5}, {"threshold": 90}, {"temperature": -1}, {"stages": ["slow"]}, {"concurency": 2}]
)
def test_bad_arguments_are_refused_before_any_request(server, wrong):
    with pytest.raises(ValueError, match=next(iter(wrong)).removesuffix("s")):
        ask(server, **wrong)
    assert not server.requests
