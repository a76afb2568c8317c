"""Trained models, kept in the store."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from pathlib import Path

import pandas as pd
from accelerate import Accelerator
from safetensors.torch import load as load_weights
from safetensors.torch import save as save_weights
from tqdm import tqdm

from fastslow import sources, store
from fastslow.dualseq.model import Config, DualModel
from fastslow.dualseq.solver import Solver
from fastslow.dualseq.tasks import TASKS, Countdown, Game24, Puzzle, Task
from fastslow.dualseq.training import Recipe, train, untrained
from fastslow.hardware import device_name
from fastslow.store import Entry, Row

TRAINING_VERSION = 2  # raise it when a change to a task, a teacher or the training can alter a model
OUTCOMES = ("solved", "wrong", "unfinished")


@dataclass(frozen=True)
class Run:
    """All that decides a trained model."""

    task: Task
    config: Config
    recipe: Recipe

    def entry(self, kind: str = "", **more: object) -> Entry:
        """Where its results of some kind are stored. `more` is whatever else decides them."""
        key = self.task.key() | {"config": self.config.key(), "recipe": self.recipe.key()}
        label = f"{kind} {self.task.name} {self.config.architecture}"
        return Entry("dualseq", label, key | more | {"method": TRAINING_VERSION})

    def once(
        self,
        entry: Entry,
        finish: Callable[[Solver], Row],
        watch: Callable[[int, Solver], Row] = lambda *_: {},
        start: Callable[[], DualModel] | None = None,
    ) -> Row:
        """The entry's result. If there is none, the model is trained, resuming from its last finished round."""
        if rows := entry.read():
            return rows["result"]
        model = start() if start else untrained(self.task, self.config, self.recipe.seed)
        state, checkpoint = Accelerator(), entry.weights.with_suffix(".checkpoint")

        def compute() -> Row:
            solver, history = train(self.task, model, self.recipe, checkpoint, watch)
            return {"history": history} | finish(solver)

        # Under `accelerate launch` every process trains, and the first alone holds the lock and stores.
        if state.is_main_process:
            entry.once(compute, ("torch", "accelerate"), {"device": device_name(state.device)})
            checkpoint.unlink(missing_ok=True)
        else:
            train(self.task, model, self.recipe, checkpoint, lambda *_: {})
        state.wait_for_everyone()
        return entry.read()["result"]


PUBLISHED = Run(Game24(largest=28), Config(len(Game24.vocabulary)), Recipe(rounds=200, batch=6144, own=384))
COUNTDOWN = Run(
    Countdown(trained_moves=30, caution=0.025),
    Config(len(Countdown.vocabulary), "single_encoder", width=96, heads=3, layers=5, summary=True),
    Recipe(rounds=52, steps=128, batch=3072, own=0, rate=0.008),
)
NAMED = {"game24": PUBLISHED, "countdown": COUNTDOWN}


@dataclass(frozen=True)
class Trained:
    """A stored model, with the record of its training."""

    solver: Solver
    history: pd.DataFrame  # a row a round
    validation: list[Puzzle]
    made: Row
    path: Path  # of the weights
    weights: str  # their SHA-256

    def on_hard_puzzles(self, split: str) -> dict[str, int]:
        """Outcomes in 20 moves on "hard validation" or "hard test". Stored, as the list is not ours to commit."""
        key = {"weights": self.weights, "puzzles": sources.GAME24.sha256, "split": split, "method": TRAINING_VERSION}
        stored = Entry("dualseq", split, key).once(lambda: _outcomes(self.solver, Game24().splits()[split]))
        return {name: stored[name] for name in OUTCOMES}


def _outcomes(solver: Solver, puzzles: list[Puzzle]) -> Row:
    counts = Counter(attempt.outcome for attempt in solver.resume(solver.begin(puzzles), solver.task.budget))
    return {name: counts[name] for name in OUTCOMES}


def _stored_model(path: Path, config: Config, stored: Row) -> DualModel:
    model = DualModel(config)
    model.load_state_dict(load_weights(store.checked_weights(path, stored)))
    return model


def _stored_task(path: Path, key: Row) -> Task:
    name = key["task"]
    if name not in TASKS:
        raise ValueError(f"{path} was trained on a task named {name!r}. Import the file that defines it, then load it.")
    settings = {setting: key[setting] for setting in key.keys() - {"task", "config", "recipe", "method"}}
    if unknown := settings.keys() - {field.name for field in fields(TASKS[name])}:
        raise ValueError(
            f"{path} was trained with the setting {min(unknown)!r}, which the task {name!r} does not have. "
            "A subclass needs a name of its own."
        )
    return TASKS[name](**settings)


def trained(run: Run, watch: Callable[[int, Solver], Row] | None = None) -> Trained:
    """The stored model for these settings, trained if there is none.

    `watch` adds to each round's history. Without it, every tenth round has the outcomes on the validation puzzles.
    """
    entry = run.entry()

    def after_round(finished: int, solver: Solver) -> Row:
        bar.update(finished - bar.n)
        if watch:
            return watch(finished, solver)
        due = finished % 10 == 0 or finished == run.recipe.rounds
        return _outcomes(solver, run.task.splits()["validation"]) if due else {}

    def finish(solver: Solver) -> Row:
        weights = save_weights({name: tensor.half().cpu() for name, tensor in solver.model.state_dict().items()})
        return {"validation": run.task.splits()["validation"]} | entry.write_weights(weights)

    with tqdm(total=run.recipe.rounds, unit="round", disable=bool(entry.read())) as bar:
        stored = run.once(entry, finish, after_round)
    solver = Solver(run.task, _stored_model(entry.weights, run.config, stored))
    validation = list(map(tuple, stored["validation"]))
    return Trained(
        solver, pd.DataFrame(stored["history"]), validation, stored["made"], entry.weights, stored["weights"]
    )


def load(name: str | Path) -> Solver:
    """A model ready to `solve`: the published "game24" or "countdown", or the path of your own model's weights."""
    path = replace(NAMED[str(name)].entry(), model_run=False).weights if name in NAMED else Path(name)
    lines = store.read_lines(path.with_suffix(".jsonl")) if path.suffix == ".safetensors" else []
    if not lines or "config" not in lines[0]["key"]:
        raise ValueError(
            f'{str(name)!r} is not "game24" or "countdown", nor a stored .safetensors file with its .jsonl file '
            "beside it."
        )
    key = lines[0]["key"]
    return Solver(_stored_task(path, key), _stored_model(path, Config(**key["config"]), lines[-1]))
