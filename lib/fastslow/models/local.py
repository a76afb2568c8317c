"""A model that runs in this process. Nothing is loaded until a reply is needed."""

import gc
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

lazy import torch

from fastslow.hardware import best_device, device_name
from fastslow.models import continuous, weights
from fastslow.models.chat import open_chat
from fastslow.models.forms import Conversation, Request
lazy from fastslow.models import batched, plain, precision

type Engine = plain.PlainEngine | continuous.ContinuousEngine

PRECISIONS = ("bfloat16", "float32", "int8")
_loaded: dict[Any, Engine] = {}  # the latest only: a chapter makes several runs of one model


def unload() -> None:
    """Free the memory of the loaded model, and of any other that is no longer in use, before another is loaded."""
    _loaded.clear()
    gc.collect()


@dataclass(frozen=True)
class LocalModel:
    """A transformers chat model, by name or folder, and how to run it."""

    name: str
    precision: str = ""  # bfloat16, or int8 with OpenVINO
    split_images: bool = False
    batch_size: int | None = None  # 32, or 64 with OpenVINO
    device: str | None = None
    plain: bool = False
    openvino: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "precision", self.precision or ("int8" if self.openvino else "bfloat16"))
        if self.precision not in PRECISIONS:
            raise ValueError(f"precision is {self.precision!r}; it must be one of {', '.join(PRECISIONS)}.")
        if self.batch_size is not None and self.batch_size < 1:
            raise ValueError("batch_size must be at least 1.")
        if self.openvino and (self.precision != "int8" or self.plain or self.device not in (None, "cpu")):
            raise ValueError("openvino=True runs in int8 on the CPU, so leave out precision, plain and device.")

    @property
    def packages(self) -> tuple[str, ...]:
        """Those whose versions go in the record of a run."""
        return ("openvino", "openvino-genai", "transformers") if self.openvino else ("torch", "transformers")

    @property
    def key(self) -> dict[str, Any]:
        """With the fingerprint, all that can change a reply."""
        return {
            "model": self.name,
            "mode": "filled",
            "weights": weights.weights_hash(self.name),
            "precision": self.precision,
            "split_images": self.split_images,
            "plain": self.plain,
        } | ({"openvino": continuous.VERSION} if self.openvino else {})

    def fingerprint(self) -> str | None:
        """A hash of the model's configuration, tokenizer and chat template, or None if they are declared."""
        return weights.fingerprint(self.name)

    def unsupported(self, request: Request) -> str | None:
        """Why this model cannot do as a request asks, if it cannot. Only a request to think needs its files."""
        if self.openvino and (reason := continuous.unsupported(request)):
            return reason
        return open_chat(self.name).unsupported(request) if request.thinking else None

    def engine(self) -> Engine:
        """The loaded model. It is loaded again if its files have changed."""
        identity = (self, weights.weights_hash(self.name), self.fingerprint())
        if identity not in _loaded:
            unload()
            _loaded[identity] = self._load()
        return _loaded[identity]

    def _load(self) -> Engine:
        if self.openvino:
            return continuous.ContinuousEngine(self.name, self.batch_size or 64)

        device = torch.device(self.device or best_device())
        if batched.applies(self.name) and not self.plain:
            return batched.BatchedEngine(self.name, self.precision, device, self.split_images, self.batch_size or 32)
        if self.precision == "int8":
            raise ValueError('precision="int8" needs the batched path, which serves Llama-family models only.')
        return plain.PlainEngine(self.name, precision.product_dtype(self.precision, device), device, self.split_images)

    def made(self) -> dict[str, Any]:
        """The device and the precision that really do the work, for the record of a run."""
        engine = self.engine()
        device = "cpu" if isinstance(engine, continuous.ContinuousEngine) else device_name(engine.device)
        return {"device": device, "precision": engine.precision}

    def converse(self, conversations: Iterable[Conversation]) -> None:
        """Answer every request of every conversation."""
        self.engine().converse(conversations)
