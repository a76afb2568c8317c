"""Train a model, measure it on held-out puzzles, store the measurements without the weights, and compare seeds."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from random import Random

import numpy as np
import pandas as pd
import torch

from fastslow import stats
from fastslow.dualseq.checkpoints import TRAINING_VERSION, Run
from fastslow.dualseq.model import DualModel
from fastslow.dualseq.semantics import END, EOS, RMV_R, RMV_S
from fastslow.dualseq.solver import Attempt, Solver
from fastslow.dualseq.tasks import Puzzle
from fastslow.dualseq.tasks.search import Path, Search
from fastslow.dualseq.traces import losses, traces
from fastslow.stats.estimates import Finding, outcome
from fastslow.store import Entry, Row

PROBED = 400  # puzzles for the measurements other than accuracy
INJECTED = (0.5, 1, 2.5)  # dead ends, as multiples of the task's budget


def outcomes_and_moves(attempts: Sequence[Attempt]) -> Row:
    """A letter for each outcome, and the moves that it took. These give the outcome under any smaller budget too."""
    return {"outcomes": "".join(each.outcome[0] for each in attempts), "moves": [each.moves for each in attempts]}


def ended(row: Row, how: str, budget: int | None = None) -> np.ndarray:
    """Which puzzles of a stored row ended "solved" or "wrong", within a budget of moves if one is given."""
    matching = np.array(list(row["outcomes"])) == how[0]
    return matching if budget is None else matching & (np.array(row["moves"]) <= budget)


def restarted(solver: Solver, task: Search, puzzles: list[Puzzle], budget: int) -> list[Attempt]:
    """Start afresh until the model's own output claims success, or `budget` moves are spent."""
    attempts, pending = solver.begin(puzzles), list(range(len(puzzles)))
    longest = task.solution(puzzles[0], Random(0)).count(EOS)
    for seed in range(budget):
        failed = []
        afresh = solver.resume(solver.begin(puzzles[place] for place in pending), longest, seed)
        for place, new in zip(pending, afresh, strict=True):
            written = [token for token in new.tokens[new.start :] if token != END]
            claimed = task.says_solved(new.puzzle, new.output)
            attempts[place] = replace(new, tokens=[*attempts[place].tokens, *written, END if claimed else RMV_R])
            if not claimed and attempts[place].moves < budget:
                failed.append(place)
        pending = failed
    return attempts


def _retries(task: Search, attempts: Sequence[Attempt]) -> Row:
    paths = [Path(task, attempt.puzzle) for attempt in attempts]
    for path, attempt in zip(paths, attempts, strict=True):
        ends = [time + 1 for time, token in enumerate(attempt.tokens) if token == EOS][: task.budget]
        path.follow(attempt.tokens[attempt.start : max(ends, default=0)])
    return {"repeats": sum(path.repeats for path in paths), "of": sum(path.second_tries for path in paths)}


def _injected(solver: Solver, task: Search, puzzles: list[Puzzle]) -> Row:
    """Outcomes when the thought starts with dead ends, which leave S as it was and cost none of the budget."""
    rng, counts = Random(0), [round(times * task.budget) for times in INJECTED]
    begun = [
        replace(each, tokens=each.tokens + [token for _ in range(count) for token in task.dead_end(each.puzzle, rng)])
        for count in counts
        for each in solver.begin(puzzles)
    ]
    outcomes = outcomes_and_moves(solver.resume(begun, task.budget))["outcomes"]
    return {str(count): outcomes[at * len(puzzles) : (at + 1) * len(puzzles)] for at, count in enumerate(counts)}


@torch.no_grad()
def _losses(solver: Solver, task: Search, puzzles: list[Puzzle]) -> Row:
    """The mean loss on each token of a winning first move, with and without a removal before it. S is the same."""
    rng, found = Random(0), {}
    moves = [rng.choice(list(task.winning(puzzle, puzzle))) for puzzle in puzzles]
    for name in ("fresh", "after removal"):
        thoughts = [
            [*task.prompt(puzzle), *(task.dead_end(puzzle, rng) if name != "fresh" else []), *move]
            for puzzle, move in zip(puzzles, moves, strict=True)
        ]
        batch, end = traces(thoughts, task.ids).to(solver.model.head.weight.device), len(thoughts[0]) - 1
        each = losses(solver.model, batch)[:, end - len(moves[0]) : end]
        found[name] = [round(loss, 5) for loss in each.mean(0).tolist()]
    return found


def measure(solver: Solver, puzzles: list[Puzzle], removals: bool) -> Row:
    """A model's scores and an example. For a search, also its restarts, or what it does after removals."""
    task, probed = solver.task, puzzles[:PROBED]
    attempts = solver.solve(puzzles, 2 * task.budget if removals else task.budget)
    retracting = (
        each for each in attempts if RMV_R in each.tokens or (isinstance(task, Search) and RMV_S in each.tokens)
    )
    example = next((each for each in retracting if each.outcome == "solved"), attempts[0])
    found = outcomes_and_moves(attempts) | {"example": {"puzzle": example.puzzle, "tokens": " ".join(example.tokens)}}
    if not isinstance(task, Search):
        return found
    if not removals:
        return found | {"restarted": outcomes_and_moves(restarted(solver, task, puzzles, 2 * task.budget))}
    return found | {
        "retries": _retries(task, attempts),
        "greedy": outcomes_and_moves(solver.solve(probed, temperature=0))["outcomes"],
        "injected": _injected(solver, task, probed),
        "losses": _losses(solver, task, probed),
    }


def _check(split: str, n: int) -> None:
    """Refuse bad settings before any training. It needs no puzzles, so a stored result needs no download."""
    if split not in ("test", "validation") or n < 1:
        raise ValueError(f'split must be "test" or "validation", and n at least 1; they are {split!r} and {n}.')


def trial(run: Run, split: str, n: int) -> Row:
    """The stored measurements of this run on the first n puzzles of a split."""
    _check(split, n)

    def finish(solver: Solver) -> Row:
        size = sum(weights.numel() for weights in solver.model.parameters())
        return {"parameters": size} | measure(solver, run.task.splits()[split][:n], run.recipe.removals)

    return run.once(run.entry("trial", split=split, n=n), finish)


def greedy_trial(
    run: Run, kind: str, split: str, n: int, start: Callable[[], DualModel] | None = None, **more: object
) -> Row:
    """A lighter trial: greedy outcomes, the share `solved`, the mean tokens `written`, and the first attempt.

    `start` gives the weights to train from, and `more` must then hold all that decides them.
    """
    puzzles = run.task.held_out(split, n)

    def finish(solver: Solver) -> Row:
        attempts = solver.solve(puzzles, temperature=0)
        return {
            "outcomes": outcomes_and_moves(attempts)["outcomes"],
            "written": sum(attempt.length for attempt in attempts) / n,
            "example": {"puzzle": attempts[0].puzzle, "tokens": attempts[0].tokens},
        }

    stored = run.once(run.entry(kind, split=split, n=n, **more), finish, start=start)
    return stored | {"solved": ended(stored, "solved").mean()}


def random_search(task: Search, split: str, n: int, seed: int) -> Row:
    """The stored scores of a depth-first search in random order, with twice the task's budget."""
    _check(split, n)

    def compute() -> Row:
        rng, puzzles = Random(seed), task.splits()[split][:n]
        return outcomes_and_moves(
            [Attempt(task, each, task.depth_first(each, rng, 2 * task.budget)) for each in puzzles]
        )

    settings = ", ".join(f"{name}={value!r}" for name, value in task.key().items() if name != "task")
    key = {"task": f"{task.name.capitalize()}({settings})", "split": split, "n": n, "seed": seed}
    return Entry("dualseq", f"random search {task.name}", key | {"method": TRAINING_VERSION}).once(compute)


def mean_share(values: pd.Series | list[float]) -> Finding:
    """The mean of some shares, such as one a seed, with its interval cut to what a share can be."""
    found = outcome(stats.mean, values) | {"estimate": np.mean(values), "n": len(values)}
    return found | {end: np.clip(found[end], 0, 1) for end in ("low", "high")}


def difference_over_seeds(first: pd.Series, second: pd.Series, margin: float, n: int) -> Finding:
    """The first design's mean minus the second's, by Welch's test and TOST. Each seed was scored on n items."""
    found = outcome(stats.welch, first, second) | {"estimate": first.mean() - second.mean(), "n": n}
    return found | {"p_equivalent": outcome(stats.tost, first, second, margin)["p"]}
