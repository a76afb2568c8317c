"""A question, and what can be known of it without its data."""

from collections.abc import Callable
from dataclasses import dataclass
from string import ascii_uppercase

from PIL.Image import Image

from fastslow.store import digest


@dataclass(frozen=True)
class Question:
    """What a model is asked. An open question has no choices."""

    text: str
    choices: tuple[str, ...]
    answer: str  # a letter, or an open question's reference
    hint: str = ""
    picture: Callable[[], Image] | None = None

    def text_hash(self) -> str:
        """A hash of the words shown, whatever their spacing."""
        return digest([" ".join(part.split()) for part in (self.text, self.hint, *self.choices)])


def answer_hash(item_hash: str, letter: str) -> str:
    """A hash by which an answer can be scored without being published."""
    return digest(item_hash, letter, length=8)


@dataclass(frozen=True)
class Item:
    """Enough to find and score stored replies. Only a reply that is not stored needs `load`."""

    name: str
    hash: str  # of all that the model sees
    options: int  # 0 for an open question
    answer_hash: str
    cluster: str  # as the data name it, or else shared by questions with the same wording
    subject: str
    load: Callable[[], Question]

    @classmethod
    def of(cls, name: str, question: Question, picture_hash: str, subject: str = "", cluster: str = "") -> Item:
        """The item of a question that is at hand."""
        identity = question.text_hash() + picture_hash
        wording = digest(question.text.lower().split(), length=8)
        key = answer_hash(identity, question.answer)
        return cls(name, identity, len(question.choices), key, cluster or wording, subject, lambda: question)

    @property
    def letters(self) -> tuple[str, ...]:
        """The options' letters."""
        return tuple(ascii_uppercase[: self.options])

    def is_right(self, letter: str) -> bool:
        """Whether a letter is the right option's. For an open question, use `answers.same_answer`."""
        return answer_hash(self.hash, letter) == self.answer_hash
