"""The path for long free replies: OpenVINO GenAI's continuous batching, with 8-bit weights, on a CPU."""

import importlib
import itertools
import os
from collections.abc import Generator, Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fastslow.models import conversion
from fastslow.models.chat import open_chat
from fastslow.models.filling import SPARE, Feed, Filler, Vocabulary
from fastslow.models.forms import Conversation, Reply, Request, Text

VERSION = 1  # in the store's key: raise it when a change to the conversion or to SETTINGS can alter replies
SETTINGS: dict[str, Any] = {
    # The products are of 8-bit integers, with one scale for each 128 activations. All else is in float32.
    "DYNAMIC_QUANTIZATION_GROUP_SIZE": 128,
    "INFERENCE_PRECISION_HINT": "f32",
    "KV_CACHE_PRECISION": "u8",
    # By default a block of keys shares its scales, so that a reply depends on how its prompt was cut into steps.
    "KEY_CACHE_QUANT_MODE": "BY_TOKEN",
}
CACHE_GB = 4  # for the keys and values of all replies in progress
FULL_PERCENT = 75  # no conversation begins above this share of the cache, so that those in progress can grow
PROMPT_TOKENS_A_STEP = 256


class Written(NamedTuple):
    """The tokens that the model wrote, with the one that ends a reply if it got that far."""

    tokens: list[int]
    log_probabilities: list[float]


def unsupported(request: Request) -> str | None:
    """Why this path cannot do as a request asks, if it cannot."""
    if request.form:
        return "With openvino=True a model gives free replies only, and cannot fill a form."
    if request.picture:
        return "With openvino=True a model reads text only, but the questions have pictures. Pass images=False."
    if request.adapter:
        return "With openvino=True a model cannot use an adapter."
    return None


def _import(module: str) -> Any:
    """One of OpenVINO's modules. Its telemetry must be off before the import, which would send a report."""
    os.environ.update(conversion.NO_TELEMETRY)
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise OSError('openvino=True needs OpenVINO. In the checkout, run: pip install -e ".[openvino]"') from error


@dataclass
class FreeReply(Filler):
    """A reply whose tokens OpenVINO chooses. It is checked, counted and read as on the other paths."""

    @property
    def limit(self) -> int:
        """The most tokens that the model may write."""
        return self.room() - SPARE

    def is_in(self, written: Written) -> bool:
        """Whether tokens that were written under another limit hold the whole of this reply."""
        return len(written.tokens) >= self.limit or written.tokens[-1] in self.vocabulary.ends

    def read(self, written: Written) -> Reply:
        """The reply that these tokens make, up to the limit."""
        self.tokens = written.tokens[: self.limit]
        if self.request.record_uncertainty:
            self.uncertainty = {"log_probabilities": written.log_probabilities[: self.limit]}
        try:
            next(self.steps())
        except StopIteration as finished:
            return finished.value
        raise AssertionError("A reply that is already written needs no logits.")

    def _compose(self, slot: Text, banned: np.ndarray) -> Generator[Feed, np.ndarray, list[int]]:
        yield from ()
        self.cut_short = self.tokens[-1] not in self.vocabulary.ends
        tokens = self.tokens if self.cut_short else self.tokens[:-1]
        self._write(*tokens)
        return tokens


Writing = Generator[FreeReply, Written]  # a conversation as the replies that the model has yet to write


class ContinuousEngine:
    """A converted model that writes a token of every reply in progress at each step."""

    precision = "int8"

    def __init__(self, name: str, batch_size: int) -> None:
        self.openvino, self.genai = _import("openvino"), _import("openvino_genai")
        self.chat, self.batch_size = open_chat(name), batch_size
        if self.chat.sees:
            raise ValueError(f"openvino=True serves text-only models, but {name} also reads pictures.")
        scheduler = self.genai.SchedulerConfig()
        scheduler.cache_size = CACHE_GB
        scheduler.enable_prefix_caching = True
        scheduler.max_num_batched_tokens = batch_size + PROMPT_TOKENS_A_STEP
        self.pipeline = self.genai.ContinuousBatchingPipeline(conversion.converted(name), scheduler, "CPU", SETTINGS)
        ends = {*self.pipeline.get_config().stop_token_ids, self.chat.tokenizer.eos_token_id} - {None}
        self.vocabulary = Vocabulary(self.chat.tokenizer, list(ends))
        self.request_ids = itertools.count()

    def converse(self, conversations: Iterable[Conversation]) -> None:
        """Answer every request of every conversation. A finished conversation makes room for the next."""
        waiting = map(self._follow, conversations)
        live: dict[Writing, Any] = {}  # with OpenVINO's handle on the reply in progress

        def advance(writing: Writing, written: Any = None) -> None:
            try:
                live[writing] = self._begin(writing.send(written))
            except StopIteration:
                live.pop(writing, None)

        try:
            while True:
                # One joins at each step, so that it finds the start of its prompt in the cache.
                if (not live or self._has_room(len(live))) and (writing := next(waiting, None)):
                    advance(writing)
                elif not live:
                    break
                if live:
                    self.pipeline.step()
                for writing, handle in list(live.items()):
                    if handle.get_status() != self.genai.GenerationStatus.RUNNING:
                        advance(writing, self._collect(handle))
        finally:
            for handle in live.values():
                handle.cancel()

    def _has_room(self, in_progress: int) -> bool:
        return in_progress < self.batch_size and self.pipeline.get_metrics().cache_usage < FULL_PERCENT

    def _follow(self, conversation: Conversation) -> Writing:
        """Answer one conversation. A request that repeats another under a smaller limit costs nothing."""
        earlier: dict[Request, Written] = {}
        reply: Any = None
        while True:
            try:
                request = conversation.send(reply)
            except StopIteration:
                return
            if reason := unsupported(request):
                raise ValueError(reason)
            text = self.chat.render(request)
            free = FreeReply(self.vocabulary, request, text, self.chat.encode(text), self.chat.context)
            if not free.fits():
                reply = Reply(status="too_long", input_tokens=len(free.prompt))
                continue
            unlimited = replace(request, max_tokens=None)
            if unlimited not in earlier or not free.is_in(earlier[unlimited]):
                earlier[unlimited] = yield free
            reply = free.read(earlier[unlimited])

    def _begin(self, free: FreeReply) -> Any:
        """Add a reply to the batch. The sampling defaults that come with the model are not used."""
        request, config = free.request, self.genai.GenerationConfig()
        config.max_new_tokens = free.limit
        config.stop_token_ids = self.vocabulary.ends
        config.logprobs = int(request.record_uncertainty)
        if request.temperature:
            config.do_sample = True
            config.temperature, config.top_p = request.temperature, request.top_p or 1.0
            config.rng_seed = int(free.rng.integers(2**32))
        prompt = self.openvino.Tensor(np.array([free.prompt], dtype=np.int64))
        return self.pipeline.add_request(next(self.request_ids), prompt, config)

    def _collect(self, handle: Any) -> Written:
        if handle.get_status() != self.genai.GenerationStatus.FINISHED:
            raise ValueError(f"A prompt and its reply outgrew the cache of {CACHE_GB} GB. Lower max_tokens.")
        (output,) = handle.read_all()
        return Written(output.generated_ids, output.generated_log_probs)
