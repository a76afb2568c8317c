"""Train in rounds. A round gathers attempts, has the teacher label them, and learns from them once.

Most attempts are scripted. Some are the model's own, so that it learns to recover from its own mistakes.
"""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

import safetensors.torch
import torch
from accelerate import Accelerator
from torch import Tensor, nn
from torch.optim import Optimizer

from fastslow.dualseq.model import Config, DualModel
from fastslow.dualseq.solver import Solver
from fastslow.dualseq.tasks import Puzzle, Task
from fastslow.dualseq.traces import UNTAUGHT, Traces, losses, padded, traces
from fastslow.models.precision import autocast, quick_bfloat16
from fastslow.store import Row, replace_whole

BY_TOKEN = ("embedding", "head")  # the weights that have a row for each token
SHORTEST_BATCH = 256  # tokens: the longest attempt must fit


@dataclass(frozen=True)
class Recipe:
    """How long a model is trained, and on what."""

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

    def key(self) -> Row:
        """Its part of a store key."""
        return {
            "rounds": self.rounds,
            "steps": self.steps,
            "batch": self.batch,
            "own": self.own,
            "rate": self.rate,
            "removals": self.removals,
            "seed": self.seed,
        }


def _batches(
    solver: Solver, puzzles: list[Puzzle], recipe: Recipe, rng: Random, own: int, size: int
) -> Iterator[Traces]:
    """A round's steps, each of about `size` tokens."""
    task = solver.task
    begun = solver.begin(task.draw(puzzles, rng) for _ in range(own))
    attempts = [(each.puzzle, each.tokens) for each in solver.resume(begun, task.budget, rng.getrandbits(32))]
    lacking = recipe.steps * size - sum(padded(len(thought)) for _, thought in attempts)
    while lacking > 0 or len(attempts) < recipe.steps:
        puzzle = task.draw(puzzles, rng)
        thought = task.scripted(puzzle, rng) if recipe.removals else task.solution(puzzle, rng)
        attempts.append((puzzle, thought))
        lacking -= padded(len(thought))
    attempts.sort(key=lambda attempt: -len(attempt[1]))  # so that little is padding
    groups = []
    while attempts:
        rows = max(1, size // padded(len(attempts[0][1])))
        groups.append(attempts[:rows])
        del attempts[:rows]
    for group in rng.sample(groups, recipe.steps):
        labels = [task.teach(puzzle, thought, rng, recipe.removals) for puzzle, thought in group]
        yield traces([thought for _, thought in group], task.ids, labels)


def untrained(task: Task, config: Config, seed: int) -> DualModel:
    """A new model, whose first embeddings start from the task's token features."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        model, features = DualModel(config), torch.tensor(task.token_features())
        known = model.embedding.weight.data[: len(features)]
        known.mul_(0.5).add_(features @ torch.randn(features.shape[1], config.width) / features.shape[1] ** 0.5)
    return model


def adopted(source: Solver, task: Task, seed: int) -> DualModel:
    """A copy of a trained model for another task. Tokens that are new to it start untrained."""
    model = untrained(task, replace(source.model.config, vocabulary=len(task.vocabulary)), seed)
    shared = [token for token in task.vocabulary if token in source.task.ids]
    rows, source_rows = [task.ids[token] for token in shared], [source.task.ids[token] for token in shared]
    for (name, weights), learnt in zip(model.named_parameters(), source.model.parameters(), strict=True):
        if name.startswith(BY_TOKEN):
            weights.data[rows] = learnt.data[source_rows].cpu()
        else:
            weights.data.copy_(learnt.data)
    return model


def _optimizers(model: DualModel, recipe: Recipe) -> list[Optimizer]:
    inner = {name: each for name, each in model.named_parameters() if each.ndim == 2 and not name.startswith(BY_TOKEN)}
    rest = [each for name, each in model.named_parameters() if name not in inner]
    muon = torch.optim.Muon(inner.values(), recipe.rate, weight_decay=0.1, adjust_lr_fn="match_rms_adamw")
    return [muon, torch.optim.AdamW(rest, recipe.rate, betas=(0.9, 0.98), weight_decay=0)]


def trainable(model: nn.Module) -> dict[str, Tensor]:
    """The weights that training changes, by name."""
    return {name: weights.data for name, weights in model.named_parameters() if weights.requires_grad}


def save_progress(path: Path, model: nn.Module, optimizers: Sequence[Optimizer], history: list[dict]) -> None:
    """Keep the state of an unfinished run in one safetensors file."""
    state = {f"model/{name}": tensor for name, tensor in trainable(model).items()}
    for which, optimizer in enumerate(optimizers):
        for place, parts in optimizer.state_dict()["state"].items():
            state |= {f"{which}/{place}/{name}": tensor for name, tensor in parts.items()}
    replace_whole(path, safetensors.torch.save(state, {"history": json.dumps(history)}))


def restore_progress(path: Path, model: nn.Module, optimizers: Sequence[Optimizer]) -> list[dict]:
    """Load what `save_progress` wrote. Returns the history so far, which is empty if nothing was saved."""
    if not path.exists():
        return []
    state = safetensors.torch.load_file(path)
    for name, weights in trainable(model).items():
        weights.copy_(state.pop(f"model/{name}"))
    saved = [optimizer.state_dict() for optimizer in optimizers]
    for name, tensor in state.items():
        which, place, part = name.split("/")
        saved[int(which)]["state"].setdefault(int(place), {})[part] = tensor
    for optimizer, each in zip(optimizers, saved, strict=True):
        optimizer.load_state_dict(each)
    with safetensors.safe_open(path, "pt") as file:
        return list(json.loads(file.metadata()["history"]))


def train(
    task: Task, model: DualModel, recipe: Recipe, checkpoint: Path, watch: Callable[[int, Solver], dict]
) -> tuple[Solver, list[dict]]:
    """The model, and a line of history a round, which includes what `watch` returns. Resumes from `checkpoint`."""
    accelerator, puzzles = Accelerator(), task.splits()["train"]
    optimizers = _optimizers(model, recipe)
    solver, parallel = Solver(task, model), accelerator.prepare(model)
    history = restore_progress(checkpoint, model, optimizers)
    for turn in range(len(history), recipe.rounds):
        rng, start = Random(f"{recipe.seed} {turn} {accelerator.process_index}"), time.process_time()
        own = recipe.own // accelerator.num_processes if 3 * turn >= recipe.rounds else 0
        size = recipe.batch // accelerator.num_processes
        total, seen = torch.zeros((), device=accelerator.device), 0
        for step, batch in enumerate(_batches(solver, puzzles, recipe, rng, own, size), turn * recipe.steps + 1):
            with autocast(accelerator.device):
                loss = losses(parallel, batch.to(accelerator.device)).sum()
            loss = loss / max(1, int((batch.labels != UNTAUGHT).sum()))
            accelerator.backward(loss)
            accelerator.clip_grad_norm_(model.parameters(), 1.0)
            remaining = 1 - step / (recipe.rounds * recipe.steps + 1)
            warm_up, decay = step / 50, remaining / 0.7
            for optimizer in optimizers:
                optimizer.param_groups[0]["lr"] = recipe.rate * min(warm_up, 1, decay)
                with quick_bfloat16(accelerator.device):
                    optimizer.step()
                optimizer.zero_grad()
            total += loss.detach()
            seen += batch.tokens.numel() * accelerator.num_processes
        line = {"loss": round(total.item() / recipe.steps, 4), "tokens": seen}
        line["core_seconds"] = round((time.process_time() - start) * accelerator.num_processes, 1)
        history.append(line | watch(turn + 1, solver))
        if accelerator.is_main_process:
            save_progress(checkpoint, model, optimizers, history)
    return solver, history
