"""What a model is asked and what comes back, in terms that both back ends share.

A reply is described once, as a form: fixed text with slots. The local back end writes the form and lets the model
fill the slots. The endpoint back end shows the form and asks the model to follow it.
"""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from pathlib import Path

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
    prompt: str
    form: Form
    picture: Callable[[], Image] | None = None  # the same throughout a conversation
    temperature: float = 0.0
    seed: int = 0
    # For local models only.
    adapter: Path | None = None  # a LoRA adapter's safetensors file
    record_uncertainty: bool = False


# These say nothing about the model, so they are not stored and the next run asks again.
FAILURES = frozenset({"rate_limited", "timeout", "connection_error", "server_error", "provider_error", "rejected"})


@dataclass(frozen=True)
class Reply:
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


# One item's calls, in order. A back end interleaves many conversations.
Conversation = Generator[Request, Reply, None]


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
    return f"{prompt}\nReply in exactly this form:\n{blank(form)}"
