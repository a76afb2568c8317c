"""What a model is asked and what comes back, in terms that both back ends share.

A reply is described once, as a form: fixed text with slots. The local back end writes the form and lets the model
fill the slots. The endpoint back end shows the form and asks the model to follow it.
"""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL.Image import Image


@dataclass(frozen=True)
class Choice:
    """A slot for one of `options`. None of them may be the start of another."""

    options: tuple[str, ...]
    hint: str
    record_probabilities: bool = False


@dataclass(frozen=True)
class Text:
    """A slot for free text. With `sentence`, it ends at the first full stop or line break."""

    hint: str
    max_tokens: int
    min_tokens: int = 0
    sentence: bool = False


Form = tuple[str | Choice | Text, ...]


@dataclass(frozen=True)
class Request:
    """One call to a model. With no form, the reply is free, and the prompt is sent as it is."""

    prompt: str
    form: Form = ()
    picture: Callable[[], Image] | None = None  # the same throughout a conversation
    temperature: float = 0.0
    seed: int = 0
    adapter: Path | None = None  # a LoRA adapter's safetensors file, for local models only
    record_uncertainty: bool = False
    max_tokens: int | None = None  # of a free reply
    top_p: float | None = None
    thinking: bool | None = None  # None leaves the model's thinking switch as it is
    prefill: str = ""  # text that the reply continues, and does not repeat


# These say nothing about the model, so they are not stored and the next run asks again.
FAILURES = frozenset({"rate_limited", "timeout", "connection_error", "server_error", "provider_error", "rejected"})
UNSCORED = FAILURES | {"too_long"}  # the question never reached the model
REPLIED = ("ok", "truncated")  # there is a text to read


@dataclass(frozen=True)
class Reply:
    """What came back from one call."""

    text: str = ""
    status: str = "ok"  # or truncated, empty, refused, filtered, too_long, or one of FAILURES
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    probabilities: list[float] | None = None  # of the recorded slot's options, at temperature 1
    served_by: str | None = None
    # If asked for, at each step of free text: of the token that was written, and of the whole distribution, in nats.
    log_probabilities: list[float] | None = None
    entropies: list[float] | None = None
    reasoning: str = ""  # the thought before the text, where there is one and it is shown
    reasoning_tokens: int | None = None  # counted in output_tokens too
    sent: dict[str, Any] | None = None  # how the request had to depart from its settings to be accepted


# One item's calls, in order. A back end interleaves many conversations.
Conversation = Generator[Request, Reply]


def resume(conversation: Conversation, reply: Reply) -> Request | None:
    """Hand a conversation its reply. Returns its next request, or None when it is over."""
    try:
        return conversation.send(reply)
    except StopIteration:
        return None


def blank(form: Form) -> str:
    """The form as a model behind an endpoint sees it."""
    return "".join(part if isinstance(part, str) else f" <{part.hint}>" for part in form)


def ask_for_form(prompt: str, form: Form) -> str:
    """The prompt that asks a model behind an endpoint to follow a form."""
    return f"{prompt}\nReply in exactly this form:\n{blank(form)}"


def describe(form: Form) -> str:
    """A form as store keys know it. It is spelt out here so that a new field of a slot cannot change old keys."""

    def part(each: str | Choice | Text) -> str:
        if isinstance(each, Choice):
            recorded = f"record_probabilities={each.record_probabilities}"
            return f"Choice(options={each.options!r}, hint={each.hint!r}, {recorded})"
        if isinstance(each, Text):
            limits = f"max_tokens={each.max_tokens}, min_tokens={each.min_tokens}"
            return f"Text(hint={each.hint!r}, {limits}, sentence={each.sentence})"
        return repr(each)

    return f"({', '.join(map(part, form))}{',' if len(form) == 1 else ''})"
