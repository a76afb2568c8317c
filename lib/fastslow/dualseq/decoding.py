"""Decode many traces at once, with a cache that rolls back when S does. Nothing checks or helps the model."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from fastslow.dualseq.model import Attention, DualModel, View
from fastslow.dualseq.semantics import Sequences

GROWTH = 16  # slots that the cache gains at a time


class Decoder:
    """Feeds each row one token at a time."""

    def __init__(self, model: DualModel, vocabulary: Sequence[str], rows: int) -> None:
        self.model, self.ids = model, {token: number for number, token in enumerate(vocabulary)}
        self.rows = [Sequences() for _ in range(rows)]
        shape = (2, rows, model.config.heads, 0, model.config.width // model.config.heads)
        self.weight = model.embedding.weight
        self.cache = {part: self.weight.new_zeros(shape) for part in model.modules() if isinstance(part, Attention)}

    @torch.no_grad()
    def step(self, tokens: Sequence[str]) -> Tensor:
        for row, token in zip(self.rows, tokens, strict=True):
            row.write(token)
        if len(self.rows[0].thought) % GROWTH == 1:
            self.cache = {part: pad(stored, (0, 0, 0, GROWTH)) for part, stored in self.cache.items()}
        facts = [(self.ids[row.thought[-1]], len(row.thought) - 1, row.depth[-1]) for row in self.rows]
        ids, time, depth = torch.tensor(facts, device=self.weight.device).T[:, :, None]
        streams = {
            name: View(place, torch.arange(int(place.max()) + 1, device=place.device) <= place[:, :, None])
            for name, place in (("T", time), ("S", depth))
        }
        return self.model(ids, streams, self.cache)[:, 0]

    def keep(self, places: list[int]) -> None:
        self.rows = [self.rows[place] for place in places]
        self.cache = {part: stored[:, places] for part, stored in self.cache.items()}


def generate(
    model: DualModel,
    vocabulary: Sequence[str],
    prompts: Sequence[Sequence[str]],
    seeds: Sequence[Sequence[int]],
    is_over: Callable[[list[str]], bool],
    length: int,
    temperature: float = 1.0,
) -> list[list[str]]:
    """Each prompt's thought, continued until `is_over` or to `length` tokens. Each row has a seed of its own."""
    decoder = Decoder(model, vocabulary, len(prompts))
    thoughts = [list(prompt) for prompt in prompts]
    draws = np.array([np.random.default_rng(seed).random(length) for seed in seeds])
    live, over = list(range(len(prompts))), set()
    for time in range(length - 1):
        logits = decoder.step([thoughts[row][min(time, len(thoughts[row]) - 1)] for row in live]).float()
        shares = (logits / max(temperature, 1e-6)).softmax(-1).cumsum(-1).cpu().numpy()
        picks = (shares < draws[live, time, None] * shares[:, -1:]).sum(1)
        for row, pick in zip(live, picks.tolist(), strict=True):
            if row not in over and len(thoughts[row]) == time + 1:
                thoughts[row].append(vocabulary[pick])
                if is_over(thoughts[row]):
                    over.add(row)
        # Dropping rows copies the cache, so wait until enough have finished.
        if 4 * len(over) >= len(live):
            decoder.keep([place for place, row in enumerate(live) if row not in over])
            live, over = [row for row in live if row not in over], set()
        if not live:
            break
    return thoughts
