"""A model's chat template and tokenizer. Generation and training both put a question to a model through them."""

import json
import math
import re
from collections.abc import Sequence
from datetime import date
from functools import cached_property, lru_cache

from fastslow.models import weights
from fastslow.models.forms import Request

THINK, END_THINK = "<think>", "</think>"
# Some templates write the date into the prompt. With the real one, no run could be repeated.
TEMPLATE_DATE = date(2025, 7, 8)


def _with_fixed_date(template: str) -> str:
    """The template, with each call such as strftime_now("%d %B") replaced by what it gives on TEMPLATE_DATE."""
    call = r"""strftime_now\(\s*(["'])(?P<format>.*?)\1\s*\)"""
    return re.sub(call, lambda found: json.dumps(TEMPLATE_DATE.strftime(found["format"])), template)


def is_thinking(text: str) -> bool:
    """Whether a text ends inside a thought."""
    return text.rfind(THINK) > text.rfind(END_THINK)


def shared_start[Token](first: Sequence[Token], second: Sequence[Token]) -> int:
    """How many tokens two sequences have in common before they part."""
    for count, (one, other) in enumerate(zip(first, second, strict=False)):
        if one != other:
            return count
    return min(len(first), len(second))


class Chat:
    """Turns requests into the text and tokens that one model expects."""

    def __init__(self, name: str) -> None:
        config = weights.load_config(name)
        self.name, self.sees = name, hasattr(config, "vision_config")
        self.context = getattr(config.get_text_config(), "max_position_embeddings", math.inf)
        self.processor = weights.load_processor(name)
        self.tokenizer = getattr(self.processor, "tokenizer", self.processor)
        template = self.processor.chat_template
        if not template:
            raise ValueError(f"{name} has no chat template. Use a chat or instruction-tuned model.")
        self.template = _with_fixed_date(template["default"] if isinstance(template, dict) else template)
        # Some tokenizers also list runs of white space as added tokens, and those are ordinary text.
        markers = [token for token in self.tokenizer.get_added_vocab() if token.replace("▁", "").strip()]
        self.markers = re.compile("|".join(map(re.escape, markers)) or "(?!)")

    def _apply_template(self, question: str, picture: bool, thinking: bool | None) -> str:
        parts = [*([{"type": "image"}] if picture else []), {"type": "text", "text": question}]
        messages = [{"role": "user", "content": parts if self.sees else question}]
        switch = {} if thinking is None else {"enable_thinking": thinking}
        text = self.processor.apply_chat_template(
            messages, chat_template=self.template, add_generation_prompt=True, tokenize=False, **switch
        )
        return str(text)

    @cached_property
    def can_think(self) -> bool:
        """Whether the template has a thinking switch, or always opens a thought."""
        on, off = (self._apply_template("?", False, thinking) for thinking in (True, False))
        return on != off or is_thinking(on)

    def unsupported(self, request: Request) -> str | None:
        """Why this model cannot do as a request asks, if it cannot."""
        if request.picture and not self.sees:
            return "This model reads text only, but the questions have pictures. Pass images=False."
        if request.thinking and not self.can_think:
            return f"{self.name} cannot be asked to think: its chat template has no enable_thinking switch."
        if request.thinking and request.form and END_THINK not in request.prefill:
            return "A local model fills a form at once, which leaves it no room to think. Ask for a free reply."
        return None

    def render(self, request: Request) -> str:
        """The prompt in the chat template, then the request's prefill."""
        if reason := self.unsupported(request):
            raise ValueError(reason)
        # A zero-width space keeps a question's "<image>" from being read as a control token.
        question = self.markers.sub(lambda found: found[0][0] + "\u200b" + found[0][1:], request.prompt)
        thinking = request.thinking
        if thinking is None and request.form:
            thinking = False  # a form has no place for a thought
        text = self._apply_template(question, request.picture is not None, thinking)
        if text.rstrip().endswith(THINK):  # the template has opened a thought
            if request.prefill.lstrip().startswith(THINK):
                text = text.rstrip().removesuffix(THINK)
            elif thinking is False:
                text += f"\n{END_THINK}\n\n"
        return text + request.prefill

    def needs_start(self, text: str) -> bool:
        """Whether the tokenizer may add its first token to a rendered text, which it must not do twice."""
        start = self.tokenizer.bos_token
        return not (start and text.startswith(start))

    def encode(self, text: str) -> list[int]:
        """The tokens of a rendered text with no picture."""
        return list(self.tokenizer.encode(text, add_special_tokens=self.needs_start(text)))


@lru_cache(maxsize=2)
def _opened(name: str, fingerprint: str | None) -> Chat:
    return Chat(name)


def open_chat(name: str) -> Chat:
    """A model's chat, which is loaded again only if its files have changed."""
    return _opened(name, weights.fingerprint(name))
