"""What a stream reads of its past, and two ways to bound what is read of T: a window, and a summary."""

from typing import NamedTuple

import torch
from torch import Tensor

PINNED = 20  # the first tokens, which hold the prompt, stay in view outside a window


class View(NamedTuple):
    """How one stream sees itself: each token's position, and its attention mask."""

    positions: Tensor  # row, token: the timestamp in T, the depth in S
    sees: Tensor  # row, token, slot
    window: int | None = None

    @property
    def slots(self) -> Tensor:
        """Where a cache keeps each token. In a window, the newest takes the place of the oldest."""
        if not self.window:
            return self.positions
        return torch.minimum(self.positions, PINNED + (self.positions - PINNED) % self.window)


def newest(positions: Tensor, highest: int, window: int | None = None) -> View:
    """For decoding: each row's newest token sees the cache up to its own position."""
    slots = min(highest + 1, PINNED + window) if window else highest + 1
    return View(positions, torch.arange(slots, device=positions.device) <= positions[:, :, None], window)


def windowed(thought: View, window: int) -> View:
    """For whole traces: T as its first tokens and its latest ones."""
    time = thought.positions[0]
    return View(thought.positions, thought.sees & ((time < PINNED) | (time > time[:, None] - window)), window)


def summarised(places: Tensor) -> View:
    """For whole traces: the summary keeps a removed sentence, and forgets all that was tried after it.

    So it holds the failures at each step of the present path, and no others. Like S it is a stack, and a token leaves
    it once a later one takes its place or a lower one.
    """
    time = torch.arange(places.shape[1], device=places.device)
    overwritten = (time < time[:, None]) & (places[:, :, None] <= places[:, None])
    return View(places, (time <= time[:, None]) & (overwritten.cumsum(1, dtype=torch.int16) == 0))
