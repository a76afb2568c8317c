"""A pretrained model, fine-tuned on worded problems. Its weights and what it writes are stored."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from random import Random

import torch
from safetensors.torch import load_file, save
from torch.nn.functional import cross_entropy
from tqdm import trange

from fastslow import store
from fastslow.dualseq.decoding import generate
from fastslow.dualseq.model import views
from fastslow.dualseq.semantics import RMV_S
from fastslow.dualseq.solver import Attempt
from fastslow.dualseq.tasks.worded import Worded
from fastslow.dualseq.traces import UNTAUGHT, traces
from fastslow.dualseq.training import restore_progress, save_progress, trainable
from fastslow.hardware import best_device
from fastslow.models.precision import autocast, product_dtype
from fastslow.models.weights import fingerprint, weights_hash
from fastslow.store import Entry, Row
lazy from fastslow.dualseq.pretrained import Retrofit, RetrofitDecoder  # stored results need no transformers

TUNING_VERSION = 1  # raise it when a change to the task, the model or the training can alter a result
TASK, BASE_MODEL = Worded(), "HuggingFaceTB/SmolLM2-135M-Instruct"
DUAL, SINGLE, CLEAN = ARMS = ("Two sequences", "One sequence", "Clean solutions")
CONTINUED_AT_ONCE, STEPS_BETWEEN_SAVES, MAX_PROBLEMS = 128, 20, 100
TUNING_PACKAGES = ("torch", "transformers", "peft")


def continued(model: Retrofit, begun: Sequence[Attempt], moves: int = TASK.budget) -> list[list[str]]:
    """The tokens that greedy decoding adds to each attempt. With no moves, it only finishes the step under way."""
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

    model: str = BASE_MODEL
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
        """Where its results of some kind are stored."""
        key = {
            "model": self.model,
            "arm": self.arm,
            "steps": self.steps,
            "batch": self.batch,
            "rate": self.rate,
            "rank": self.rank,
            "seed": self.seed,
            "base": weights_hash(self.model),
            "task": TASK.settings(),
            "kind": kind,
            "method": TUNING_VERSION,
        }
        return Entry("dualseq", f"pretrained {self.arm} {kind}", key, fingerprint=fingerprint(self.model))

    def untrained(self, dtype: torch.dtype = torch.float32) -> Retrofit:
        """The base model with this arm's additions, before any training."""
        torch.manual_seed(self.seed)
        return Retrofit(self.model, self.arm == DUAL, self.rank, dtype).to(best_device())

    def _loss(self, model: Retrofit, rng: Random) -> torch.Tensor:
        script = TASK.solution if self.arm == CLEAN else TASK.scripted
        puzzles = rng.sample(TASK.splits()["train"], self.batch)
        # Thoughts with equally many slips in a step, so that little is padding.
        removals = script(puzzles[0], rng).count(RMV_S)
        thoughts, labels = [], []
        for puzzle in puzzles:
            thought = script(puzzle, rng)
            while thought.count(RMV_S) != removals:
                thought = script(puzzle, rng)
            thoughts.append(thought)
            labels.append(model.pieces.labels(thought, TASK.teach(puzzle, thought, rng)))
        batch = traces(list(map(model.pieces.split, thoughts)), model.pieces.ids, labels).to(best_device())
        taught = batch.labels != UNTAUGHT
        logits = model(batch.tokens, views(batch.depth, batch.leaves), wanted=taught)
        return cross_entropy(logits.float(), batch.labels[taught])

    def train(self, checkpoint: Path) -> tuple[Retrofit, list[Row]]:
        """The model and a line of history a step. Resumes from `checkpoint`."""
        model = self.untrained(product_dtype("bfloat16", best_device()))
        weights = [each for each in model.parameters() if each.requires_grad]
        optimizer = torch.optim.AdamW(weights, self.rate, betas=(0.9, 0.98), weight_decay=0, fused=True)
        history = restore_progress(checkpoint, model, [optimizer])
        for step in trange(len(history) + 1, self.steps + 1, unit="step", delay=10):
            start = time.process_time()
            with autocast():
                loss = self._loss(model, Random(f"{self.seed} {step}"))
            loss.backward()
            torch.nn.utils.clip_grad_norm_(weights, 1.0)
            warm_up, decay = step / 10, (1 - step / (self.steps + 1)) / 0.4
            optimizer.param_groups[0]["lr"] = self.rate * min(warm_up, 1, decay)
            optimizer.step()
            optimizer.zero_grad()
            line = {"loss": round(loss.item(), 4), "core_seconds": round(time.process_time() - start, 2)}
            history.append(line)
            if step % STEPS_BETWEEN_SAVES == 0:
                save_progress(checkpoint, model, [optimizer], history)
        return model, history

    def _stored(self) -> store.Trainable:
        """Only one model's weights are published, and the others are trained again on demand."""
        entry = self.entry("weights")

        def train() -> tuple[bytes, Row]:
            checkpoint = (store.own_folder() / entry.name).with_suffix(".checkpoint")
            model, history = self.train(checkpoint)
            weights = {name: tensor.half().cpu() for name, tensor in trainable(model).items()}
            parameters = sum(tensor.numel() for tensor in weights.values())
            checkpoint.unlink(missing_ok=True)
            return save(weights), {"history": history, "parameters": parameters}

        return store.Trainable(entry, self.entry("training"), train, TUNING_PACKAGES)

    def training(self) -> Row:
        """The loss and time of each step, the trainable parameters, and how it was made."""
        return self._stored().record()

    def open(self, dtype: torch.dtype = torch.float32) -> Retrofit:
        """The fine-tuned model, trained if it is not stored."""
        weights, model = load_file(self._stored().file()), self.untrained(dtype)
        for name, tensor in trainable(model).items():
            tensor.copy_(weights[name])
        return model

    @cached_property
    def _opened(self) -> Retrofit:
        return self.open(product_dtype("bfloat16", best_device()))

    def resume(self, kind: str, begun: Sequence[Attempt], moves: int = TASK.budget) -> list[Attempt]:
        """Each attempt continued, and stored under its start."""
        starts = {store.digest(attempt.tokens): attempt for attempt in begun}

        def make(missing: list[str], put: store.Put) -> None:
            for at in range(0, len(missing), CONTINUED_AT_ONCE):
                names = missing[at : at + CONTINUED_AT_ONCE]
                continuations = continued(self._opened, [starts[name] for name in names], moves)
                for name, added in zip(names, continuations, strict=True):
                    put(name, {"added": added})

        stored = self.entry(kind).completed(starts, make, TUNING_PACKAGES)
        return [Attempt(TASK, each.puzzle, each.tokens + stored[store.digest(each.tokens)]["added"]) for each in begun]

    def solve(self, problems: Sequence[str]) -> list[Attempt]:
        """Your own problems, in any words."""
        problems = [problems] if isinstance(problems, str) else problems
        if len(problems) > MAX_PROBLEMS:
            raise ValueError(f"That is over the limit of {MAX_PROBLEMS} problems.")
        return self.resume("typed", [Attempt(TASK, each, TASK.prompt(each)) for each in map(TASK.read, problems)])
