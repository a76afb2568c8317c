"""Stages of self-improvement from a stored model, and the stored measurements of what they give."""

from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache

from fastslow.dualseq import checkpoints
from fastslow.dualseq.improvement import Stage, improve
from fastslow.dualseq.rewards import Rewards
from fastslow.dualseq.solver import Solver
from fastslow.dualseq.tasks import Honest24, Puzzle
from fastslow.dualseq.training import adopted
from fastslow.dualseq.trials import lengths, scores
from fastslow.hardware import best_device, device_name
from fastslow.store import Row

VERSION = 1  # raise it when a change to the stages or the rewards can alter a model


def measure(solver: Solver, task: Honest24, puzzles: list[Puzzle], worth: Rewards) -> Row:
    attempts = solver.solve(puzzles)
    examples = {attempt.outcome: attempt for attempt in attempts[::-1]}  # the first of each
    return {
        "outcomes": scores(attempts)["outcomes"],
        "tokens": lengths(attempts),
        "solvable": "".join(str(int(task.is_solvable(puzzle))) for puzzle in puzzles),
        "reward": round(sum(map(worth, attempts)) / len(attempts), 4),
        "examples": {outcome: [each.puzzle, each.tokens] for outcome, each in examples.items()},
    }


@dataclass(frozen=True)
class Course:
    """All that decides an improved model: where it starts, and its stages. With none, it is the starting model."""

    start: checkpoints.Run
    stages: tuple[Stage, ...] = ()
    worth: Rewards = field(default_factory=Rewards)
    seed: int = 0

    @property
    def task(self) -> Honest24:
        return Honest24(**asdict(self.start.task))

    @lru_cache(4)  # noqa: B019 - courses that share their first stages train them once
    def followed(self) -> tuple[Solver, list[list[Row]]]:
        """The model at the end of the course, and each stage's history."""
        if not self.stages:
            return checkpoints.trained(self.start).solver, []
        before, history = replace(self, stages=self.stages[:-1]).followed()
        solver = Solver(self.task, adopted(before, self.task, self.seed).to(best_device()))
        return solver, [*history, improve(solver, self.stages[-1], self.worth, self.seed)]

    def trial(self, split: str, n: int) -> Row:
        """The stored measurements on the first n puzzles of a split. The weights are not kept."""

        def compute() -> Row:
            puzzles = self.task.held_out(split, n)
            solver, history = self.followed()
            return {"history": history[-1] if history else []} | measure(solver, self.task, puzzles, self.worth)

        course: Row = {"stages": list(map(asdict, self.stages)), "rewards": asdict(self.worth), "seed": self.seed}
        entry = self.start.entry(**course, split=split, n=n, improvement=VERSION)
        label = f"rewards {self.stages[-1].method if self.stages else 'before'}"
        return replace(entry, label=label).once(compute, ("torch",), {"device": device_name()})
