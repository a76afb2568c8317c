"""A trained model learns from its own attempts. Only a checker and the rewards judge them: there is no teacher."""

import copy
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid
from tqdm import trange

from fastslow.dualseq.actions import DECLINE
from fastslow.dualseq.model import DualModel
from fastslow.dualseq.semantics import END, RMV_S
from fastslow.dualseq.solver import Attempt, Solver
from fastslow.dualseq.tasks import Puzzle
from fastslow.dualseq.tasks.search import Path, Search
from fastslow.dualseq.traces import losses, responses
from fastslow.hardware import best_device
from fastslow.models.precision import autocast
from fastslow.store import Row

CURRICULUM = (8, 12, 16, 20, 24)  # the largest number in a puzzle
WRONG_LIMIT = 0.02  # of wrong answers to right ones: the paper's
PUZZLES_A_STEP = 16  # puzzles in a step


def _removals(attempt: Attempt) -> list[tuple[int, bool, bool]]:
    """For each removal: the length of T after it, whether it took back a new failure, and whether it emptied S."""
    assert isinstance(attempt.task, Search)
    path, found, repeats = Path(attempt.task, attempt.puzzle), [], 0
    for length, token in enumerate(attempt.tokens[attempt.start :], attempt.start + 1):
        failed = token == RMV_S and not path.winning() and not (path.state and path.task.is_goal(path.state))
        path.follow([token])
        if token == RMV_S:
            found.append((length, failed and path.repeats == repeats, len(path.states) == 1))
            repeats = path.repeats
    return found


@dataclass(frozen=True)
class Rewards:
    """What an attempt is worth, after the paper's A.4. Call it on one."""

    solved: float = 1.0
    declined: float = 0.0
    unfinished: float = -0.5
    wrong: float = -1.0
    attempt: float = -0.05  # for each move that is removed
    retraction: float = 0.02  # added where the move was false or losing, and had not been tried before

    def __post_init__(self) -> None:
        if self.attempt + self.retraction > 0:
            raise ValueError(
                "The credit for a retraction must not exceed the cost of an attempt, or failing would pay."
            )

    def key(self) -> Row:
        """Its part of a store key."""
        return {
            "solved": self.solved,
            "declined": self.declined,
            "unfinished": self.unfinished,
            "wrong": self.wrong,
            "attempt": self.attempt,
            "retraction": self.retraction,
        }

    def __call__(self, attempt: Attempt) -> float:
        removals = sum(self.attempt + self.retraction * failed for _, failed, _ in _removals(attempt))
        return float(getattr(self, attempt.outcome) + removals)


def given_up(attempt: Attempt, patience: int) -> Attempt:
    """The attempt as far as its first empty S after `patience` removals, and then a refusal. A shorter one is kept."""
    for length, _, emptied in _removals(attempt)[patience - 1 :]:
        if emptied:
            return replace(attempt, tokens=[*attempt.tokens[:length], DECLINE, END])
    return attempt


def dpo_loss(margin: Tensor, beta: float) -> Tensor:
    """`margin` is how much more the better attempt's log-probability has risen than the worse one's."""
    return -logsigmoid(beta * margin)


def ipo_loss(margin: Tensor, beta: float) -> Tensor:
    """Unlike DPO, it aims at a fixed margin."""
    return (margin - 1 / (2 * beta)) ** 2


PREFERENCE_LOSSES = {"dpo": dpo_loss, "ipo": ipo_loss}


@dataclass(frozen=True)
class Stage:
    """One stage of learning from rewards."""

    method: str = "imitation"  # of the best attempt at each puzzle; or "dpo" or "ipo", on the best and the worst
    rounds: int = 16
    puzzles: int = 256  # in a round
    samples: int = 2  # attempts at each
    rate: float = 0.00003
    decline_rate: float = 0.005  # of the one output that is new. The others are left as they are
    beta: float = 0.1
    weighted: bool = False  # each pair by the gap between its rewards
    curriculum: bool = False
    patience: int = 10  # removals after which an attempt may be cut short with a refusal

    def __post_init__(self) -> None:
        if self.method not in ("imitation", *PREFERENCE_LOSSES):
            raise ValueError(f'method must be "imitation", "dpo" or "ipo", not {self.method!r}.')
        if min(self.rounds, self.puzzles, self.samples - 1, self.patience) < 1 or not min(self.rate, self.beta) > 0:
            raise ValueError("rounds, puzzles and patience must be at least 1, samples 2, and rate and beta above 0.")

    def key(self) -> Row:
        """Its part of a store key."""
        return {
            "method": self.method,
            "rounds": self.rounds,
            "puzzles": self.puzzles,
            "samples": self.samples,
            "rate": self.rate,
            "decline_rate": self.decline_rate,
            "beta": self.beta,
            "weighted": self.weighted,
            "curriculum": self.curriculum,
            "patience": self.patience,
        }


def thought_log_probabilities(model: DualModel, attempts: Sequence[Attempt]) -> Tensor:
    """The log-probability of each attempt's whole thought after its prompt, in one pass."""
    batch = responses([each.tokens for each in attempts], attempts[0].task.ids).to(best_device())
    with autocast():
        return -losses(model, batch).sum(1)


def _sampled(solver: Solver, puzzles: list[Puzzle], samples: int, rng: Random) -> list[tuple[Attempt, ...]]:
    draws = [solver.resume(solver.begin(puzzles), solver.task.budget, rng.getrandbits(32)) for _ in range(samples)]
    return list(zip(*draws, strict=True))


def examples_to_learn(groups: list[tuple[Attempt, ...]], stage: Stage, rewards: Rewards) -> list[tuple[Attempt, ...]]:
    """For each puzzle, the attempt to imitate, or a better and a worse one."""

    def stands(attempt: Attempt) -> bool:
        return attempt.outcome == "solved" or (
            attempt.outcome == "declined" and attempt.tokens.count(RMV_S) >= stage.patience
        )

    found: list[tuple[Attempt, ...]] = []
    for group in groups:
        if stage.method == "imitation":
            # A model that imitates its own early refusals soon refuses everything.
            cut_short = [given_up(attempt, stage.patience) for attempt in group]
            if patient := [attempt for attempt in cut_short if stands(attempt)]:
                found.append((max(patient, key=rewards),))
        else:
            best, worst = max(group, key=rewards), min(group, key=rewards)
            if rewards(best) > rewards(worst):
                found.append((best, worst))
    return found


def _loss(
    model: DualModel, reference: DualModel, examples: list[tuple[Attempt, ...]], stage: Stage, rewards: Rewards
) -> Tensor:
    attempts = [attempt for example in examples for attempt in example]
    own = thought_log_probabilities(model, attempts)
    if stage.method == "imitation":
        return -own.mean()
    with torch.no_grad():
        before = thought_log_probabilities(reference, attempts)
    better, worse = (own - before).view(-1, 2).T
    gaps = own.new_tensor([rewards(first) - rewards(second) if stage.weighted else 1 for first, second in examples])
    return (gaps * PREFERENCE_LOSSES[stage.method](better - worse, stage.beta)).mean()


def improve(solver: Solver, stage: Stage, rewards: Rewards, seed: int) -> list[Row]:
    """Trains the solver's model in place. Returns a line of history a round."""
    model, reference, history = solver.model, copy.deepcopy(solver.model), []
    body = [weights for name, weights in model.named_parameters() if not name.startswith("head")]
    optimizer = torch.optim.Adam([{"params": each} for each in (body, [*model.head.parameters()])], betas=(0.9, 0.98))
    known = torch.tensor([token != DECLINE for token in solver.task.vocabulary])
    train, levels = solver.task.splits()["train"], list(CURRICULUM if stage.curriculum else CURRICULUM[-1:])
    for turn in trange(stage.rounds, unit="round", delay=10):
        rng, start = Random(f"{seed} {stage.method} {turn}"), time.process_time()
        allowed = [puzzle for puzzle in train if max(puzzle) <= levels[0]]
        groups = _sampled(solver, rng.sample(allowed, min(stage.puzzles, len(allowed))), stage.samples, rng)
        examples = examples_to_learn(groups, stage, rewards)
        for group, rate in zip(optimizer.param_groups, (stage.rate, stage.decline_rate), strict=True):
            group["lr"] = rate * min(1, 2 * (1 - turn / stage.rounds))
        for at in range(0, len(examples), PUZZLES_A_STEP):
            _loss(model, reference, examples[at : at + PUZZLES_A_STEP], stage, rewards).backward()
            for gradient in (weights.grad for weights in model.head.parameters() if weights.grad is not None):
                gradient[known] = 0
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
        counts = Counter(attempt.outcome for group in groups for attempt in group)
        line = {"level": levels[0], **counts, "core_seconds": round(time.process_time() - start, 1)}
        history.append(line)
        if len(levels) > 1 and counts["wrong"] < WRONG_LIMIT * counts["solved"]:
            del levels[0]
    return history
