"""Decode many traces at once, with a cache that rolls back when S does. Nothing checks or helps the model."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from fastslow.dualseq.memory import newest
from fastslow.dualseq.model import Attention, Cache, DualModel, with_room
from fastslow.dualseq.semantics import END, Sequences, is_break


class Decoding(Protocol):
    """What `generate` needs of a decoder."""

    rows: list[Sequences]
    vocabulary: Sequence[str]

    def step(self, tokens: Sequence[str]) -> Tensor:
        """Write one token to each row. Returns the logits of the next."""

    def keep(self, places: list[int]) -> None:
        """Drop all rows but these."""


class Decoder:
    """Feeds each row one token at a time."""

    def __init__(self, model: DualModel, vocabulary: Sequence[str], rows: int) -> None:
        self.model, self.ids = model, {token: number for number, token in enumerate(vocabulary)}
        self.vocabulary, self.rows = vocabulary, [Sequences() for _ in range(rows)]
        shape = (2, rows, model.config.heads, 0, model.config.width // model.config.heads)
        self.weight = model.embedding.weight
        attentions = (part for part in model.modules() if isinstance(part, Attention))
        self.cache: Cache = {part: self.weight.new_zeros(shape) for part in attentions}
        if not model.config.action_slot:
            self.cache[model.head] = self.weight.new_zeros(1, rows, 1, 0, len(vocabulary))

    @torch.inference_mode()
    def step(self, tokens: Sequence[str]) -> Tensor:
        for row, token in zip(self.rows, tokens, strict=True):
            row.write(token)
        config, now = self.model.config, len(self.rows[0].thought) - 1
        facts = np.array(
            [
                (self.ids[token], self.ids[row.shown[-1]], row.summary[-1] if config.summary else now, row.depth[-1])
                for row, token in zip(self.rows, tokens, strict=True)
            ]
        )
        ids, shown, time, depth = torch.from_numpy(facts).to(self.weight.device, non_blocking=True).T[:, :, None]
        latest, deepest = facts.max(0)[2:]
        streams = {"T": newest(time, latest, config.window), "S": newest(depth, deepest)}
        logits = self.model(ids, streams, self.cache, shown)[:, 0]
        if config.action_slot:
            return logits
        self.cache[self.model.head] = with_room(self.cache[self.model.head], streams["S"])
        by_depth, rows = self.cache[self.model.head][0, :, 0], torch.arange(len(logits), device=logits.device)
        by_depth[rows, depth[:, 0]] = logits
        return by_depth[rows, torch.tensor([max(0, len(row.stack) - 1) for row in self.rows]).to(rows.device)]

    def keep(self, places: list[int]) -> None:
        self.rows, kept = [self.rows[place] for place in places], torch.tensor(places, device=self.weight.device)
        self.cache = {part: stored[:, kept] for part, stored in self.cache.items()}


def generate(
    decoder: Decoding,
    prompts: Sequence[Sequence[str]],
    seeds: Sequence[Sequence[int]],
    moves: int,
    tokens: int,
    temperature: float = 1.0,
) -> list[list[str]]:
    """Each prompt's thought, continued to <END> or for at most so many moves and tokens. Each row has its own seed."""
    length = max(map(len, prompts)) + tokens
    thoughts, begun = [list(prompt) for prompt in prompts], [0] * len(prompts)  # `begun` counts moves
    draws = np.array([np.random.default_rng(seed).random(length) for seed in seeds])
    live, over = list(range(len(prompts))), set()
    for time in range(length):
        logits = decoder.step([thoughts[row][min(time, len(thoughts[row]) - 1)] for row in live]).float()
        if temperature:
            shares = (logits / max(temperature, 1e-6)).softmax(-1).cumsum(-1).cpu().numpy()
            picks = (shares < draws[live, time, None] * shares[:, -1:]).sum(1)
        else:
            picks = logits.argmax(-1).cpu().numpy()
        for row, sequences, pick in zip(live, decoder.rows, picks.tolist(), strict=True):
            thought = thoughts[row]
            if row in over or len(thought) != time + 1:  # finished, or still reading its prompt
                continue
            token = sequences.reply[0] if sequences.reply else decoder.vocabulary[pick]
            if is_break(thought[-1]) and not is_break(token):
                begun[row] += 1
            if begun[row] <= moves:
                thought.append(token)
            if begun[row] > moves or token == END or len(thought) == len(prompts[row]) + tokens:
                over.add(row)
        if len(over) == len(live):
            break
        # Dropping rows copies the cache, so wait until enough have finished.
        if 4 * len(over) >= len(live):
            decoder.keep([place for place, row in enumerate(live) if row not in over])
            live, over = [row for row in live if row not in over], set()
    return thoughts
