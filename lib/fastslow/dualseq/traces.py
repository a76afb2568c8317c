"""Thoughts as tensors, and the loss of the paper's A.1 in one pass."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from accelerate.utils import extract_model_from_parallel
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from fastslow.dualseq.memory import summarised, windowed
from fastslow.dualseq.model import views
from fastslow.dualseq.semantics import END, MODEL, replay

UNTAUGHT = -100


class Traces(NamedTuple):
    """Row by timestamp. Rows are padded with tokens that nothing real can see."""

    tokens: Tensor
    shown: Tensor
    depth: Tensor
    leaves: Tensor
    top: Tensor
    summary: Tensor
    labels: Tensor

    def to(self, device: torch.device) -> Traces:
        """The same traces on another device."""
        return Traces(*(part.to(device, non_blocking=True) for part in self))


def padded(length: int) -> int:
    """The length of the row that holds so many tokens."""
    return 4 * math.ceil(length / 4)  # each new length costs a compiled kernel


def traces(
    thoughts: Sequence[list[str]], ids: dict[str, int], labels: Sequence[Sequence[str | None]] | None = None
) -> Traces:
    """Thoughts as a batch. Without `labels`, each token's is the next token. A tool's reply is never taught."""
    length, rows = padded(max(map(len, thoughts))), []
    for thought, taught in zip(thoughts, labels or [thought[1:] for thought in thoughts], strict=True):
        row = replay([*thought, *[END] * (length - len(thought))])
        targets = [ids[label] if label else UNTAUGHT for label in taught] + [UNTAUGHT] * (length - len(taught))
        for time in row.replied:
            targets[time - 1] = UNTAUGHT
        tokens, shown = [ids[token] for token in row.thought], [ids[token] for token in row.shown]
        rows.append((tokens, shown, row.depth, row.leaves, row.top, row.summary, targets))
    return Traces(*torch.from_numpy(np.array(rows).transpose(1, 0, 2).copy()))


def responses(thoughts: Sequence[list[str]], ids: dict[str, int]) -> Traces:
    """Traces in which only what follows the first <MODEL> is labelled."""
    starts = [thought.index(MODEL) if MODEL in thought else len(thought) for thought in thoughts]
    return traces(
        thoughts, ids, [[None] * at + [*thought[at + 1 :]] for at, thought in zip(starts, thoughts, strict=True)]
    )


def logits(model: nn.Module, batch: Traces) -> Tensor:
    """The model's prediction after every token, in one pass."""
    config, streams = extract_model_from_parallel(model).config, views(batch.depth, batch.leaves)
    if config.window:
        streams["T"] = windowed(streams["T"], config.window)
    if config.summary:
        streams["T"] = summarised(batch.summary)
    predicted = model(batch.tokens, streams, shown=batch.shown)
    return predicted if config.action_slot else predicted.gather(1, batch.top[..., None].expand_as(predicted))


def losses(model: nn.Module, batch: Traces) -> Tensor:
    """The cross-entropy for each row and timestamp, and 0 where there is no label."""
    predicted = logits(model, batch).flatten(0, 1).float()
    each = cross_entropy(predicted, batch.labels.flatten(), ignore_index=UNTAUGHT, reduction="none")
    return each.view_as(batch.labels)
