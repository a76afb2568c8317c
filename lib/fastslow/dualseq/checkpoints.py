"""Trained models, kept in the store."""

import hashlib
from collections import Counter
from dataclasses import asdict, dataclass, replace

import pandas as pd
from safetensors.torch import load as load_weights
from safetensors.torch import save as save_weights
from tqdm import tqdm

from fastslow import sources
from fastslow.dualseq import game24
from fastslow.dualseq.model import Config, DualModel
from fastslow.dualseq.solver import Solver
from fastslow.dualseq.training import Recipe, train
from fastslow.store import Entry, Row

VERSION = 1  # raise it when a change to the task, the teacher or the training can alter a model
OUTCOMES = ("solved", "wrong", "unfinished")
PUBLISHED_CONFIG = Config(len(game24.VOCABULARY))


@dataclass(frozen=True)
class Trained:
    solver: Solver
    history: pd.DataFrame  # a row a round; every tenth has the outcomes on the validation puzzles
    validation: list[game24.Numbers]
    made: Row
    weights: str  # their SHA-256

    def on_hard_puzzles(self, split: str) -> dict[str, int]:
        """Outcomes in 20 moves on "hard validation" or "hard test". Stored, as the list is not ours to commit."""
        key = {"weights": self.weights, "puzzles": sources.GAME24.sha256, "split": split, "method": VERSION}
        stored = Entry("dualseq", split, key).once(lambda: _outcomes(self.solver, game24.splits("ranked")[split]))
        return {name: stored[name] for name in OUTCOMES}


def _outcomes(solver: Solver, puzzles: list[game24.Numbers]) -> Row:
    counts = Counter(attempt.outcome for attempt in solver.solve(puzzles))
    return {name: counts[name] for name in OUTCOMES}


def _entry(config: Config, recipe: Recipe, data: str) -> Entry:
    key = {"task": "game24", "config": asdict(config), "recipe": asdict(recipe), "data": data, "method": VERSION}
    return Entry("dualseq", f"game24 {config.architecture}", key)


def _train(entry: Entry, config: Config, recipe: Recipe, data: str) -> Row:
    puzzles, checkpoint = game24.splits(data), entry.weights.with_suffix(".checkpoint")
    with tqdm(total=recipe.rounds, unit="round") as bar:

        def watch(finished: int, model: DualModel) -> Row:
            bar.update(finished - bar.n)
            if finished % 10 and finished < recipe.rounds:
                return {}
            return _outcomes(Solver(model), puzzles["validation"])

        model, history = train(config, recipe, puzzles["train"], checkpoint, watch)
    weights = save_weights({name: tensor.half().cpu() for name, tensor in model.state_dict().items()})
    entry.weights.write_bytes(weights)
    return {"history": history, "validation": puzzles["validation"], "weights": hashlib.sha256(weights).hexdigest()}


def _open(entry: Entry, config: Config, stored: Row) -> Trained:
    weights = entry.weights.read_bytes()
    if hashlib.sha256(weights).hexdigest() != stored["weights"]:
        raise ValueError(f"{entry.weights} is not the file that was stored.")
    model = DualModel(config)
    model.load_state_dict(load_weights(weights))
    return Trained(
        Solver(model),
        pd.DataFrame(stored["history"]),
        list(map(tuple, stored["validation"])),
        stored["made"],
        stored["weights"],
    )


def trained(config: Config, recipe: Recipe, data: str = "ranked") -> Trained:
    """The stored model for these settings. If there is none it is trained, resuming from its last finished round."""
    entry = _entry(config, recipe, data)
    stored = entry.once(lambda: _train(entry, config, recipe, data), ("torch", "accelerate"))
    if (checkpoint := entry.weights.with_suffix(".checkpoint")).exists():
        checkpoint.unlink()
    return _open(entry, config, stored)


def load(name: str) -> Solver:
    if name != "game24":
        raise ValueError(f'There is no published model {name!r}. The only one is "game24".')
    entry = replace(_entry(PUBLISHED_CONFIG, Recipe(), "ranked"), model_run=False)
    return _open(entry, PUBLISHED_CONFIG, entry.read()["result"]).solver
