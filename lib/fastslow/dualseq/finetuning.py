"""A pretrained model, fine-tuned on worded problems. Its weights and what it writes are stored."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING

import torch
from safetensors.torch import load, save
from torch.nn.functional import cross_entropy
from tqdm import trange

from fastslow import store
from fastslow.dualseq import resuming
from fastslow.dualseq.decoding import generate
from fastslow.dualseq.model import views
from fastslow.dualseq.semantics import RMV_S
from fastslow.dualseq.solver import Attempt
from fastslow.dualseq.tasks.worded import Worded
from fastslow.dualseq.traces import UNTAUGHT, traces
from fastslow.hardware import best_device, device_name
from fastslow.models.precision import autocast, product_dtype
from fastslow.models.weights import weights_hash
from fastslow.store import Entry, Row

if TYPE_CHECKING:
    from fastslow.dualseq.pretrained import Retrofit

VERSION = 1  # raise it when a change to the task, the model or the training can alter a result
TASK, MODEL = Worded(), "HuggingFaceTB/SmolLM2-135M-Instruct"
DUAL, SINGLE, CLEAN = ARMS = ("Two sequences", "One sequence", "Clean solutions")
ROWS, SAVED_EVERY, MAX_PROBLEMS = 128, 20, 100
PACKAGES = ("torch", "transformers", "peft")


def continued(model: "Retrofit", begun: Sequence[Attempt], moves: int = TASK.budget) -> list[list[str]]:
    """The tokens that greedy decoding adds to each attempt. With no moves, it only finishes the step under way."""
    from fastslow.dualseq.pretrained import RetrofitDecoder

    prompts = [model.pieces.split(attempt.tokens) for attempt in begun]
    with autocast():
        decoder, tokens = RetrofitDecoder(model, len(prompts)), TASK.longest_move * max(1, moves)
        thoughts = generate(decoder, prompts, [(0,)] * len(prompts), moves, tokens, temperature=0)
    return [
        list(map(model.pieces.text, thought[len(prompt) :])) for prompt, thought in zip(prompts, thoughts, strict=True)
    ]


@dataclass(frozen=True)
class Tuning:
    """All that decides a fine-tuned model."""

    model: str = MODEL
    arm: str = DUAL
    steps: int = 280
    batch: int = 6  # problems
    rate: float = 0.001
    rank: int = 8
    seed: int = 0

    def __post_init__(self) -> None:
        if self.arm not in ARMS or min(self.steps, self.batch, self.rank) < 1 or not self.rate > 0:
            raise ValueError(f"arm must be one of {', '.join(ARMS)}; steps, batch and rank at least 1; rate above 0.")

    def entry(self, kind: str) -> Entry:
        key = asdict(self) | {"base": weights_hash(self.model), "task": asdict(TASK), "kind": kind, "method": VERSION}
        return Entry("dualseq", f"pretrained {self.arm} {kind}", key)

    def untrained(self, dtype: torch.dtype = torch.float32) -> "Retrofit":
        from fastslow.dualseq.pretrained import Retrofit  # stored results need neither transformers nor PEFT

        torch.manual_seed(self.seed)
        return Retrofit(self.model, self.arm == DUAL, self.rank, dtype).to(best_device())

    def _loss(self, model: "Retrofit", dice: Random) -> torch.Tensor:
        script = TASK.solution if self.arm == CLEAN else TASK.scripted
        puzzles = dice.sample(TASK.splits()["train"], self.batch)
        # Thoughts with equally many slips in a step, so that little is padding.
        removals = script(puzzles[0], dice).count(RMV_S)
        drawn = (iter(partial(script, puzzle, dice), None) for puzzle in puzzles)
        thoughts = [next(each for each in draws if each.count(RMV_S) == removals) for draws in drawn]
        labels = [
            model.pieces.labels(each, TASK.teach(p, each, dice)) for p, each in zip(puzzles, thoughts, strict=True)
        ]
        batch = traces(list(map(model.pieces.split, thoughts)), model.pieces.ids, labels).to(best_device())
        taught = batch.labels != UNTAUGHT
        logits = model(batch.tokens, views(batch.depth, batch.leaves), wanted=taught)
        return cross_entropy(logits.float(), batch.labels[taught])

    def train(self, checkpoint: Path) -> tuple["Retrofit", list[Row]]:
        model = self.untrained(product_dtype("bfloat16", best_device()))
        weights = [each for each in model.parameters() if each.requires_grad]
        optimizer = torch.optim.AdamW(weights, self.rate, betas=(0.9, 0.98), weight_decay=0, fused=True)
        history = resuming.restore(checkpoint, model, [optimizer])
        for step in trange(len(history) + 1, self.steps + 1, unit="step", delay=10):
            start = time.process_time()
            with autocast():
                loss = self._loss(model, Random(f"{self.seed} {step}"))
            loss.backward()
            torch.nn.utils.clip_grad_norm_(weights, 1.0)
            optimizer.param_groups[0]["lr"] = self.rate * min(step / 10, 1, (1 - step / (self.steps + 1)) / 0.4)
            optimizer.step()
            optimizer.zero_grad()
            line = {"loss": round(loss.item(), 4), "core_seconds": round(time.process_time() - start, 2)}
            history.append(line)
            if step % SAVED_EVERY == 0:
                resuming.save(checkpoint, model, [optimizer], history)
        return model, history

    def _weights(self) -> bytes:
        """Only one model's weights are published, and the others are trained again on demand."""
        entry, device = self.entry("weights"), {"device": device_name()}
        checkpoint = entry.weights.with_suffix(".checkpoint")

        def compute() -> Row:
            model, history = self.train(checkpoint)
            weights = {name: tensor.half().cpu() for name, tensor in resuming.trainable(model).items()}
            record = {"history": history, "parameters": sum(tensor.numel() for tensor in weights.values())}
            self.entry("training").once(lambda: record, PACKAGES, device)
            return entry.write_weights(save(weights))

        stored = entry.once(compute, PACKAGES, device)
        checkpoint.unlink(missing_ok=True)
        return store.checked_weights(entry.weights, stored)

    def training(self) -> Row:
        """The loss and time of each step, the trainable parameters, and how it was made."""
        if not self.entry("training").read():
            self._weights()
        return self.entry("training").read()["result"]

    def open(self, dtype: torch.dtype = torch.float32) -> "Retrofit":
        weights, model = load(self._weights()), self.untrained(dtype)
        for name, tensor in resuming.trainable(model).items():
            tensor.copy_(weights[name])
        return model

    @cached_property
    def _opened(self) -> "Retrofit":
        return self.open(product_dtype("bfloat16", best_device()))

    def resume(self, kind: str, begun: Sequence[Attempt], moves: int = TASK.budget) -> list[Attempt]:
        """Each attempt continued, and stored under its start."""
        entry, starts = self.entry(kind), {store.digest(attempt.tokens): attempt for attempt in begun}
        if starts.keys() - entry.read().keys():
            with entry.writing(PACKAGES) as put:
                stored = entry.read()
                missing = [name for name in starts if name not in stored]
                for at in range(0, len(missing), ROWS):
                    names = missing[at : at + ROWS]
                    for name, added in zip(
                        names, continued(self._opened, [starts[n] for n in names], moves), strict=True
                    ):
                        put(name, {"added": added})
        stored = entry.read()
        return [Attempt(TASK, each.puzzle, each.tokens + stored[store.digest(each.tokens)]["added"]) for each in begun]

    def solve(self, problems: Sequence[str]) -> list[Attempt]:
        """Your own problems, in any words."""
        if len(problems := [problems] if isinstance(problems, str) else problems) > MAX_PROBLEMS:
            raise ValueError(f"That is over the limit of {MAX_PROBLEMS} problems.")
        return self.resume("typed", [Attempt(TASK, each, TASK.prompt(each)) for each in map(TASK.read, problems)])
