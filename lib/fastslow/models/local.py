"""A model that runs in this process. Nothing is loaded until a reply is needed."""

import gc
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

from fastslow.hardware import best_device, device_name
from fastslow.models.forms import Conversation
from fastslow.models.weights import checked_folder, weights_hash

if TYPE_CHECKING:
    from fastslow.models.plain import PlainEngine

PRECISIONS = ("bfloat16", "float32", "int8")
_loaded: dict[Any, "PlainEngine"] = {}  # the latest only: a chapter makes several runs of one model


@dataclass(frozen=True)
class LocalModel:
    name: str
    precision: str = "bfloat16"
    split_images: bool = False
    batch_size: int = 32
    device: str | None = None
    plain: bool = False

    packages: ClassVar = ("torch", "transformers")

    def __post_init__(self) -> None:
        if self.precision not in PRECISIONS:
            raise ValueError(f"precision is {self.precision!r}; it must be one of {', '.join(PRECISIONS)}.")
        if self.batch_size < 1:
            raise ValueError("batch_size must be at least 1.")

    @cached_property
    def key(self) -> dict[str, Any]:
        """All that can change a reply."""
        key = {"model": self.name, "mode": "filled", "weights": weights_hash(self.name)}
        return key | {"precision": self.precision, "split_images": self.split_images, "plain": self.plain}

    def engine(self) -> "PlainEngine":
        identity = (self, self.key["weights"])
        if identity not in _loaded:
            _loaded.clear()
            gc.collect()
            _loaded[identity] = self._load()
        return _loaded[identity]

    def _load(self) -> "PlainEngine":
        import torch

        from fastslow.models import batched, plain, precision

        folder = checked_folder(self.name)
        device = torch.device(self.device or best_device())
        if batched.applies(folder) and not self.plain:
            return batched.BatchedEngine(folder, self.precision, device, self.split_images, self.batch_size)
        if self.precision == "int8":
            raise ValueError('precision="int8" needs the batched path, which serves Llama-family models only.')
        return plain.PlainEngine(folder, precision.product_dtype(self.precision, device), device, self.split_images)

    def made(self) -> dict[str, Any]:
        return {"device": device_name(self.engine().device)}

    def converse(self, conversations: Iterable[Conversation]) -> None:
        self.engine().converse(conversations)
