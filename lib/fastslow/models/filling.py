"""Fill a form token by token. The caller supplies the logits, so every local path samples alike."""

import math
from collections.abc import Generator
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from fastslow.models.forms import Choice, Reply, Request, Text


class Step(NamedTuple):
    """Append `tokens`, then send back the logits of `candidates` (None: of the whole vocabulary)."""

    tokens: list[int]
    candidates: list[int] | None


class Vocabulary:
    def __init__(self, tokenizer: Any, end_tokens: list[int]) -> None:
        self.decode = tokenizer.decode
        self.encode = cache(lambda text: tuple(tokenizer.encode(text, add_special_tokens=False)))
        pieces = tokenizer.batch_decode([[token] for token in range(len(tokenizer))])
        self.size = len(pieces)
        self.ends = set(end_tokens)
        self.breaks = self.ends | {token for token, piece in enumerate(pieces) if "\n" in piece}
        self.stops = {token for token, piece in enumerate(pieces) if piece.endswith((".", "!", "?"))}
        self.digits = {token for token, piece in enumerate(pieces) if piece[-1:].isdigit()}
        special = {token for token, added in tokenizer.added_tokens_decoder.items() if added.special}
        self.banned = np.array(sorted(special - self.ends), dtype=int)


def softmax(logits: np.ndarray) -> np.ndarray:
    weights = np.exp(logits - logits.max())
    return weights / weights.sum()


@dataclass
class Filler:
    vocabulary: Vocabulary
    request: Request
    prompt: list[int]
    lead: str  # a space, where the chat template does not end in one

    def __post_init__(self) -> None:
        self.random = np.random.default_rng(self.request.seed)
        self.pending = list(self.prompt)
        self.written = 0
        self.probabilities: list[float] | None = None
        self.cut_short = False
        self.uncertainty: dict[str, Any] = (
            {"log_probabilities": [], "entropies": []} if self.request.record_uncertainty else {}
        )

    def steps(self) -> Generator[Step, np.ndarray, Reply]:
        text = ""
        for part in self.request.form:
            if isinstance(part, str):
                self._write(*self.vocabulary.encode(part if text else self.lead + part))
                text += part
            elif isinstance(part, Choice):
                text += yield from self._choose(part)
            else:
                text += yield from self._compose(part)
        status = "truncated" if self.cut_short else "ok"
        return Reply(
            text.strip(), status, len(self.prompt), self.written, probabilities=self.probabilities, **self.uncertainty
        )

    def _write(self, *tokens: int) -> None:
        self.pending += tokens
        self.written += len(tokens)

    def _step(self, candidates: list[int] | None) -> Step:
        tokens, self.pending = self.pending, []
        return Step(tokens, candidates)

    def _sample(self, logits: np.ndarray) -> int:
        if self.request.temperature == 0:
            return int(logits.argmax())
        # Tokens under e^-20 of the likeliest cannot matter, and at a low temperature that is nearly all of them.
        likely = np.flatnonzero(logits >= logits.max() - 20 * self.request.temperature)
        shares = softmax(logits[likely].astype(float) / self.request.temperature).cumsum()
        return int(likely[shares.searchsorted(self.random.random() * shares[-1])])

    def _choose(self, slot: Choice) -> Generator[Step, np.ndarray, str]:
        live = {option: self.vocabulary.encode(" " + option) for option in slot.options}
        depth = 0
        while len(live) > 1:
            candidates = sorted({tokens[depth] for tokens in live.values()})
            token = candidates[0]
            if len(candidates) > 1:
                logits = yield self._step(candidates)
                token = candidates[self._sample(logits)]
                if slot.record_probabilities and len(candidates) == len(slot.options):
                    shares = dict(zip(candidates, softmax(logits.astype(float)), strict=True))
                    self.probabilities = [float(f"{shares[tokens[depth]]:.6g}") for tokens in live.values()]
            live = {option: tokens for option, tokens in live.items() if tokens[depth] == token}
            self._write(token)
            depth += 1
        ((option, tokens),) = live.items()
        self._write(*tokens[depth:])
        return " " + option

    def _record(self, logits: np.ndarray, token: int) -> None:
        weights = np.exp(logits)
        total = float(weights.sum())
        self.uncertainty["log_probabilities"].append(float(logits[token]) - math.log(total))
        self.uncertainty["entropies"].append(math.log(total) - float(weights @ logits) / total)

    def _compose(self, slot: Text) -> Generator[Step, np.ndarray, str]:
        vocabulary = self.vocabulary
        ends = vocabulary.breaks if slot.sentence else vocabulary.ends
        tokens: list[int] = []
        while len(tokens) < slot.max_tokens:
            logits = (yield self._step(None))[: vocabulary.size]
            centred = logits - logits.max() if self.uncertainty else None
            logits[vocabulary.banned] = -np.inf
            if len(tokens) < slot.min_tokens:
                logits[list(ends)] = -np.inf
            token = self._sample(logits)
            if centred is not None:
                self._record(centred, token)
            if token in ends:
                break
            in_number = bool(tokens) and tokens[-1] in vocabulary.digits
            tokens.append(token)
            self._write(token)
            if slot.sentence and token in vocabulary.stops and len(tokens) > slot.min_tokens and not in_number:
                break
        else:
            # A sentence's limit is part of the form, which goes on after it.
            self.cut_short = not slot.sentence
        return str(vocabulary.decode(tokens))
