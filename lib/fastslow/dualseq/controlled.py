"""Small controlled experiments: an action against its absence, and a start from another puzzle against none."""

from dataclasses import dataclass, replace
from functools import partial
from random import Random

import pandas as pd
import torch

from fastslow.dualseq import checkpoints
from fastslow.dualseq.checkpoints import Run
from fastslow.dualseq.model import Config, DualModel
from fastslow.dualseq.solver import Solver
from fastslow.dualseq.tasks import Edits, Equations, Pauses, Products, Task
from fastslow.dualseq.traces import padded
from fastslow.dualseq.training import Recipe, adopted
from fastslow.dualseq.trials import lengths, scores
from fastslow.store import Row

SCRATCH, TRANSFERRED, SHUFFLED = STARTS = ("From nothing", "From the Game of 24", "From its weights, shuffled")


def _measured(solver: Solver, split: str, n: int) -> Row:
    attempts = solver.solve(solver.task.held_out(split, n), temperature=0)
    example = {"puzzle": attempts[0].puzzle, "tokens": attempts[0].tokens}
    return {"outcomes": scores(attempts)["outcomes"], "written": sum(lengths(attempts)) / n, "example": example}


def _table(rows: list[Row]) -> pd.DataFrame:
    return pd.DataFrame(row | {"solved": row["outcomes"].count("s") / len(row["outcomes"])} for row in rows)


@dataclass(frozen=True)
class Study:
    seeds: int = 3
    rounds: int = 16  # of 32 steps
    split: str = "test"
    n: int = 1000

    def __post_init__(self) -> None:
        if self.seeds < 2:
            raise ValueError("seeds must be at least 2, for the tests across seeds.")
        Equations().held_out(self.split, self.n)

    def run(self, task: Task, seed: int = 0, batch: int = 2048) -> Run:
        # A pause is of use only if later steps can read it, and those are the steps of T.
        architecture = "thought_priority" if isinstance(task, Pauses) else "output_priority"
        config = Config(len(task.vocabulary), architecture, width=64, heads=4, layers=3)
        return Run(task, config, Recipe(self.rounds, batch=batch, own=0, rate=0.01, seed=seed))

    def _trial(self, run: Run) -> Row:
        entry = run.entry("controlled", split=self.split, n=self.n)
        return run.once(entry, lambda solver: _measured(solver, self.split, self.n))

    def cursor(self) -> pd.DataFrame:
        """A row an arm and seed, at equal training tokens."""
        return _table(
            [
                {"arm": arm} | self._trial(self.run(Edits(cursor), seed))
                for seed in range(self.seeds)
                for arm, cursor in (("Cursor", True), ("Delete and retype", False))
            ]
        )

    def pause(self, pauses: int) -> pd.DataFrame:
        """Both arms see 96 problems a step, so the one that pauses sees more tokens."""
        rows = []
        for seed in range(self.seeds):
            for arm, task in (("Pauses", Pauses(pauses)), ("At once", Pauses(0))):
                length = padded(len(task.solution(task.splits()["train"][0], Random(0))))
                rows.append({"arm": arm} | self._trial(self.run(task, seed, 96 * length)))
        return _table(rows)

    def calculator(self, allowed: bool) -> checkpoints.Trained:
        run = self.run(Products(allowed))
        return checkpoints.trained(replace(run, recipe=replace(run.recipe, rounds=2 * self.rounds)))

    def transfer(self, source: Run) -> pd.DataFrame:
        """Equations, learnt by models of the source's shape that differ only in their first weights."""
        task, rows = Equations(), []

        def start(arm: str, seed: int) -> DualModel:
            model = adopted(checkpoints.trained(source).solver, task, seed)
            dice = torch.Generator().manual_seed(seed)
            for weights in model.parameters() if arm == SHUFFLED else ():
                weights.data = weights.data.flatten()[torch.randperm(weights.numel(), generator=dice)].view_as(weights)
            return model

        for seed in range(self.seeds):
            recipe = Recipe(self.rounds, batch=1536, own=0, seed=seed)
            run = Run(task, replace(source.config, vocabulary=len(task.vocabulary)), recipe)
            for arm in STARTS:
                entry = run.entry("transfer", split=self.split, n=self.n, arm=arm, source=source.entry().key)
                begin = None if arm == SCRATCH else partial(start, arm, seed)
                stored = run.once(entry, lambda solver: _measured(solver, self.split, self.n), start=begin)
                rows.append({"arm": arm} | stored)
        return _table(rows)
