"""The fast local path, for Llama-family decoders (SmolVLM and SmolLM among them).

The tokens of all live conversations pass through the linear layers together, with no padding. A conversation encodes
its picture once, and keeps the cache of whatever start a request shares with the one before.

Rounding depends on how a sum is split, so attention is always split the same way: by conversation, in blocks at fixed
positions, and only whole blocks are reused. A reply therefore depends on neither its batch nor the requests before it.
"""

from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil
import torch
import transformers
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from fastslow.models import precision as precisions
from fastslow.models import weights
from fastslow.models.chat import shared_start
from fastslow.models.filling import Feed, Filler
from fastslow.models.forms import Conversation, Reply, Request, resume
from fastslow.models.plain import PlainEngine

BLOCK = 32
PASS_TOKENS = 192  # no conversation joins a pass that is longer, which keeps the activations small
CACHE_SHARE = 0.25  # of the free memory: no conversation joins while the live caches hold more
# A container's or a cluster job's limit on memory is in the folder of its control group, or in one above it.
OWN_GROUP, GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def applies(name: str) -> bool:
    """Whether a model can take this path."""
    config = weights.load_config(name)
    return config.model_type in (*weights.TILED, "llama") and config.get_text_config().model_type == "llama"


def free_memory(device: torch.device) -> int:
    """The bytes that this process can still take on a device."""
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0]
    group = Path(OWN_GROUP.read_text().rpartition(":/")[2].strip() if OWN_GROUP.exists() else "")
    files = [GROUPS / folder / "memory.max" for folder in (group, *group.parents)]
    limits = [file.read_text().strip() for file in files if file.exists()]
    used = psutil.Process().memory_info().rss
    return min([int(psutil.virtual_memory().available), *(int(limit) - used for limit in limits if limit != "max")])


@dataclass
class BatchRow:
    """A live conversation's state."""

    cache: Tensor  # layer, key or value, 1, head, position, feature
    tokens: list[int] = field(default_factory=list)  # those in the cache
    prompt: list[int] = field(default_factory=list)  # the latest
    picture_tokens: list[int] = field(default_factory=list)
    picture_features: Tensor | None = None
    adapter: Path | None = None

    def restart(self, prompt: list[int], length: int, adapter: Path | None) -> None:
        """Keep the blocks that `prompt` shares with the one before, and make room for `length` tokens."""
        # The last token is always read again, for its logits.
        shared = shared_start(self.prompt, prompt[:-1]) if adapter == self.adapter else 0
        del self.tokens[shared - shared % BLOCK :]
        self.prompt, self.adapter = prompt, adapter
        if length > self.cache.shape[4]:
            grown = self.cache.new_empty(*self.cache.shape[:4], length + 64, self.cache.shape[5])
            grown[..., : len(self.tokens), :] = self.cache[..., : len(self.tokens), :]
            self.cache = grown


class Live(NamedTuple):
    """A conversation in progress, and the step that waits for logits."""

    row: BatchRow
    steps: Generator[Feed, np.ndarray]
    step: Feed


@dataclass
class Span:
    """One block of one row in a forward pass, with the views that every layer needs made once."""

    size: int
    new: tuple[Tensor, ...]
    keys: tuple[Tensor, ...]
    values: tuple[Tensor, ...]
    mask: Tensor | None

    @classmethod
    def of(cls, row: BatchRow, start: int, end: int) -> Span:
        size, cache = end - start, row.cache[..., :end, :]
        mask = cache.new_full((size, end), -torch.inf).triu(start + 1) if size > 1 else None
        return cls(size, cache[..., start:, :].unbind(), cache[:, 0].unbind(), cache[:, 1].unbind(), mask)


def attend_by_row(
    module: Any, query: Tensor, key: Tensor, value: Tensor, _: Any, *, spans: list[Span], **options: Any
) -> tuple[Tensor, None]:
    """Attention for a pass that holds many rows end to end. Each span sees its own row's cache."""
    layer, sizes, scale = module.layer_idx, [span.size for span in spans], options["scaling"]
    shape = (1, key.shape[1], -1, key.shape[3])
    outputs = []
    fresh = torch.stack([key, value]).split(sizes, 3)
    for span, queries, new in zip(spans, query.transpose(1, 2).contiguous().split(sizes, 1), fresh, strict=True):
        span.new[layer].copy_(new)
        keys, values = span.keys[layer], span.values[layer]
        if span.size == 1:
            # Heads that share keys pose as positions, so the cache is read once and not once a head.
            seen = scaled_dot_product_attention(queries.view(shape), keys, values, scale=scale)
            outputs.append(seen.reshape(queries.shape))
        else:
            seen = scaled_dot_product_attention(
                queries.transpose(1, 2), keys, values, span.mask, scale=scale, enable_gqa=True
            )
            outputs.append(seen.transpose(1, 2))
    return torch.cat(outputs, 1), None


transformers.AttentionInterface.register("by_row", attend_by_row)


class BatchedEngine(PlainEngine):
    """A loaded model that answers many conversations at once."""

    def __init__(self, name: str, precision: str, device: torch.device, split_images: bool, batch_size: int) -> None:
        super().__init__(name, "auto", device, split_images)
        self.batch_size, self.precision = batch_size, precisions.really_used(precision, device)
        self.decoder = self.model.model.text_model if self.chat.sees else self.model.model
        self.decoder.config._attn_implementation = "by_row"
        self.head_rows = self.model.lm_head.weight.detach()
        precisions.convert(self.model, precision, device)

    @torch.inference_mode()
    def converse(self, conversations: Iterable[Conversation]) -> None:
        """Answer the conversations, taking up a new one whenever there is room."""
        waiting, cache_limit = self._started(conversations), CACHE_SHARE * free_memory(self.device)
        live: list[Live] = []
        while True:
            while self._has_room(live, cache_limit) and (joining := next(waiting, None)):
                live.append(joining)
            if not live:
                return
            logits = self._forward([(each.row, each.step) for each in live])
            steps = [_send(each.steps, scores) for each, scores in zip(live, logits, strict=True)]
            live = [each._replace(step=step) for each, step in zip(live, steps, strict=True) if step]

    def _has_room(self, live: list[Live], cache_limit: float) -> bool:
        return not live or (
            len(live) < self.batch_size
            and sum(len(each.step.tokens) for each in live) < PASS_TOKENS
            and sum(each.row.cache.nbytes for each in live) < cache_limit
        )

    def _started(self, conversations: Iterable[Conversation]) -> Iterator[Live]:
        config = self.decoder.config
        empty_cache = (config.num_hidden_layers, 2, 1, config.num_key_value_heads, 0, config.head_dim)
        for conversation in conversations:
            row = BatchRow(torch.empty(empty_cache, device=self.device))
            steps = self._steps(conversation, row)
            if step := next(steps, None):
                yield Live(row, steps, step)

    def _steps(self, conversation: Conversation, row: BatchRow) -> Generator[Feed, np.ndarray]:
        request = next(conversation, None)
        while request:
            text = self.chat.render(request)
            prompt = self._tokens(text, request, row)
            filler = Filler(self.vocabulary, request, text, prompt, self.chat.context)
            if filler.fits():
                row.restart(prompt, len(prompt) + filler.room(), request.adapter)
                del filler.pending[: len(row.tokens)]
                reply = yield from filler.steps()
            else:
                reply = Reply(status="too_long", input_tokens=len(prompt))
            request = resume(conversation, reply)

    def _tokens(self, text: str, request: Request, row: BatchRow) -> list[int]:
        if not request.picture:
            return self.chat.encode(text)
        marker = self.chat.processor.image_token
        if row.picture_features is None:
            inputs = self.prepare(marker, request)
            row.picture_tokens = inputs["input_ids"][0].tolist()
            tiles = inputs["pixel_values"].float().split(1, dim=1)
            encoded = [self.model.get_image_features(tile, return_dict=True).pooler_output[0] for tile in tiles]
            row.picture_features = torch.cat(encoded)
        before, after = (self.chat.tokenizer.encode(part, add_special_tokens=False) for part in text.split(marker))
        return [*before, *row.picture_tokens, *after]

    def _forward(self, batch: list[tuple[BatchRow, Feed]]) -> list[np.ndarray]:
        positions: list[int] = []
        tokens, spans, pictures = [], [], []
        for row, step in batch:
            start, end = len(row.tokens), len(row.tokens) + len(step.tokens)
            next_block = start - start % BLOCK + BLOCK
            edges = [start, *range(next_block, end, BLOCK), end]
            spans += [Span.of(row, *edge) for edge in pairwise(edges)]
            if row.picture_features is not None and self.model.config.image_token_id in step.tokens:
                pictures.append(row.picture_features[row.tokens.count(self.model.config.image_token_id) :])
            positions += range(start, end)
            tokens += step.tokens
            row.tokens += step.tokens
        runs, end = [], 0
        for adapter, rows in groupby(batch, lambda each: each[0].adapter):
            start, end = end, end + sum(len(step.tokens) for _, step in rows)
            runs.append((slice(start, end), adapter))
        self.adapters.use(runs)
        ids = torch.tensor([tokens], device=self.device)
        embedded = self.decoder.embed_tokens(ids)
        if pictures:
            embedded[ids == self.model.config.image_token_id] = torch.cat(pictures)
        lasts = np.cumsum([len(step.tokens) for _, step in batch]) - 1
        hidden = self.decoder(
            inputs_embeds=embedded,
            position_ids=torch.tensor([positions], device=self.device),
            use_cache=False,
            spans=spans,
        ).last_hidden_state[0, lasts]
        free = [at for at, (_, step) in enumerate(batch) if step.candidates is None]
        whole = iter(self.model.lm_head(hidden[free]).cpu().numpy() if free else ())
        # A choice needs a few logits only, and gets them in float32 because its probabilities are recorded.
        return [
            next(whole) if step.candidates is None else (self.head_rows[step.candidates] * state).sum(1).cpu().numpy()
            for (_, step), state in zip(batch, hidden, strict=True)
        ]


def _send(steps: Generator[Feed, np.ndarray], logits: np.ndarray) -> Feed | None:
    try:
        return steps.send(logits)
    except StopIteration:
        return None
