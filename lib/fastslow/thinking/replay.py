"""Replay a stopping policy on the Qwen3 reasoning traces that Zheng and colleagues recorded for AutoTTS.

The traces are fetched and never kept. What is stored is a policy's right answers and tokens on each problem.
"""

import json
import math
import random
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from fastslow import sources
from fastslow.store import Entry, Put, Row

MODELS = ("Qwen3-0.6B", "Qwen3-1.7B", "Qwen3-4B", "Qwen3-8B")
CONTESTS = {"aime24": "AIME 2024", "aime25": "AIME 2025", "hmmt25": "HMMT 2025"}
TRACES = 128  # recorded for each problem
STEP = 500  # tokens between probes
UNREADABLE = 0  # the code of "ERR", which the files hold where no answer could be read
MOST_SHUFFLES = 1000
FOLDER = "thinking"
METHOD = 1  # raise this when a change to the replay can change its results


@dataclass(frozen=True)
class Policy:
    """How many traces to read, how far, and how to count their votes. A setting of 0 is off."""

    most: int = 64  # traces, at most
    lead: float = 0  # stop when the first answer is this many votes ahead of the second
    budget: float = 0  # tokens by which the lead that is needed has fallen to nothing
    confidence: float = 0  # stop when the first answer is this likely to be more common than the second
    depth: float = 0  # cut a trace at this many tokens, and take its probe
    patience: float = 0  # cut a trace when this many probes in a row are the same
    agree: float = 0  # the same, but only if they give the leading answer
    prune: float = 0  # drop a trace, with no vote, at this multiple of the shortest finished one
    power: float = 0  # a vote weighs (10,000 / its tokens) to this power

    def __post_init__(self) -> None:
        check_settings(self)


def settings(policy: Policy) -> Row:
    """The settings that are on, which are the address of a policy's results."""
    names = ("most", "lead", "budget", "confidence", "depth", "patience", "agree", "prune", "power")
    return {name: getattr(policy, name) for name in names if getattr(policy, name) != 0}


def describe(policy: Policy) -> str:
    """Such as "most 16, lead 3"."""
    return ", ".join(f"{name} {value:.12g}" for name, value in settings(policy).items())


def check_settings(policy: Policy) -> None:
    """Refuse a policy that cannot be replayed."""
    for name, value in settings(policy).items():
        if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < math.inf:
            raise ValueError(f"A policy's {name} must be a number, 0 or more; it is {value!r}.")
    if not isinstance(policy.most, int) or not 1 <= policy.most <= TRACES:
        raise ValueError(f"A policy's most must be a whole number from 1 to {TRACES}; it is {policy.most}.")
    if policy.confidence >= 1 or policy.power > 10 or 0 < policy.prune < 1:
        raise ValueError("A policy's confidence must be below 1, its power at most 10, and its prune 0 or at least 1.")
    if policy.budget and not policy.lead:
        raise ValueError("A policy's budget lowers its lead, so it needs one.")


def policy_from(given: Row) -> Policy:
    """A policy from a chapter's parameter, where a name may be misspelt."""
    if unknown := set(given) - set(vars(Policy())):
        raise ValueError(f"A policy has no setting {unknown.pop()!r}. Its settings are {', '.join(vars(Policy()))}.")
    return Policy(**given)


@dataclass(frozen=True)
class Traces:
    """One model's traces on one contest. Answers are whole numbers that stand for a problem's distinct strings."""

    probes: np.ndarray  # [problem, trace, step]; after a trace's end, its final answer
    streaks: np.ndarray  # [problem, trace, step]: how many probes in a row have been this one; 0 if it is unreadable
    tokens: np.ndarray  # [problem, trace]
    gold: np.ndarray  # [problem]

    @classmethod
    def of(cls, problems: Sequence[dict[str, Any]]) -> Traces:
        """From the authors' format, in which a trace is [probes, tokens, final answer]."""
        every = [trace for problem in problems for trace in problem["each_branch"]]
        steps = 1 + max(max(len(seen), tokens // STEP) for seen, tokens, _ in every)
        rows, gold = [], []
        for problem in problems:
            codes = {"ERR": UNREADABLE}
            gold.append(codes.setdefault(problem["gold_answer"], len(codes)))
            for seen, _, final in problem["each_branch"]:
                rows.append([codes.setdefault(each, len(codes)) for each in seen + [final] * (steps - len(seen))])
        probes = np.array(rows, np.int16).reshape(len(problems), -1, steps)
        streaks = np.ones_like(probes)
        for step in range(1, steps):
            streaks[..., step] += streaks[..., step - 1] * (probes[..., step] == probes[..., step - 1])
        lengths = np.reshape([tokens for _, tokens, _ in every], probes.shape[:2])
        return cls(probes, streaks * (probes != UNREADABLE), lengths, np.array(gold))


def read(
    traces: Traces, which: tuple[np.ndarray, np.ndarray], policy: Policy, leader: np.ndarray, shortest: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Read one more trace in each run. Gives its answer, its vote's weight, its cost, and whether it finished."""
    length = traces.tokens[which]
    last = traces.probes.shape[2]
    steps = np.full(len(length), min(last, math.ceil(policy.depth / STEP) or last))
    if policy.patience or policy.agree:
        streaks = traces.streaks[which]
        settled = streaks >= (policy.patience or np.inf)
        settled |= (streaks >= (policy.agree or np.inf)) & (traces.probes[which] == leader[:, None])
        steps = np.minimum(steps, np.where(settled.any(axis=1), settled.argmax(axis=1) + 1, last))
    cost = np.minimum(length, STEP * steps)
    allowed = STEP * np.ceil(policy.prune * shortest / STEP) if policy.prune else np.inf
    pruned = cost > allowed
    cost = np.minimum(cost, allowed)
    finished = cost == length
    answer = traces.probes[(*which, np.where(finished, last, steps) - 1)]
    votes = finished | (~pruned & (answer != UNREADABLE))
    return answer, votes * (10_000 / cost) ** policy.power, cost, finished


def stops(policy: Policy, first: np.ndarray, second: np.ndarray, spent: np.ndarray) -> np.ndarray:
    """Whether each run stops, given the votes of its first two answers and the tokens that it has spent."""
    stop = np.zeros(len(spent), bool)
    if policy.lead:
        stop |= first - second >= policy.lead * (1 - spent / (policy.budget or np.inf))
    if policy.confidence:
        stop |= 1 - special.betainc(first + 1, second + 1, 0.5) > policy.confidence
    return stop


def play(traces: Traces, policy: Policy, orders: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Run every problem in every order of its traces at once. Gives right and tokens, each as [problem, order]."""
    problem, order = np.indices((len(traces.gold), len(orders))).reshape(2, -1)
    runs = len(problem)
    answers = np.zeros((runs, policy.most), np.int16)
    weights = np.zeros((runs, policy.most))
    support = np.zeros((runs, policy.most))  # all the votes for each trace's answer
    leader, spent, shortest = np.full(runs, UNREADABLE), np.zeros(runs), np.full(runs, np.inf)
    going = np.arange(runs)
    for turn in range(policy.most):
        which = problem[going], orders[order[going], turn]
        answer, weight, cost, finished = read(traces, which, policy, leader[going], shortest[going])
        spent[going] += cost
        shortest[going] = np.minimum(shortest[going], np.where(finished, cost, np.inf))
        answers[going, turn], weights[going, turn] = np.where(weight > 0, answer, -1), weight

        so_far = going, slice(turn + 1)
        same = answers[so_far] == answer[:, None]
        support[so_far] = np.where(same, (same * weights[so_far]).sum(axis=1, keepdims=True), support[so_far])
        leader[going] = answers[going, support[so_far].argmax(axis=1)]  # of equals, the one that was voted for first
        first = support[so_far].max(axis=1)
        second = (support[so_far] * (answers[so_far] != leader[going, None])).max(axis=1)
        going = going[~stops(policy, first, second, spent[going])]
    return (leader == traces.gold[problem]).reshape(-1, len(orders)), spent.reshape(-1, len(orders))


def shuffled(shuffles: int, count: int = TRACES) -> np.ndarray:
    """Orders in which to meet the traces. The first 100 are the authors'."""
    orders = [list(range(count)) for _ in range(shuffles)]
    for seed, order in enumerate(orders):
        random.Random(seed).shuffle(order)
    return np.array(orders)


def _source(model: str, contest: str) -> sources.Source:
    return sources.listed(f"autotts/{model}/{contest}.json")


def load(model: str, contest: str) -> Traces:
    """Fetch one model's traces on one contest."""
    return Traces.of(json.loads(_source(model, contest).fetch().read_bytes()))


def totals(traces: Traces, policy: Policy, orders: np.ndarray) -> Row:
    """What is stored: each problem's right answers and tokens, summed over the orders."""
    right, tokens = play(traces, policy, orders)
    sums = {"right": right.sum(axis=1).tolist(), "tokens": tokens.sum(axis=1).astype(int).tolist()}
    return {"policy": settings(policy)} | sums


def entry(model: str, contest: str, shuffles: int) -> Entry:
    """Where the policies' results on one file of traces are stored."""
    sha256 = _source(model, contest).sha256
    key = {"model": model, "contest": contest, "traces": sha256, "shuffles": shuffles, "method": METHOD}
    return Entry(FOLDER, f"replay {model} {contest}", key, model_run=False)


def _stored(policies: Iterable[Policy], model: str, contest: str, shuffles: int) -> dict[str, Row]:
    by_id = {describe(policy): policy for policy in policies}

    def make(missing: list[str], put: Put) -> None:
        traces, orders = load(model, contest), shuffled(shuffles)
        for identity in missing:
            put(identity, totals(traces, by_id[identity], orders))

    return entry(model, contest, shuffles).completed(by_id, make, ("numpy",))


def _check_names(what: str, given: Sequence[str], known: Collection[str]) -> None:
    if not given or len(set(given)) < len(given) or not set(given) <= set(known):
        raise ValueError(f"The {what} must be one or more of {', '.join(known)}, each once; they are {given}.")


def scores(policies: Iterable[Policy], models: Sequence[str], contests: Sequence[str], shuffles: int) -> pd.DataFrame:
    """A row for each policy, model and problem, with its mean accuracy and tokens. Only what is not stored is run."""
    _check_names("models", models, MODELS)
    _check_names("contests", contests, CONTESTS)
    if not isinstance(shuffles, int) or not 1 <= shuffles <= MOST_SHUFFLES:
        raise ValueError(f"shuffles must be from 1 to {MOST_SHUFFLES:,}; it is {shuffles}.")
    identities = {describe(policy): policy for policy in policies}
    rows = []
    for model, contest in product(models, contests):
        stored = _stored(identities.values(), model, contest, shuffles)
        for identity in identities:
            for at, (right, tokens) in enumerate(
                zip(stored[identity]["right"], stored[identity]["tokens"], strict=True)
            ):
                rows.append((identity, model, contest, f"{contest}/{at}", right / shuffles, tokens / shuffles))
    return pd.DataFrame(rows, columns=["policy", "model", "contest", "problem", "accuracy", "tokens"])
