"""The user's side of a dialogue about a short text, and the right reply to each request. A word is one letter."""

import csv
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from random import Random
from string import ascii_lowercase

from fastslow.store import digest

Words = list[str]
Revision = tuple[str, str, str]  # a passage, the words that go, and those that come

LETTERS = tuple(ascii_lowercase)
KINDS = ("change", "every", "after", "second", "gap", "again", "remember", "recall")
LONGEST_TEXT, REQUESTS = 16, 4  # words, and requests in a dialogue
LARGEST_GAP = 9
REVISIONS = Path(__file__).with_name("revisions.csv")


@cache
def revisions(split: str) -> list[Revision]:
    """Real edits from this project's history. About a fifth of its files are for the test, and a tenth validate."""
    splits = ["test"] * 2 + ["validation"] + ["train"] * 7
    with REVISIONS.open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if splits[int(digest(row["file"]), 16) % 10] == split]
    return [(row["passage"], row["old"], row["new"]) for row in rows]


@dataclass
class Checker:
    """What a dialogue has settled so far. It uses no action, and shares no code with the teacher."""

    text: Words
    answer: Words = field(default_factory=list)  # the latest to "after", "second" or "gap"
    facts: dict[str, str] = field(default_factory=dict)

    def place(self, word: str) -> int:
        """Where a word is. A request may point only to one that occurs once."""
        if self.text.count(word) != 1:
            raise ValueError(f"{word!r} must occur just once in the text, which by then is {' '.join(self.text)!r}.")
        return self.text.index(word)

    def reply(self, request: Words) -> Words:
        """The right reply, or an error if there is none."""
        match request:
            case ["change", *words] if words.count("to") == 1 and words[0] != "to":
                old, new = words[: words.index("to")], words[words.index("to") + 1 :]
                head, tail = self.text[: self.place(old[-1]) + 1], self.text[self.place(old[-1]) + 1 :]
                changed = head[: -len(old)] + new + tail
                if head[-len(old) :] == old and 0 < len(changed) <= LONGEST_TEXT:
                    self.text = changed
                    return self.text
            case ["every", old, "to", new] if old in self.text and new in LETTERS and old != new:
                self.text = [new if word == old else word for word in self.text]
                return self.text
            case ["after", word] if self.place(word) + 1 < len(self.text):
                self.answer = [self.text[self.place(word) + 1]]
                return self.answer
            case ["second", word] if self.place(word) + 2 < len(self.text):
                self.answer = [self.text[self.place(word) + 2]]
                return self.answer
            case ["gap", first, last] if 0 <= self.place(last) - self.place(first) - 1 <= LARGEST_GAP:
                self.answer = [str(self.place(last) - self.place(first) - 1)]
                return self.answer
            case ["again"] if self.answer:
                return self.answer
            case ["remember", key, value] if key in LETTERS and value in LETTERS:
                self.facts[key] = value
                return []
            case ["recall", key] if key in self.facts:
                return [key, self.facts[key]]
        raise ValueError(f"{' '.join(request)!r} has no reply when the text is {' '.join(self.text)!r}.")


def drawn(revision: Revision, rng: Random) -> list[Words]:
    """A passage in letters of its own, and then some requests. A "change" is the real edit that was made to it."""
    letters = dict(zip(LETTERS, rng.sample(LETTERS, len(LETTERS)), strict=True))
    passage, old, new = ([letters[word] for word in part] for part in revision)
    checker, dialogue = Checker(passage), [passage]
    while len(dialogue) <= REQUESTS:
        word, other, letter = rng.choice(checker.text), rng.choice(checker.text), rng.choice(LETTERS)
        kind = rng.choice(KINDS)
        arguments = {
            "change": [*old, "to", *new],
            "every": [word, "to", letter],
            "gap": sorted([word, other], key=checker.text.index),
            "again": [],
            "remember": rng.sample(LETTERS, 2),
            "recall": [rng.choice(list(checker.facts) or LETTERS)],
        }
        request = [kind, *arguments.get(kind, [word])]
        try:
            checker.reply(request)
        except ValueError:
            continue
        dialogue.append(request)
    return dialogue
