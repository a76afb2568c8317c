"""The dual-sequence architectures and the single-sequence baselines, from one set of blocks.

Each stream has one slot for every timestamp. The streams differ only in their `View`: which slots a slot sees, and at
what positions. Training and cached decoding share every line here, and differ only in the views that they pass.
"""

from dataclasses import dataclass
from itertools import cycle
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, pad, scaled_dot_product_attention

from fastslow.dualseq.memory import PINNED, View

# The stream that predicts, and the stream that it consults.
ARCHITECTURES = {
    "output_priority": ("S", "T"),
    "thought_priority": ("T", "S"),
    "single_encoder": ("ST", None),  # its blocks read S and T by turns
    "t_only": ("T", None),
    "s_only": ("S", None),
}
GROWTH = 32  # slots that a cache gains at a time
Cache = dict[nn.Module, Tensor]  # for each attention: key or value, row, head, slot, feature


@dataclass(frozen=True)
class Config:
    """The architecture and size of a model."""

    vocabulary: int
    architecture: str = "thought_priority"
    width: int = 160
    heads: int = 5
    layers: int = 4  # of the stream that predicts
    consulted_layers: int = 1
    hidden: int | None = None  # the feed-forward width, if not four times `width`
    action_slot: bool = True  # without it, the prediction after a removal is that of the old top of S
    window: int | None = None  # of T, the model reads only the prompt and this many of the latest tokens
    summary: bool = False  # in place of T, the model reads a summary of it

    def __post_init__(self) -> None:
        if self.architecture not in ARCHITECTURES:
            raise ValueError(f"architecture must be one of {', '.join(ARCHITECTURES)}.")
        if self.width % (2 * self.heads) or min(self.layers, self.consulted_layers) < 1:
            raise ValueError("width must be a multiple of twice the heads, and each stream needs a layer.")
        if not self.action_slot and ARCHITECTURES[self.architecture][0] != "S":
            raise ValueError("Only a model that predicts from S can do without the action slot.")
        if self.window is not None and (self.window < 1 or self.summary):
            raise ValueError("A window holds at least 1 token, and cannot be combined with a summary.")

    def key(self) -> dict[str, Any]:
        """Its part of a store key, from which `Config(**key)` is made again."""
        bounds = {"window": self.window, "summary": self.summary}
        return {
            "vocabulary": self.vocabulary,
            "architecture": self.architecture,
            "width": self.width,
            "heads": self.heads,
            "layers": self.layers,
            "consulted_layers": self.consulted_layers,
            "hidden": self.hidden,
            "action_slot": self.action_slot,
        } | {name: value for name, value in bounds.items() if value}


def views(depth: Tensor, leaves: Tensor) -> dict[str, View]:
    """For whole traces: in S, the token at time t sees slot j when j <= t < leaves[j]."""
    time = torch.arange(depth.shape[1], device=depth.device)
    causal = (time <= time[:, None])[None]
    not_removed = time[:, None] < leaves[:, None]
    return {"T": View(time[None], causal), "S": View(depth, causal & not_removed)}


def rotate(features: Tensor, positions: Tensor) -> Tensor:
    """Rotary position embedding."""
    half = features.shape[-1] // 2
    angles = positions[:, None, :, None] * 1000 ** -(torch.arange(half, device=features.device) / half)
    cos, sin = angles.cos().to(features.dtype), angles.sin().to(features.dtype)
    x, y = features.chunk(2, -1)
    return torch.cat([x * cos - y * sin, x * sin + y * cos], -1)


def with_room(stored: Tensor, view: View) -> Tensor:
    """A cache, with more slots if the view has outgrown it."""
    return stored if stored.shape[-2] >= view.sees.shape[-1] else pad(stored, (0, 0, 0, GROWTH))


def scores_of(query: Tensor, key: Tensor) -> Tensor:
    """The scaled dot product of each query with each key."""
    return query * query.shape[-1] ** -0.5 @ key.mT


def weights_of(scores: Tensor, view: View) -> Tensor:
    """How much each token attends to each slot that it sees."""
    return scores.masked_fill(~view.sees[:, None], -torch.inf).softmax(-1)


class Attention(nn.Module):
    """Multi-head attention under a view's mask, added to its input."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.heads = config.heads
        self.norm = nn.LayerNorm(config.width)
        self.query, self.key, self.value, self.out = (nn.Linear(config.width, config.width, bias=False) for _ in "qkvo")

    def split(self, states: Tensor) -> Tensor:
        """Row, token, feature becomes row, head, token, feature."""
        return states.unflatten(-1, (self.heads, -1)).transpose(1, 2)

    def forward(
        self, states: Tensor, source: Tensor | None, view: View, positions: Tensor, cache: Cache | None
    ) -> Tensor:
        """Attend to the stream itself, or with `source` to the other one."""
        normed = self.norm(states)
        source = normed if source is None else source
        unturned = self.split(self.query(normed))
        query, key = rotate(torch.stack([unturned, self.split(self.key(source))]), positions)
        value = self.split(self.value(source))
        if cache is not None:
            # A removal needs no work here: the next tokens of S overwrite the slots above the stack.
            rows = torch.arange(len(states), device=states.device)
            cache[self] = with_room(cache[self], view)
            cache[self][:, rows, :, view.slots[:, 0]] = torch.stack([key, value], 1)[:, :, :, 0]
            key, value = cache[self][..., : view.sees.shape[-1], :]
        if view.window:
            # The prompt seems to lie just before the window, so that no distance is new to the model.
            near = rotate(unturned, positions.clamp(max=PINNED + view.window - 1))
            scores = torch.cat([scores_of(near, key[..., :PINNED, :]), scores_of(query, key[..., PINNED:, :])], -1)
            seen = weights_of(scores, view) @ value
        elif cache is None and query.dtype != torch.bfloat16:
            seen = scaled_dot_product_attention(query, key, value, view.sees[:, None])
        else:  # the fused kernel gains nothing in decoding, and in bfloat16 it trains three times slower on a CPU
            seen = weights_of(scores_of(query, key), view) @ value
        return states + self.out(seen.transpose(1, 2).flatten(2))


class Block(nn.Module):
    """A transformer block: self-attention, then a feed-forward layer."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.attention, self.norm = Attention(config), nn.LayerNorm(config.width)
        self.up = nn.Linear(config.width, config.hidden or 4 * config.width, bias=False)
        self.down = nn.Linear(self.up.out_features, config.width, bias=False)

    def forward(self, states: Tensor, view: View, cache: Cache | None) -> Tensor:
        states = self.attention(states, None, view, view.positions, cache)
        return states + self.down(gelu(self.up(self.norm(states))))


class DualModel(nn.Module):
    """A stream that predicts, and perhaps a second that it consults after its first block."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.main, self.consulted = ARCHITECTURES[config.architecture]
        self.embedding = nn.Embedding(config.vocabulary, config.width)
        self.blocks = nn.ModuleList(Block(config) for _ in range(config.layers))
        self.norm, self.head = nn.LayerNorm(config.width), nn.Linear(config.width, config.vocabulary)
        if self.consulted:
            self.consulted_blocks = nn.ModuleList(Block(config) for _ in range(config.consulted_layers))
            self.consulted_norm, self.cross = nn.LayerNorm(config.width), Attention(config)

    def forward(
        self, tokens: Tensor, streams: dict[str, View], cache: Cache | None = None, shown: Tensor | None = None
    ) -> Tensor:
        """Logits for the action that follows each token. `shown` is what S reads, where that differs from T."""
        read = {"T": tokens, "S": tokens if shown is None else shown}
        turns = cycle(streams[name] for name in self.main)
        states = self.blocks[0](self.embedding(read[self.main[0]]), next(turns), cache)
        if self.consulted:
            other = self.embedding(read[self.consulted])
            for block in self.consulted_blocks:
                other = block(other, streams[self.consulted], cache)
            # Timestamps are the only positions that the two streams share.
            states = self.cross(
                states, self.consulted_norm(other), streams[self.consulted], streams["T"].positions, cache
            )
        for block in self.blocks[1:]:
            states = block(states, next(turns), cache)
        return self.head(self.norm(states))
