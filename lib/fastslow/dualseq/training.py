"""Train in rounds. A round gathers attempts, has the teacher label them, and learns from them once.

Most attempts are scripted. Some are the model's own, so that it learns to recover from its own mistakes.
"""

import json
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

import torch
from accelerate import Accelerator
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from fastslow.dualseq.model import Config, DualModel
from fastslow.dualseq.solver import Solver
from fastslow.dualseq.tasks import Puzzle, Task
from fastslow.dualseq.traces import UNTAUGHT, Traces, losses, padded, traces
from fastslow.models.precision import product_dtype

SHORTEST_BATCH = 256  # tokens: the longest attempt must fit


@dataclass(frozen=True)
class Recipe:
    rounds: int
    steps: int = 32  # in a round
    batch: int = 3072  # tokens in a step, over all processes
    own: int = 256  # of the model's attempts in a round, after the first third of training
    rate: float = 0.004
    removals: bool = True  # without them, scripted attempts are plain solutions and the teacher never removes
    seed: int = 0

    def __post_init__(self) -> None:
        if min(self.rounds, self.steps) < 1 or self.batch < SHORTEST_BATCH or self.own < 0 or not self.rate > 0:
            raise ValueError(
                f"rounds and steps must be at least 1, batch at least {SHORTEST_BATCH}, own at least 0, and rate "
                "above 0."
            )


def _batches(
    solver: Solver, puzzles: list[Puzzle], recipe: Recipe, dice: Random, own: int, size: int
) -> Iterator[Traces]:
    """A round's steps, each of about `size` tokens."""
    task = solver.task
    begun = solver.begin(task.draw(puzzles, dice) for _ in range(own))
    attempts = [(each.puzzle, each.tokens) for each in solver.resume(begun, task.budget, dice.getrandbits(32))]
    lacking = recipe.steps * size - sum(padded(len(thought)) for _, thought in attempts)
    while lacking > 0 or len(attempts) < recipe.steps:
        puzzle = task.draw(puzzles, dice)
        attempts.append((puzzle, (task.scripted if recipe.removals else task.solution)(puzzle, dice)))
        lacking -= padded(len(attempts[-1][1]))
    attempts.sort(key=lambda attempt: -len(attempt[1]))  # so that little is padding
    groups = []
    while attempts:
        rows = max(1, size // padded(len(attempts[0][1])))
        groups.append(attempts[:rows])
        del attempts[:rows]
    for group in dice.sample(groups, recipe.steps):
        labels = [task.teach(puzzle, thought, dice, recipe.removals) for puzzle, thought in group]
        yield traces([thought for _, thought in group], task.ids, labels)


def _start(task: Task, config: Config, recipe: Recipe) -> tuple[DualModel, list[torch.optim.Optimizer]]:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(recipe.seed)
        model, features = DualModel(config), torch.tensor(task.token_features())
        known = model.embedding.weight.data[: len(features)]
        known.mul_(0.5).add_(features @ torch.randn(features.shape[1], config.width) / features.shape[1] ** 0.5)
    inner = {
        name: each
        for name, each in model.named_parameters()
        if each.ndim == 2 and not name.startswith(("embedding", "head"))
    }
    rest = [each for name, each in model.named_parameters() if name not in inner]
    muon = torch.optim.Muon(inner.values(), recipe.rate, weight_decay=0.1, adjust_lr_fn="match_rms_adamw")
    return model, [muon, torch.optim.AdamW(rest, recipe.rate, betas=(0.9, 0.98), weight_decay=0)]


def _save(path: Path, model: DualModel, optimizers: list[torch.optim.Optimizer], history: list[dict]) -> None:
    state = {f"model/{name}": tensor for name, tensor in model.state_dict().items()}
    for which, optimizer in enumerate(optimizers):
        for place, parts in optimizer.state_dict()["state"].items():
            state |= {f"{which}/{place}/{name}": tensor for name, tensor in parts.items()}
    save_file(state, path.with_suffix(".partial"), {"history": json.dumps(history)})
    path.with_suffix(".partial").replace(path)


def _restore(path: Path, model: DualModel, optimizers: list[torch.optim.Optimizer]) -> list[dict]:
    state = load_file(path)
    model.load_state_dict(
        {name.removeprefix("model/"): state.pop(name) for name in list(state) if name.startswith("model/")}
    )
    saved = [optimizer.state_dict() for optimizer in optimizers]
    for name, tensor in state.items():
        which, place, part = name.split("/")
        saved[int(which)]["state"].setdefault(int(place), {})[part] = tensor
    for optimizer, each in zip(optimizers, saved, strict=True):
        optimizer.load_state_dict(each)
    with safe_open(path, "pt") as file:
        return list(json.loads(file.metadata()["history"]))


def train(
    task: Task, config: Config, recipe: Recipe, checkpoint: Path, watch: Callable[[int, Solver], dict]
) -> tuple[Solver, list[dict]]:
    """The model, and a line of history a round, which includes what `watch` returns. Resumes from `checkpoint`."""
    accelerator, puzzles = Accelerator(), task.splits()["train"]
    model, optimizers = _start(task, config, recipe)
    solver, parallel = Solver(task, model), accelerator.prepare(model)
    history = _restore(checkpoint, model, optimizers) if checkpoint.exists() else []
    halved = product_dtype("bfloat16", accelerator.device) == torch.bfloat16
    for turn in range(len(history), recipe.rounds):
        dice, start = Random(f"{recipe.seed} {turn} {accelerator.process_index}"), time.process_time()
        own, size = (
            each // accelerator.num_processes for each in (recipe.own * (3 * turn >= recipe.rounds), recipe.batch)
        )
        total, seen = torch.zeros((), device=accelerator.device), 0
        for step, batch in enumerate(_batches(solver, puzzles, recipe, dice, own, size), turn * recipe.steps + 1):
            with torch.autocast(accelerator.device.type, torch.bfloat16, enabled=halved):
                loss = losses(parallel, batch.to(accelerator.device), config.action_slot).sum()
            loss = loss / max(1, int((batch.labels != UNTAUGHT).sum()))
            accelerator.backward(loss)
            accelerator.clip_grad_norm_(model.parameters(), 1.0)
            remaining = 1 - step / (recipe.rounds * recipe.steps + 1)
            for optimizer in optimizers:
                optimizer.param_groups[0]["lr"] = recipe.rate * min(step / 50, 1, remaining / 0.7)
                optimizer.step()
                optimizer.zero_grad()
            total += loss.detach()
            seen += batch.tokens.numel() * accelerator.num_processes
        line = {"loss": round(total.item() / recipe.steps, 4), "tokens": seen}
        line["core_seconds"] = round((time.process_time() - start) * accelerator.num_processes, 1)
        history.append(line | watch(turn + 1, solver))
        if accelerator.is_main_process:
            _save(checkpoint, model, optimizers, history)
    return solver, history
