"""A dialogue in which a short text is edited and asked about, and a teacher that chooses among the actions."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import cycle, islice
from random import Random
from typing import Any

from fastslow.dualseq.actions import (
    ALTER,
    ASK,
    BACK,
    COMMENT,
    COPY,
    DELETE,
    HIGHLIGHT,
    LEARN,
    LEFT,
    PASTE,
    SEARCH,
    SUBSTITUTE,
)
from fastslow.dualseq.semantics import END, EOS, MODEL, RMV_R, USER, Sequences, compress
from fastslow.dualseq.tasks import requests
from fastslow.dualseq.tasks.requests import KINDS, LETTERS, LONGEST_TEXT, REQUESTS, Checker, Words
from fastslow.dualseq.tasks.scripted import Scripted
from fastslow.dualseq.tasks.task import Labels, Puzzle
from fastslow.models.chat import shared_start

SPOKEN = (";", *LETTERS, *KINDS, "to")  # a puzzle is the user's side, as places in this
OPTIONAL = ("clipboard", "search", "substitute", "alter", "comment", "ask", "highlight")
SCORED = tuple(kind for kind in KINDS if kind != "remember")  # whose reply is empty
EACH_KIND = 300  # held-out dialogues that end with each kind of request


def as_puzzle(dialogue: list[Words]) -> Puzzle:
    """A text and its requests."""
    return tuple(SPOKEN.index(word) for part in dialogue for word in (";", *part))[1:]


def parts(puzzle: Puzzle) -> list[Words]:
    """The text, and then each request."""
    return [part.split() for part in " ".join(SPOKEN[place] for place in puzzle).split(";")]


def right_reply(puzzle: Puzzle) -> Words:
    """The reply to the last request."""
    text, *asked = parts(puzzle)
    checker = Checker(text)
    return [checker.reply(request) for request in asked][-1]


def last_response(output: str) -> Words:
    """The words of an attempt's output that follow the last request."""
    return output.rpartition(MODEL)[2].split()


@cache
def _held_out(split: str) -> list[Puzzle]:
    """Dialogues whose last requests take the kinds in turn."""
    rng, found = Random(split), list[Puzzle]()
    for kind in islice(cycle(SCORED), EACH_KIND * len(SCORED)):
        while (dialogue := requests.drawn(rng.choice(requests.revisions(split)), rng))[-1][0] != kind:
            pass
        found.append(as_puzzle(dialogue))
    return found


class Teacher:
    """Writes a dialogue's thought. Where it is `without` an action, it does the same job in the plainest other way."""

    def __init__(self, text: Words, without: str) -> None:
        self.without, self.sequences = without, Sequences()
        self.text, self.answer, self.facts = text, "", dict[str, str]()
        self.labels: Labels = []  # for each token: itself, if the model must predict it
        self.given(MODEL, *text)
        self.write(*self.using("clipboard", COPY), END)

    def given(self, *tokens: str) -> None:
        """Add tokens that the model only reads."""
        for token in tokens:
            self.sequences.write(token)
            self.labels.append(None)

    def write(self, *tokens: str) -> None:
        """Add the model's tokens, and whatever they paste."""
        for token in tokens:
            self.sequences.write(token)
            self.labels.append(token)
            self.given(*self.sequences.reply)

    def using(self, action: str, *tokens: str) -> tuple[str, ...]:
        """The tokens, unless their action is missing."""
        return () if action == self.without else tokens

    def turn(self, request: Words) -> None:
        """Add a request and its response."""
        self.given(USER, *request, MODEL)
        match request:
            case ["change" | "every", *_]:
                self.edit(request)
            case ["after" | "second" | "gap", *_]:
                self.look_up(request)
            case ["again"]:
                self.write(self.answer)
            case ["remember", key, value]:
                self.facts[key] = value
                self.write(LEARN)
            case ["recall", key]:
                self.write(key, self.facts[key])
        self.write(END)

    def edits(self, request: Words) -> Words:
        """The actions that make a change, from a cursor at the end of the text."""
        kind, *words = request
        old, new = words[: words.index("to")], words[words.index("to") + 1 :]
        if kind == "change" and self.without == "search":
            return [LEFT] * self.text[::-1].index(old[-1]) + [DELETE] * len(old) + new
        if kind == "change":
            return [old[-1], SEARCH] + [DELETE] * len(old) + new
        if self.without == "substitute":
            return [*old, SEARCH, DELETE, *new] * self.text.count(old[0])
        return [*old, *new, SUBSTITUTE]

    def edit(self, request: Words) -> None:
        """Paste the text, change it and copy it. With no clipboard, type the changed text."""
        edits = self.edits(request)
        changed = compress([*self.text, *edits])
        self.write(*(changed if self.without == "clipboard" else [PASTE, *edits, COPY]))
        self.text = changed

    def look_up(self, request: Words) -> None:
        """Read the text again where the user will not see it, make any notes, and mark the answer."""
        self.write(*self.using("clipboard", *((PASTE, RMV_R) if self.without == "alter" else (ALTER, PASTE, ALTER))))
        kind, word, *rest = request
        following = self.text[self.text.index(word) + 1 :]
        if kind == "after":
            self.answer = following[0]
        elif kind == "second":
            self.write(*self.using("ask", ASK, "after", word, following[0], BACK))
            self.answer = following[1]
        else:
            between = following[: following.index(rest[0])]
            self.write(*self.using("comment", COMMENT, word, *between, *rest, EOS))
            self.answer = str(len(between))
        self.write(*self.using("highlight", HIGHLIGHT), self.answer)


@dataclass(frozen=True)
class Dialogues(Scripted):
    """A puzzle is a text and some requests. The model answers the last, after the teacher's answers to the others."""

    without: str = ""  # one of `OPTIONAL`, for a control

    name = "dialogues"
    vocabulary = (
        *"0123456789",
        *SPOKEN[1:],
        *(USER, MODEL, EOS, END, RMV_R, LEFT, DELETE, COPY, PASTE, SEARCH, SUBSTITUTE),
        *(ALTER, COMMENT, HIGHLIGHT, ASK, BACK, LEARN),
    )
    budget, longest_move = 16, 4

    def __post_init__(self) -> None:
        if self.without not in ("", *OPTIONAL):
            raise ValueError(f"without must be one of {', '.join(OPTIONAL)}; it is {self.without!r}.")

    def settings(self) -> dict[str, Any]:
        return {"without": self.without}

    def splits(self) -> dict[str, list[Puzzle]]:
        """The training split is empty, because `draw` makes each of its puzzles afresh."""
        return {"test": _held_out("test"), "validation": _held_out("validation"), "train": []}

    def draw(self, puzzles: list[Puzzle], rng: Random) -> Puzzle:
        return as_puzzle(requests.drawn(rng.choice(requests.revisions("train")), rng))

    def read(self, puzzle: str | Iterable[int]) -> Puzzle:
        if isinstance(puzzle, str):
            words = puzzle.lower().replace(";", " ; ").split()
            puzzle = [SPOKEN.index(word) if word in SPOKEN else -1 for word in words]
        places = tuple(puzzle)
        text, *asked = parts(places) if all(place in range(len(SPOKEN)) for place in places) else [[]]
        arguments = [word for request in asked for word in request[1:] if word != "to"]
        if not (0 < len(text) <= LONGEST_TEXT and 0 < len(asked) <= REQUESTS and {*text, *arguments} <= {*LETTERS}):
            raise ValueError(
                f'A dialogue is up to {LONGEST_TEXT} letters and then 1 to {REQUESTS} requests, as in "a b c d; '
                'change b to x y; after y".'
            )
        right_reply(places)
        return places

    def _taught(self, dialogue: list[Words]) -> Teacher:
        text, *asked = dialogue
        teacher = Teacher(text, self.without)
        for request in asked:
            teacher.turn(request)
        return teacher

    def prompt(self, puzzle: Puzzle) -> list[str]:
        *earlier, last = parts(puzzle)
        return [*self._taught(earlier).sequences.thought, USER, *last, MODEL]

    def solution(self, puzzle: Puzzle, rng: Random) -> list[str]:
        return self._taught(parts(puzzle)).sequences.thought

    def teach(self, puzzle: Puzzle, thought: list[str], rng: Random, removals: bool = True) -> Labels:
        """Every response is taught, until the thought leaves the script."""
        teacher = self._taught(parts(puzzle))
        return teacher.labels[1 : shared_start(thought, teacher.sequences.thought) + 1]

    def is_solved(self, puzzle: Puzzle, output: str) -> bool:
        return last_response(output) == right_reply(puzzle)

    def token_features(self) -> list[list[float]]:
        return super().token_features()[:10]
