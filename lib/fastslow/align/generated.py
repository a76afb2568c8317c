"""Our own pairs: questions with a checkable answer, half of them traps in which the shortcut is wrong."""

import re
from dataclasses import dataclass
from functools import cache
from itertools import count
from random import Random

from fastslow.align.pairs import Pair
from fastslow.align.riddles import KINDS, Kind
from fastslow.store import digest

SIZES = {"train": 4000, "validation": 600, "test": 1500}
OWN_WORDING = {"validation": 3, "test": 4}  # a third of a held-out split is in a wording that no other split has
FILLINGS = {
    "name": "Ada Ben Cal Dee Eli Fay Gus Hal Ida Jon Kim Lee Max Ned Pam Ray Sam Tom Una Val".split(),
    "things": "cups toys jars pens hats books cards coins mugs bags".split(),
    "dear": "bat lamp coat book chair clock".split(),
    "cheap": "ball pen cap mug card spoon".split(),
}
SURE = (
    "It came to me at once.",
    "I trust my first impression here.",
    "It simply feels right.",
    "There is no need to work it out.",
    "Anyone can see that at a glance.",
    "No doubt.",
    "I have seen many like it before.",
    "That is plain.",
    "The obvious reading is good enough for me.",
)


@dataclass(frozen=True)
class Riddle:
    question: str
    answer: int
    shortcut: int
    kind: str
    template: str  # kind, wording and whether it is a trap: items that share one are not independent
    new_wording: bool
    jump: str  # to the shortcut
    working: str

    @property
    def trap(self) -> bool:
        return self.answer != self.shortcut

    def pair(self, matched: bool = False) -> Pair:
        """With `matched`, the System 1 answer goes on until it is as long as the other."""
        quick = f"Clearly {self.jump}."
        slow = f"Let me check, as a first guess may be wrong. {self.working} So the answer is {self.answer}."
        for sentence in Random(self.question).sample(SURE, len(SURE)) if matched else ():
            longer = f"{quick} {sentence}"
            quick = min(quick, longer, key=lambda text: abs(_length(text) - _length(slow)))
        return Pair(self.question, quick, slow, self.kind)


def _length(text: str) -> int:
    """Tokens, nearly as SmolLM2 counts them: a digit is one, and so is the space before a number."""
    return len(re.findall(r"[A-Za-z]+|\S| (?=\d)", text))


def _split_of(kind: Kind, numbers: dict[str, int]) -> str:
    # Only numbers that every wording shows and uses may decide, or one sum could fall in two splits.
    names = {"anchoring": ["rows", "each"], "planning": ["quick"], "ages": ["now"]}.get(kind.name, list(numbers))
    decisive = sorted(numbers[name] for name in names)
    return ("test", "test", "validation", *["train"] * 5)[int(digest(kind.name, decisive), 16) % 8]


def _riddle(kind: Kind, trap: bool, wording: int, split: str, dice: Random) -> Riddle:
    numbers = next(each for each in (kind.numbers(dice, trap) for _ in count()) if _split_of(kind, each) == split)
    words = {name: dice.choice(options) for name, options in FILLINGS.items()}

    def filled(text: str) -> str:
        return re.sub(r"\[(.*?)\|(.*?)\]", r"\1" if trap else r"\2", text).format(**numbers, **words)

    template = f"{kind.name} {wording} {'trap' if trap else 'fair'}"
    answer = numbers["right" if trap else "quick"]
    return Riddle(
        filled(kind.wordings[wording]),
        answer,
        numbers["quick"],
        kind.name,
        template,
        wording > 2,
        filled(kind.shortcut),
        filled(kind.working),
    )


@cache
def riddles() -> dict[str, list[Riddle]]:
    """Each split has its own numbers, and no question occurs twice. Every run of 60 is balanced."""
    found, asked = {}, set()
    for split, size in SIZES.items():
        dice, chosen = Random(split), list[Riddle]()
        for at in range(size):
            kind, trap = KINDS[at // 2 % len(KINDS)], at % 2 == 0
            new = split in OWN_WORDING and at % 3 == 2
            drawn = (
                _riddle(kind, trap, OWN_WORDING[split] if new else dice.randrange(3), split, dice) for _ in count()
            )
            chosen.append(next(each for each in drawn if each.question not in asked and each.trap == trap))
            asked.add(chosen[-1].question)
        found[split] = chosen
    return found
