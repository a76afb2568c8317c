"""Log-probabilities of answers, at the least cost.

A batch's sequences share their starts: the system prompt, and each question between its two answers. Every distinct
start passes through the linear layers once, with no padding, and only answer tokens get logits.
"""

from typing import Any, NamedTuple

import torch
import transformers
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, pad

UNSCORED = -100
GRAIN = 32  # each new number of tokens costs a compiled kernel


class Layout(NamedTuple):
    slots: Tensor  # row, position: which distinct token stands there
    first: Tensor  # for each distinct token, its first place among the flattened slots


def _attend_shared(
    module: Any, query: Tensor, key: Tensor, value: Tensor, _: Any, *, layout: Layout, **options: Any
) -> tuple[Tensor, None]:
    queries, keys, values = (
        part[0].transpose(0, 1).index_select(0, layout.slots.flatten()).unflatten(0, layout.slots.shape).transpose(1, 2)
        for part in (query * options["scaling"], key, value)
    )
    # Written out, since PyTorch's fused attention trains twice as slowly on a CPU. Heads that share keys pose as rows.
    scores = (queries.reshape(*keys.shape[:2], -1, keys.shape[3]) @ keys.mT).view(*queries.shape[:3], -1)
    weights = (scores + scores.new_full(scores.shape[2:], -torch.inf).triu(1)).softmax(-1)
    seen = (weights.view(*keys.shape[:2], -1, keys.shape[2]) @ values).view(queries.shape)
    return seen.transpose(1, 2).flatten(0, 1).index_select(0, layout.first)[None], None


transformers.AttentionInterface.register("shared_starts", _attend_shared)


def _layout(ids: Tensor, lengths: list[int]) -> Layout:
    known: dict[tuple[int, int], int] = {}
    slots, first = [], list[int]()
    for row, (tokens, length) in enumerate(zip(ids.tolist(), lengths, strict=True)):
        path = [-1]
        for position, token in enumerate(tokens[:length]):
            path.append(known.setdefault((path[-1], token), len(known)))
            if path[-1] == len(first):
                first.append(row * len(tokens) + position)
        slots.append(path[1:] + [0] * (len(tokens) - length))
    return Layout(*(torch.tensor(part, device=ids.device) for part in (slots, first + [0] * (-len(first) % GRAIN))))


def log_probabilities(model: nn.Module, ids: Tensor, attention_mask: Tensor, labels: Tensor) -> Tensor:
    """Of each token after the first in right-padded rows, and 0 where the label is UNSCORED.

    `model` is a causal language model that was loaded with `attn_implementation="shared_starts"`.
    """
    causal: Any = model
    ids, scored = pad(ids, (0, -ids.shape[1] % 8)), labels[:, 1:] != UNSCORED
    layout = _layout(ids, attention_mask.sum(1).tolist())
    states = causal.get_decoder()(
        ids.flatten()[layout.first][None],
        position_ids=(layout.first % ids.shape[1])[None],
        use_cache=False,
        layout=layout,
    ).last_hidden_state[0]
    wanted, count = layout.slots[:, : scored.shape[1]][scored], int(scored.sum())
    logits = causal.get_output_embeddings()(states[pad(wanted, (0, -count % GRAIN))])[:count]
    found = -cross_entropy(logits.float(), labels[:, 1:][scored], reduction="none")
    return found.new_zeros(scored.shape).masked_scatter(scored, found)
