"""A pretrained language model, run over both sequences with the same weights.

It predicts from S. T passes through the lower layers only, and S then consults it through one gated cross-attention.
The gate starts at zero, so that training starts from the pretrained model exactly.
"""

from collections.abc import Sequence
from typing import Any

import peft
import torch
import transformers
from torch import Tensor, nn
from torch.nn.functional import rms_norm, scaled_dot_product_attention

from fastslow.dualseq.memory import View
from fastslow.dualseq.model import rotate, views
from fastslow.dualseq.semantics import END, EOS, MODEL, RMV_S, RMV_T, USER, Sequences
from fastslow.dualseq.tasks.task import Labels
from fastslow.dualseq.traces import traces
from fastslow.models.weights import load_model, load_processor

# Each starts as this word's embedding.
NEW_TOKENS = {USER: "Question", MODEL: "Answer", END: "Done", RMV_T: " correct", RMV_S: " wrong"}
OUR_TOKENS = (*NEW_TOKENS, EOS)
Caches = dict[str, Any]  # for each stream, a slot for every timestamp


class Pieces:
    """The model's own tokens, and ours after them. <EOS> is its line break."""

    def __init__(self, tokenizer: Any, size: int) -> None:
        self.tokenizer = tokenizer
        named = tokenizer.convert_ids_to_tokens(range(len(tokenizer)))
        self.vocabulary: list[str] = [*named, *[""] * (size - len(named)), *NEW_TOKENS]
        self.vocabulary[tokenizer.encode("\n", add_special_tokens=False)[-1]] = EOS
        self.ids = {token: number for number, token in enumerate(self.vocabulary)}

    def _of(self, token: str) -> list[str]:
        return [token] if token in OUR_TOKENS else list(self.tokenizer.tokenize(token, split_special_tokens=True))

    def split(self, thought: Sequence[str]) -> list[str]:
        """A thought in the model's own tokens."""
        return [piece for token in thought for piece in self._of(token)]

    def labels(self, thought: Sequence[str], labels: Labels) -> Labels:
        """The labels of the split thought. Only the problem, which is not taught, has several pieces."""
        return [None] * (len(self._of(thought[1])) - 1) + [label and self._of(label)[-1] for label in labels]

    def text(self, piece: str) -> str:
        """A token as plain text."""
        return piece if piece in OUR_TOKENS else str(self.tokenizer.convert_tokens_to_string([piece]))


class GatedCross(nn.Module):
    """The one cross-attention from S into T, whose output a gate scales."""

    HEADS, WIDTH = 4, 128

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key, self.value = (nn.Linear(width, self.WIDTH, bias=False) for _ in "qkv")
        self.out, self.gate = nn.Linear(self.WIDTH, width, bias=False), nn.Parameter(torch.zeros(width))

    def opening(self) -> Tensor:
        """The gate, for each feature. One slow gate for all of them stays shut, and T then goes unused."""
        return (10 * self.gate).tanh()

    def forward(self, states: Tensor, source: Tensor, view: View, cache: Any, slot: int) -> Tensor:
        own, other = (rms_norm(each.to(self.gate.dtype), each.shape[-1:]) for each in (states, source))
        query, key, value = (
            part.unflatten(-1, (self.HEADS, -1)).transpose(1, 2)
            for part in (self.query(own), self.key(other), self.value(other))
        )
        query, key = rotate(torch.stack([query, key]), view.positions)
        if cache is not None:
            key, value = cache.update(key, value, slot)
        seen = self.out(scaled_dot_product_attention(query, key, value, view.sees[:, None]).transpose(1, 2).flatten(2))
        # A pretrained model's states are large, so what is added to them is scaled to match.
        size = states.detach().abs().mean(-1, keepdim=True)
        return states + (self.opening() * size * seen).to(states.dtype)


class Retrofit(nn.Module):
    """With `dual` off there is one sequence, T, and the model is an ordinary one with LoRA."""

    def __init__(self, name: str, dual: bool = True, rank: int = 8, dtype: torch.dtype = torch.float32) -> None:
        super().__init__()
        base = load_model(name, dtype, torch.device("cpu"), attn_implementation="eager")
        if base.config.model_type != "llama":
            raise ValueError(f"{name} is a {base.config.model_type} model. Only Llama's architecture can be adapted.")
        tokenizer, size = load_processor(name), base.config.vocab_size
        self.pieces = Pieces(tokenizer, size)
        base.resize_token_embeddings(size + len(NEW_TOKENS), mean_resizing=False)
        tables = {"embed_tokens": base.get_input_embeddings(), "lm_head": base.get_output_embeddings()}
        for table in tables.values():
            for number, word in enumerate(NEW_TOKENS.values(), size):
                table.weight.data[number] = table.weight.data[tokenizer.encode(word, add_special_tokens=False)].mean(0)
        new = list(range(size, size + len(NEW_TOKENS)))
        trainable = new if base.config.tie_word_embeddings else dict.fromkeys(tables, new)
        lora = peft.LoraConfig(
            r=rank, lora_alpha=2 * rank, target_modules="all-linear", trainable_token_indices=trainable
        )
        self.base: Any = peft.get_peft_model(base, lora).get_base_model()
        for module in self.base.modules():
            module.cast_input_dtype_enabled = False  # autocast would only cast it back
        self.join = base.config.num_hidden_layers // 3
        self.cross = GatedCross(base.config.hidden_size) if dual else None

    def _through(self, layers: slice, states: Tensor, view: View, cache: Any) -> Tensor:
        mask = torch.zeros_like(view.sees, dtype=states.dtype).masked_fill(~view.sees, -torch.inf)[:, None]
        positions = self.base.model.rotary_emb(states, view.positions)
        for layer in self.base.model.layers[layers]:
            states = layer(states, attention_mask=mask, position_embeddings=positions, cache=cache)
        return states

    def forward(
        self, tokens: Tensor, streams: dict[str, View], caches: Caches | None = None, wanted: Tensor | None = None
    ) -> Tensor:
        """Logits for the action after each token, or only after those that `wanted` marks."""
        caches, main = caches or {}, "S" if self.cross else "T"
        lower, upper, embedded = slice(self.join), slice(self.join, None), self.base.model.embed_tokens(tokens)
        states = self._through(lower, embedded, streams[main], caches.get(main))
        if self.cross:
            thought = self._through(lower, embedded, streams["T"], caches.get("T"))
            states = self.cross(states, thought, streams["T"], caches.get("T"), self.join)
        states = self.base.model.norm(self._through(upper, states, streams[main], caches.get(main)))
        return self.base.lm_head(states if wanted is None else states[wanted])


@torch.no_grad()
def departure(model: Retrofit, name: str, text: str) -> float:
    """The largest difference from the stock model's logits, on a text with no actions."""
    stock = load_model(name, model.base.dtype, torch.device("cpu"))
    pieces = model.pieces.split([text])
    batch, length = traces([pieces], model.pieces.ids), len(pieces)
    expected = stock(batch.tokens[:, :length]).logits
    batch = batch.to(model.base.device)
    found = model(batch.tokens, views(batch.depth, batch.leaves))[:, :length, : expected.shape[-1]]
    return float((found.cpu() - expected).abs().max())


class RetrofitDecoder:
    """Feeds each row one token at a time. A removed token keeps its slot in the cache, and is masked."""

    def __init__(self, model: Retrofit, rows: int) -> None:
        self.model = model
        self.vocabulary: Sequence[str] = model.pieces.vocabulary
        self.rows = [Sequences() for _ in range(rows)]
        self.caches = {stream: transformers.DynamicCache() for stream in "TS"}

    @torch.inference_mode()
    def step(self, tokens: Sequence[str]) -> Tensor:
        for row, token in zip(self.rows, tokens, strict=True):
            row.write(token)
        device = self.model.base.device
        depth, leaves = torch.tensor([(row.depth, row.leaves) for row in self.rows], device=device).unbind(1)
        last = {name: View(view.positions[:, -1:], view.sees[:, -1:]) for name, view in views(depth, leaves).items()}
        ids = torch.tensor([[self.model.pieces.ids[token]] for token in tokens], device=device)
        return self.model(ids, last, self.caches)[:, 0]

    def keep(self, places: list[int]) -> None:
        self.rows = [self.rows[place] for place in places]
        for cache in self.caches.values():
            cache.batch_select_indices(torch.tensor(places, device=self.model.base.device))
