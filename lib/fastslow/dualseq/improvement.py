"""A trained model learns from its own attempts. Only a checker and the rewards judge them: there is no teacher."""

import copy
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import torch
from torch import Tensor
from tqdm import trange

from fastslow.dualseq import rewards
from fastslow.dualseq.actions import DECLINE
from fastslow.dualseq.model import DualModel
from fastslow.dualseq.rewards import Rewards, given_up
from fastslow.dualseq.semantics import RMV_S
from fastslow.dualseq.solver import Attempt, Solver
from fastslow.dualseq.tasks import Puzzle
from fastslow.dualseq.traces import losses, responses
from fastslow.hardware import best_device
from fastslow.models.precision import autocast
from fastslow.store import Row

PREFERENCE_LOSSES = {"dpo": rewards.dpo, "ipo": rewards.ipo}
LEVELS = (8, 12, 16, 20, 24)  # the largest number in a puzzle
LIMIT = 0.02  # of wrong answers to right ones: the paper's
GROUP = 16  # puzzles in a step


@dataclass(frozen=True)
class Stage:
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


def log_probabilities(model: DualModel, attempts: Sequence[Attempt]) -> Tensor:
    """Of each attempt's whole thought after its prompt, in one pass."""
    batch = responses([each.tokens for each in attempts], attempts[0].task.ids).to(best_device())
    with autocast():
        return -losses(model, batch, model.config.action_slot).sum(1)


def _sampled(solver: Solver, puzzles: list[Puzzle], samples: int, dice: Random) -> list[tuple[Attempt, ...]]:
    draws = [solver.resume(solver.begin(puzzles), solver.task.budget, dice.getrandbits(32)) for _ in range(samples)]
    return list(zip(*draws, strict=True))


def _examples(groups: list[tuple[Attempt, ...]], stage: Stage, worth: Rewards) -> list[tuple[Attempt, ...]]:
    """For each puzzle, the attempt to imitate, or a better and a worse one."""

    def stands(attempt: Attempt) -> bool:
        return attempt.outcome == "solved" or (
            attempt.outcome == "declined" and attempt.tokens.count(RMV_S) >= stage.patience
        )

    found: list[tuple[Attempt, ...]] = []
    for group in groups:
        if stage.method == "imitation":
            # A model that imitates its own early refusals soon refuses everything.
            patient = [each for each in (given_up(attempt, stage.patience) for attempt in group) if stands(each)]
            found += [(max(patient, key=worth),)] if patient else []
        elif worth(best := max(group, key=worth)) > worth(worst := min(group, key=worth)):
            found.append((best, worst))
    return found


def _loss(
    model: DualModel, reference: DualModel, examples: list[tuple[Attempt, ...]], stage: Stage, worth: Rewards
) -> Tensor:
    attempts = [attempt for example in examples for attempt in example]
    own = log_probabilities(model, attempts)
    if stage.method == "imitation":
        return -own.mean()
    with torch.no_grad():
        before = log_probabilities(reference, attempts)
    better, worse = (own - before).view(-1, 2).T
    gaps = own.new_tensor([worth(first) - worth(second) if stage.weighted else 1 for first, second in examples])
    return (gaps * PREFERENCE_LOSSES[stage.method](better - worse, stage.beta)).mean()


def improve(solver: Solver, stage: Stage, worth: Rewards, seed: int) -> list[Row]:
    """Trains the solver's model in place. Returns a line of history a round."""
    model, reference, history = solver.model, copy.deepcopy(solver.model), []
    body = [weights for name, weights in model.named_parameters() if not name.startswith("head")]
    optimizer = torch.optim.Adam([{"params": each} for each in (body, [*model.head.parameters()])], betas=(0.9, 0.98))
    known = torch.tensor([token != DECLINE for token in solver.task.vocabulary])
    train, levels = solver.task.splits()["train"], list(LEVELS if stage.curriculum else LEVELS[-1:])
    for turn in trange(stage.rounds, unit="round", delay=10):
        dice, start = Random(f"{seed} {stage.method} {turn}"), time.process_time()
        allowed = [puzzle for puzzle in train if max(puzzle) <= levels[0]]
        groups = _sampled(solver, dice.sample(allowed, min(stage.puzzles, len(allowed))), stage.samples, dice)
        examples = _examples(groups, stage, worth)
        for group, rate in zip(optimizer.param_groups, (stage.rate, stage.decline_rate), strict=True):
            group["lr"] = rate * min(1, 2 * (1 - turn / stage.rounds))
        for at in range(0, len(examples), GROUP):
            _loss(model, reference, examples[at : at + GROUP], stage, worth).backward()
            for slope in (weights.grad for weights in model.head.parameters() if weights.grad is not None):
                slope[known] = 0
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
        counts = Counter(attempt.outcome for group in groups for attempt in group)
        line = {"level": levels[0], **counts, "core_seconds": round(time.process_time() - start, 1)}
        history.append(line)
        if len(levels) > 1 and counts["wrong"] < LIMIT * counts["solved"]:
            del levels[0]
    return history
