"""A model and how it was aligned. Its adapter is trained when first needed, and kept in the store."""

import time
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

from fastslow.align import data
from fastslow.hardware import device_name
from fastslow.models.weights import weights_hash
from fastslow.store import Entry, Row, checked_weights

VERSION = 1  # raise it when a change to the training can alter an adapter
SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
METHODS = ("none", "warm-up", "dpo", "simpo")
PACKAGES = ("torch", "transformers", "trl", "peft")


@dataclass(frozen=True)
class Alignment:
    model: str = SMALL
    method: str = "none"  # "warm-up" is supervised, on both answers
    data: str = "released"  # a name in `data.BUILT_IN`, or the path of your own pairs
    n: int = 600  # training pairs, at most
    share: float = 1.0  # of them, in which the System 1 answer is the chosen one
    rate: float = 1e-4
    beta: float = 0.1
    gamma: float = 0.0  # SimPO's margin
    epochs: int = 1
    batch: int = 8
    seed: int = 0
    start: "Alignment | None" = None  # an adapter to go on from, which is then DPO's reference

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise ValueError(f"method must be one of {', '.join(METHODS)}; it is {self.method!r}.")
        if min(self.n, self.epochs, self.batch) < 1 or not (self.rate > 0 and self.beta > 0 and 0 <= self.share <= 1):
            raise ValueError("n, epochs and batch must be at least 1, rate and beta above 0, and share from 0 to 1.")

    @cached_property
    def key(self) -> Row:
        base = {"model": self.model, "weights": weights_hash(self.model)}
        if self.method == "none":
            return base
        numbers = {name: float(getattr(self, name)) for name in ("share", "rate", "beta", "gamma")}
        known = {"data": data.identity(self.data), "start": self.start and self.start.key, "version": VERSION}
        return asdict(self) | base | numbers | known

    @property
    def label(self) -> str:
        if self.method == "none":
            return "base"
        return (
            f"{self.method} {Path(self.data).stem} {self.share:g}"
            if self.method != "warm-up"
            else f"warm-up {Path(self.data).stem}"
        )

    @property
    def reference(self) -> "Alignment":
        return self.start or Alignment(self.model)

    def _entry(self, kind: str, **more: object) -> Entry:
        return Entry("align", f"{kind} {self.label}", {"kind": kind, **self.key, **more})

    def adapter(self) -> Path | None:
        """The adapter's safetensors file. Only a few are published, and the others are trained again on demand."""
        if self.method == "none":
            return None
        entry = self._entry("adapter")

        def compute() -> Row:
            from fastslow.align import tuning

            pairs, start = data.load(self.data)["train"][: self.n], self.reference.adapter()
            reference = self.reference.scores(self.data, "train", self.n) if self.method == "dpo" else None
            began = time.process_time()
            weights, losses = tuning.train(self, start, pairs, reference)
            record = {"losses": losses, "pairs": len(pairs), "core_seconds": round(time.process_time() - began)}
            self._entry("training").once(lambda: record, PACKAGES, {"device": device_name()})
            return entry.write_weights(weights)

        stored = entry.once(compute, PACKAGES)
        checked_weights(entry.weights, stored)
        return entry.weights

    def training(self) -> Row:
        """The loss at each step, the pairs, the time and how it was made."""
        if not self._entry("training").read():
            self.adapter()
        return self._entry("training").read()["result"]

    def scores(self, name: str, split: str, n: int) -> list[list[float]]:
        """For the first n pairs of a split: the log-probability of each answer, then the tokens of each."""

        def compute() -> Row:
            from fastslow.align import tuning

            return {"scores": tuning.score(*tuning.open_model(self.model, self.adapter()), data.load(name)[split][:n])}

        return list(
            self._entry("scores", of=data.identity(name), split=split, first=n).once(compute, PACKAGES)["scores"]
        )

    def margins(self, split: str = "test", n: int = 200) -> list[float]:
        """How far each held-out pair's System 1 answer is preferred, by the reward that this method trains."""
        own = self.scores(self.data, split, n)
        if self.method == "simpo":
            return [one / size1 - two / size2 for one, two, size1, size2 in own]
        before = self.reference.scores(self.data, split, n)
        return [(new[0] - old[0]) - (new[1] - old[1]) for new, old in zip(own, before, strict=True)]
