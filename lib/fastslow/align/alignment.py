"""A model and how it was aligned. Its adapter is trained when first needed, and kept in the store."""

import shutil
import time
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from fastslow.align import data
from fastslow.align.pairs import PAPER_TOKENS, Pair, tokenise, unused_folder, whole_tokens
from fastslow.models import weights
from fastslow.models.chat import Chat, open_chat
from fastslow.store import Entry, Row, Trainable, own_folder

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
METHODS = ("none", "warm-up", "dpo", "simpo")
PACKAGES = ("torch", "transformers", "trl", "peft")
PAIRS = 600  # of a built-in set, unless n says otherwise


def _version(model: str) -> int:
    """Raise it when a change to the training can alter an adapter. Version 1 was right for these models only."""
    return 1 if model in weights.DECLARED or weights.architecture(model) in ("llama", "mistral", "qwen2") else 2


@lru_cache(maxsize=8)
def _any_long(chat: Chat, pairs: tuple[Pair, ...]) -> bool:
    return any(whole_tokens(chat, pair).length > PAPER_TOKENS for pair in pairs)


@dataclass(frozen=True)
class Alignment:
    """A model, and the training that aligns it."""

    model: str = SMALL
    method: str = "none"  # "warm-up" is supervised, on both answers
    data: str = "released"  # a name in `data.BUILT_IN`, or the path of your own pairs
    n: int | None = None  # training pairs, at most; by default all of a file's, and 600 of a built-in set
    share: float = 1.0  # of them, in which the System 1 answer is the chosen one
    rate: float = 1e-4
    beta: float = 0.1
    gamma: float = 0.0  # SimPO's margin
    epochs: int = 1
    batch: int = 8
    seed: int = 0
    start: Alignment | None = None  # an adapter to go on from, which is then DPO's reference
    chosen: str | None = None  # for a file of chosen and rejected answers: which system the chosen ones are

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise ValueError(f"method must be one of {', '.join(METHODS)}; it is {self.method!r}.")
        if min(self.epochs, self.batch) < 1 or (self.n is not None and self.n < 1):
            raise ValueError("n, epochs and batch must be at least 1.")
        if not (self.rate > 0 and self.beta > 0 and 0 <= self.share <= 1):
            raise ValueError("rate and beta must be above 0, and share from 0 to 1.")
        if self.chosen not in (None, "system1", "system2") or (self.chosen and self.data in data.BUILT_IN):
            raise ValueError('chosen is "system1" or "system2", and only for a file of chosen and rejected answers.')

    @property
    def most_pairs(self) -> int:
        """`n`, or what stands for it by default."""
        if self.n is None and self.data not in data.BUILT_IN:
            return max(PAIRS, len(data.load(self.data, self.chosen)["train"]))
        return self.n or PAIRS

    @property
    def key(self) -> Row:
        """With the model's fingerprint, all that can change the adapter. It follows the files as they are now."""
        key: Row = {"model": self.model, "weights": weights.weights_hash(self.model)}
        if self.method == "none":
            return key
        key |= {
            "method": self.method,
            "data": data.identity(self.data, self.chosen),
            "n": self.most_pairs,
            "share": float(self.share),
            "rate": float(self.rate),
            "beta": float(self.beta),
            "gamma": float(self.gamma),
            "epochs": self.epochs,
            "batch": self.batch,
            "seed": self.seed,
            "start": self.start.key if self.start else None,
            "version": _version(self.model),
        }
        if self.chosen:
            key["chosen"] = self.chosen
        if self._keeps_long_pairs(self.data, self.chosen, "train", key["n"]):
            key["whole"] = True
        return key

    def _keeps_long_pairs(self, name: str, chosen: str | None, split: str, n: int) -> bool:
        """Whether keeping these pairs whole gives another result than the paper's cut would."""
        if data.cut_to(name):
            return False
        return _any_long(open_chat(self.model), tuple(data.load(name, chosen)[split][:n]))

    @property
    def label(self) -> str:
        """A readable name, which is part of a stored result's address."""
        if self.method == "none":
            return "base"
        label = f"{self.method} {Path(self.data).stem}"
        return label if self.method == "warm-up" else f"{label} {self.share:g}"

    @property
    def reference(self) -> Alignment:
        """The model that training starts from."""
        return self.start or Alignment(self.model)

    def _entry(self, kind: str, **more: object) -> Entry:
        key = {"kind": kind, **self.key, **more}
        return Entry("align", f"{kind} {self.label}", key, fingerprint=weights.fingerprint(self.model))

    def _trainable(self) -> Trainable:
        if self.method == "none":
            raise ValueError('With method="none" nothing is trained, so there is no adapter.')
        return Trainable(self._entry("adapter"), self._entry("training"), self._train, PACKAGES)

    def _training_pairs(self) -> list[Pair]:
        """Pairs that are too long are refused here, before any training, and so are held-out ones."""
        splits = data.load(self.data, self.chosen)
        chat, pairs = open_chat(self.model), splits["train"][: self.most_pairs]
        if not data.cut_to(self.data):
            for pair in pairs + splits["validation"] + splits["test"]:
                tokenise(chat, pair)
        return pairs

    def _train(self) -> tuple[bytes, Row]:
        from fastslow.align import tuning

        if weights.weights_hash(self.reference.model) != weights.weights_hash(self.model):
            raise ValueError(f"start is an adapter for {self.reference.model}, so it cannot serve {self.model}.")
        pairs, start = self._training_pairs(), self.reference.adapter()
        reference = None
        if self.method == "dpo":
            reference = self.reference.scores(self.data, "train", self.most_pairs, self.chosen)
        checkpoints = (own_folder() / self._entry("adapter").name).with_suffix(".unfinished")
        resumed, began = any(checkpoints.glob("checkpoint-*")), time.process_time()
        adapter, losses = tuning.train(self, start, pairs, reference, checkpoints)
        record = {"losses": losses, "pairs": len(pairs), "core_seconds": round(time.process_time() - began)}
        shutil.rmtree(checkpoints)
        return adapter, record | ({"resumed": True} if resumed else {})

    def adapter(self) -> Path | None:
        """The adapter's safetensors file. Only a few are published, and the others are trained again on demand."""
        return None if self.method == "none" else self._trainable().file()

    def training(self) -> Row:
        """The loss at each step, the number of pairs, the time since any interruption, and how it was made."""
        return self._trainable().record()

    def export(self, folder: str | Path) -> Path:
        """Write the adapter to a new folder, which `peft.PeftModel.from_pretrained` opens."""
        from fastslow.align import tuning

        folder = unused_folder(folder)
        tuning.export(self._trainable().file(), self.model, folder)
        return folder

    def scores(self, name: str, split: str, n: int, chosen: str | None = None) -> list[list[float]]:
        """For the first n pairs of a split: the log-probability of each answer, then the tokens of each."""
        if name == self.data:
            chosen = chosen or self.chosen

        def compute() -> Row:
            from fastslow.align import tuning

            model, chat = tuning.load_adapted(self.model, self.adapter())
            return {"scores": tuning.score(model, chat, data.load(name, chosen)[split][:n], data.cut_to(name))}

        which: Row = {"of": data.identity(name, chosen), "split": split, "first": n}
        if self._keeps_long_pairs(name, chosen, split, n):
            which["scored_whole"] = True
        if _version(self.model) > 1:
            which["version"] = _version(self.model)
        return list(self._entry("scores", **which).once(compute, PACKAGES)["scores"])

    def margins(self, split: str = "test", n: int = 200) -> list[float]:
        """How far each held-out pair's System 1 answer is preferred, by the reward that this method trains."""
        own = self.scores(self.data, split, n)
        if self.method == "simpo":
            return [one / size1 - two / size2 for one, two, size1, size2 in own]
        before = self.reference.scores(self.data, split, n, self.chosen)
        return [(new[0] - old[0]) - (new[1] - old[1]) for new, old in zip(own, before, strict=True)]
