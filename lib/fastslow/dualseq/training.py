"""Train on the Game of 24, in rounds. A round gathers attempts, has the teacher label them, and learns from them once.

Early attempts are scripted. Later, a share are the model's own, so that it learns to recover from its own mistakes.
"""

import json
import math
import random
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from accelerate import Accelerator
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn.functional import cross_entropy

from fastslow.dualseq import game24
from fastslow.dualseq.model import Config, DualModel, views
from fastslow.dualseq.semantics import END, replay
from fastslow.dualseq.solver import Solver
from fastslow.models.precision import product_dtype

IDS = {token: number for number, token in enumerate(game24.VOCABULARY)}
UNTAUGHT = -100


@dataclass(frozen=True)
class Recipe:
    rounds: int = 260
    steps: int = 32  # in a round
    batch: int = 64  # attempts in a step, in each process
    rate: float = 0.004
    own_share: float = 0.25  # of the attempts, in the second half of the rounds
    seed: int = 0

    def __post_init__(self) -> None:
        if min(self.rounds, self.steps, self.batch) < 1 or not (self.rate > 0 and 0 <= self.own_share <= 1):
            raise ValueError("rounds, steps and batch must be at least 1, rate above 0, and own_share from 0 to 1.")


def tensors(thoughts: Sequence[list[str]], ids: dict[str, int]) -> tuple[Tensor, Tensor, Tensor]:
    """Tokens, depths in S and leaving times, padded to one length with tokens that nothing real can see."""
    length = 4 * math.ceil(max(map(len, thoughts)) / 4)  # each new length costs a compiled kernel
    rows = [replay([*thought, *[END] * (length - len(thought))]) for thought in thoughts]
    tokens, depth, leaves = torch.tensor(
        [([ids[token] for token in row.thought], row.depth, row.leaves) for row in rows]
    ).unbind(1)
    return tokens, depth, leaves


def _batches(
    model: DualModel, puzzles: list[game24.Numbers], recipe: Recipe, dice: random.Random, own: float
) -> Iterator[list[Tensor]]:
    chosen = dice.choices(puzzles, k=recipe.steps * recipe.batch)
    split = round(own * len(chosen))
    thoughts = [attempt.tokens for attempt in Solver(model).solve(chosen[:split], budget=16, seed=dice.getrandbits(32))]
    thoughts += [game24.scripted(puzzle, dice) for puzzle in chosen[split:]]
    thoughts.sort(key=len)  # so that little is padding
    for step in dice.sample(range(recipe.steps), recipe.steps):
        batch = thoughts[step * recipe.batch : (step + 1) * recipe.batch]
        taught = [[IDS.get(target or "", UNTAUGHT) for target in game24.teach(thought, dice)] for thought in batch]
        inputs = tensors(batch, IDS)
        yield [*inputs, torch.tensor([row + [UNTAUGHT] * (inputs[0].shape[1] - len(row)) for row in taught])]


def _start(config: Config, recipe: Recipe) -> tuple[DualModel, list[torch.optim.Optimizer]]:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(recipe.seed)
        model, features = DualModel(config), torch.tensor(game24.token_features())
        numbers = model.embedding.weight.data[: len(features)]
        numbers.mul_(0.5).add_(features @ torch.randn(features.shape[1], config.width) / features.shape[1] ** 0.5)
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
    config: Config,
    recipe: Recipe,
    puzzles: list[game24.Numbers],
    checkpoint: Path,
    watch: Callable[[int, DualModel], dict],
) -> tuple[DualModel, list[dict]]:
    """The model, and a line of history a round, which includes what `watch` returns. Resumes from `checkpoint`."""
    accelerator = Accelerator()
    model, optimizers = _start(config, recipe)
    model.to(accelerator.device)
    history = _restore(checkpoint, model, optimizers) if checkpoint.exists() else []
    parallel = accelerator.prepare(model)
    halved = product_dtype("bfloat16", accelerator.device) == torch.bfloat16
    for turn in range(len(history), recipe.rounds):
        dice, start = random.Random(f"{recipe.seed} {turn} {accelerator.process_index}"), time.process_time()
        own, losses, seen = recipe.own_share * (2 * turn >= recipe.rounds), [], 0
        for step, batch in enumerate(_batches(model, puzzles, recipe, dice, own), turn * recipe.steps + 1):
            tokens, depth, leaves, targets = (tensor.to(accelerator.device) for tensor in batch)
            with torch.autocast(accelerator.device.type, torch.bfloat16, enabled=halved):
                logits = parallel(tokens, views(depth, leaves))
            loss = cross_entropy(logits.float().flatten(0, 1), targets.flatten(), ignore_index=UNTAUGHT)
            accelerator.backward(loss)
            accelerator.clip_grad_norm_(model.parameters(), 1.0)
            remaining = 1 - step / (recipe.rounds * recipe.steps + 1)
            for optimizer in optimizers:
                optimizer.param_groups[0]["lr"] = recipe.rate * min(step / 50, 1, remaining / 0.7)
                optimizer.step()
                optimizer.zero_grad()
            losses.append(loss.item())
            seen += tokens.numel()
        line = {
            "loss": round(sum(losses) / len(losses), 4),
            "tokens": seen,
            "core_seconds": round(time.process_time() - start, 1),
        }
        history.append(line | watch(turn + 1, model))
        if accelerator.is_main_process:
            _save(checkpoint, model, optimizers, history)
    return model, history
