"""What an attempt is worth, after the paper's A.4, and the losses that learn from a pair of attempts."""

from dataclasses import dataclass, replace

from torch import Tensor
from torch.nn.functional import logsigmoid

from fastslow.dualseq.actions import DECLINE
from fastslow.dualseq.semantics import END, RMV_S
from fastslow.dualseq.solver import Attempt
from fastslow.dualseq.tasks.search import Path, Search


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

    def __call__(self, attempt: Attempt) -> float:
        removals = sum(self.attempt + self.retraction * failed for _, failed, _ in _removals(attempt))
        return float(getattr(self, attempt.outcome) + removals)


def given_up(attempt: Attempt, patience: int) -> Attempt:
    """The attempt as far as its first empty S after `patience` removals, and then a refusal. A shorter one is kept."""
    ends = (length for length, _, emptied in _removals(attempt)[patience - 1 :] if emptied)
    return replace(attempt, tokens=[*attempt.tokens[:end], DECLINE, END]) if (end := next(ends, 0)) else attempt


def dpo(margin: Tensor, beta: float) -> Tensor:
    """`margin` is how much more the better attempt's log-probability has risen than the worse one's."""
    return -logsigmoid(beta * margin)


def ipo(margin: Tensor, beta: float) -> Tensor:
    return (margin - 1 / (2 * beta)) ** 2
