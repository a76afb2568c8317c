"""Ways of asking a question. Each is a generator that yields `Call`s, is sent their `Response`s, and returns one."""

import math
import re
from collections.abc import Callable, Generator
from dataclasses import dataclass, replace

from fastslow.models.forms import REPLIED

ANSWER_LINE = 'End with a line of the form "Answer: ...".'
DIRECT = 'Give only the final answer, with no working, in the form "Answer: ...".'
WORKING = f"Work it out step by step. {ANSWER_LINE}"
HOW_SURE = 'Then add a line of the form "Confidence: ...%".'
# After a bare "Answer:", a model whose thought was stopped goes on working.
TIME_IS_UP = "Time is up. I will give my best answer now, with no working."
FORCED_ANSWER = "Answer: \\boxed{"
FORCED_TOKENS = 32  # enough for an answer, and too few for more working
# A thought that begins so does not spend its first hundred tokens on repeating the question.
TO_THE_POINT = "Okay, no need to restate the problem. Straight to the calculation, one short line for each step:"
MOST_VOTES = 256


@dataclass(frozen=True)
class Call:
    """One request about a question. The model sees `before`, the question, and then `instruction`."""

    instruction: str = ""
    before: str = ""
    thinking: bool | None = None  # None leaves the model's thinking switch as it is
    prefill: str = ""  # text that the reply must continue
    max_tokens: int | None = None  # None takes the run's limit
    sample: int = 0  # calls that are alike in every way share one reply, so number those that should not


@dataclass(frozen=True)
class Response:
    """A reply, with the answer and the confidence that were read from it."""

    text: str = ""
    reasoning: str = ""
    status: str = "ok"
    answer: str | None = None
    confidence: float | None = None
    log_probability: float | None = None  # the mean over the call's tokens, where the back end gives them

    @property
    def probability(self) -> float:
        """The geometric mean of the probabilities of the call's tokens."""
        if self.log_probability is None:
            raise ValueError("This strategy needs the probabilities of a reply's tokens, and the back end gave none.")
        return math.exp(self.log_probability)


@dataclass(frozen=True)
class Asked:
    """What a strategy knows of its question. It is never told the right answer."""

    name: str
    text: Callable[[], str]  # the question as the model sees it
    same: Callable[[str, str], bool]  # whether two answers agree


Calls = Generator[Call, Response, Response | None]
Strategy = Callable[[Asked], Calls]


def as_written(response: Response) -> str:
    """A response as a prefill, with its thought if it has one."""
    return f"<think>\n{response.reasoning}\n</think>\n{response.text}" if response.reasoning else response.text


def direct(question: Asked) -> Calls:
    """The answer alone."""
    return (yield Call(DIRECT, thinking=False))


def working(question: Asked) -> Calls:
    """Step by step, with thinking off."""
    return (yield Call(WORKING, thinking=False))


def thinking(question: Asked) -> Calls:
    """The model's own thinking. A thought that is cut off gives no answer."""
    return (yield Call(WORKING, thinking=True))


def forced_answer(thought: Response) -> Generator[Call, Response, Response]:
    """The answer that the model gives when its unfinished thought is closed for it."""
    forced = Response(text=FORCED_ANSWER, reasoning=f"{thought.reasoning}\n\n{TIME_IS_UP}")
    rest = yield Call(WORKING, thinking=True, prefill=as_written(forced), max_tokens=FORCED_TOKENS)
    return replace(rest, reasoning=thought.reasoning)


def thinking_within(budget: int) -> Strategy:
    """Thinking that is stopped after `budget` tokens, when an answer is forced."""

    def strategy(question: Asked) -> Calls:
        thought = yield Call(WORKING, thinking=True, max_tokens=budget)
        if thought.status != "truncated":
            return thought
        if thought.text:  # the thought ended in time, and only the reply after it was cut
            return (yield Call(WORKING, thinking=True, prefill=as_written(thought)))
        return (yield from forced_answer(thought))

    return strategy


def thinking_until_sure(opening: str, threshold: float, patience: int, budget: int, step: int = 128) -> Strategy:
    """Thinking from an `opening`, with a trial answer every `step` tokens. Its probability is the confidence.

    It stops once `patience` trials in a row agree and reach the `threshold`, or the thought or the `budget` ends.
    """

    def strategy(question: Asked) -> Calls:
        thought = Response(reasoning=opening)
        sure: list[str] = []  # the latest trial answers, if they were sure and agreed
        for _ in range(math.ceil(budget / step)):
            thought = yield Call(WORKING, thinking=True, prefill=f"<think>\n{thought.reasoning}", max_tokens=step)
            if thought.status not in (*REPLIED, "empty"):  # a model may end its turn without closing its thought
                return thought
            trial = yield from forced_answer(thought)
            if trial.answer is None or trial.probability < threshold:
                sure = []
            else:
                sure = [answer for answer in sure if question.same(answer, trial.answer)] + [trial.answer]
            if len(sure) >= patience or thought.text or thought.status != "truncated":
                break
        return replace(trial, confidence=trial.probability if trial.answer else None)

    return strategy


def vote(size: int, instruction: str = WORKING) -> Strategy:
    """The commonest answer of `size` workings, and the earliest of any that tie. Its share is the confidence."""

    def strategy(question: Asked) -> Calls:
        responses = []
        for sample in range(size):
            responses.append((yield Call(instruction, thinking=False, sample=sample)))
        answers = [response.answer for response in responses if response.answer is not None]

        def support(response: Response) -> int:
            return sum(question.same(response.answer, other) for other in answers) if response.answer else 0

        winner = max(responses, key=support)
        return replace(winner, confidence=support(winner) / size if answers else None)

    return strategy


def check(question: Asked) -> Calls:
    """DualVis's three stages in free text: a quick answer, a check of it, and a final answer."""
    fast = yield Call(f"Answer quickly and intuitively. {DIRECT} {HOW_SURE}", thinking=False)
    first = f"Your first reply was:\n{fast.text}\n"
    deliberation = yield Call(
        f"{first}Check it. Give the evidence for and against it and its alternatives, say what it assumed, and name "
        "the error that you may have made.",
        thinking=False,
    )
    final = f"{first}Your deliberation was:\n{deliberation.text}\nGiven your deliberation, give your final answer."
    return (yield Call(f"{final} {ANSWER_LINE} {HOW_SURE}", thinking=False))


def prompt(text: str) -> Strategy:
    """One call with your own words. The question goes where they have {question}, or else before them."""
    before, marked, after = text.partition("{question}")

    def strategy(question: Asked) -> Calls:
        return (yield Call(after, before) if marked else Call(text))

    return strategy


# The chapter "When should a model stop thinking?" picks these settings.
adaptive = thinking_until_sure(TO_THE_POINT, threshold=0.99, patience=2, budget=1024)
PLAIN: dict[str, Strategy] = {
    "direct": direct,
    "working": working,
    "thinking": thinking,
    "check": check,
    "adaptive": adaptive,
}


def named(name: str) -> Strategy:
    """The built-in strategy of this name."""
    if name in PLAIN:
        return PLAIN[name]
    if budget := re.fullmatch(r"thinking:([1-9]\d{0,6})", name):
        return thinking_within(int(budget[1]))
    if (size := re.fullmatch(r"vote:([1-9]\d{0,2})", name)) and int(size[1]) <= MOST_VOTES:
        return vote(int(size[1]))
    raise ValueError(
        f"There is no strategy {name!r}. The built-in ones are {', '.join(PLAIN)}, thinking:BUDGET, and vote:K for K "
        f"up to {MOST_VOTES}."
    )


def possible_calls(strategy: Strategy) -> list[Call]:
    """The calls that a built-in strategy makes if every reply is cut off, which are all the kinds that it can make."""
    calls = strategy(Asked("", lambda: "", lambda one, other: one == other))
    made = [next(calls)]
    try:
        while True:
            made.append(calls.send(Response(status="truncated")))
    except StopIteration:
        return made
