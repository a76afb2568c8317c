"""An aligned model's greedy replies, stored one question at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

from fastslow.align import asking
from fastslow.align.alignment import Alignment
from fastslow.models import LocalModel
from fastslow.models.forms import Reply, Request, Text
from fastslow.store import Entry, Row, digest

BATCH = 64
PREFIX = 32  # steps whose entropies are kept, for the router


@dataclass(frozen=True)
class Question:
    identity: str
    text: Callable[[], str]  # called only if the reply is not stored
    cue: str = ""  # with one, a second stage asks for the final answer

    @classmethod
    def of(cls, text: str) -> "Question":
        return cls(digest(text), lambda: text)


def _row(reply: Reply, entropies: bool) -> Row:
    row = {"text": reply.text, "tokens": reply.output_tokens or 0, "status": reply.status}
    # The end-of-turn token is left out, as in the paper.
    written = (reply.log_probabilities or [])[: reply.output_tokens]
    kept = [float(f"{each:.3g}") for each in (reply.entropies or [])[:PREFIX]] if entropies else None
    return row | {"log_probability": round(fmean(written), 4) if written else None, "entropies": kept}


def ask(
    aligned: Alignment,
    name: str,
    questions: Sequence[Question],
    max_tokens: Sequence[int] = (128, 32),
    suffix: str = "",
    entropies: bool = False,
) -> list[Row]:
    """A row a question, in order. `max_tokens` is for each stage, and `suffix` follows each question."""
    if len(max_tokens) != 2 or max_tokens[0] < 1:
        raise ValueError(f"max_tokens must be two limits, one for each stage; it is {max_tokens}.")
    model = LocalModel(aligned.model, batch_size=BATCH)
    key: Row = {"kind": "replies", "alignment": aligned.key, "of": name, "precision": model.precision}
    key |= {"max_tokens": list(max_tokens), "suffix": suffix, "entropies": entropies}
    entry = Entry("align", f"replies {name} {aligned.label}{' cot' * bool(suffix)}", key)

    by_identity = {question.identity: question for question in questions}
    # Trained before the replies' lock is taken, and only if a reply is missing.
    adapter = aligned.adapter() if by_identity.keys() - entry.read().keys() else None

    def answered(identity: str) -> asking.Exchange:
        question = by_identity[identity]
        asked = question.text() + suffix
        first = yield Request(asked, (Text("answer", max_tokens[0]),), adapter=adapter, record_uncertainty=True)
        if not question.cue:
            return _row(first, entropies)
        cued = "\n".join([asked, first.text, question.cue])
        second = yield Request(cued, (Text("answer", max_tokens[1]),), adapter=adapter)
        return _row(first, entropies) | {"final": second.text, "final_tokens": second.output_tokens or 0}

    return asking.stored(model, entry, [question.identity for question in questions], answered)
