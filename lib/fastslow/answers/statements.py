"""Rules that hold for any kind of answer: where a reply ends, and which of several statements stands."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from fastslow.answers.markup import visible

LOOK_AHEAD = 600  # characters of a line in which an answer is sought
ANSWER_CUE = (
    r"\b(?:answer|(?:correct|best|right|final|my) (?:choice|option|pick|guess|selection)|(?<![^\n])guess(?= ?:))"
    r"(?: (?:to|for) (?:the|this|your) \w+)?(?: \([^()\n]{0,20}\))?"
    r"(?: ?(?P<label>[:=→]|->|\n|[-–—] )"
    r"|,? (?:\w+ly |here |then |now )?"
    r"(?:is|(?:must|should|would|will) be|(?:seems|appears|has|turns out|comes out) to be|remains)\b:?)"
)
ANY_ANSWER = re.compile(ANSWER_CUE, re.I)
NEW_QUESTION = re.compile(r"(?:^|(?<=\. ))\[?(?:Q|Question|Problem|Human|User)(?: ?\d+)?[:\]]", re.M)
PAST = re.compile(
    r"\b(?:(?:initial|first|original|previous|earlier|old|prior|fast|stage 1|alternative|wrong|incorrect|tempting)"
    r"(?: \w+)?|(?:I was|initially|originally|at first|first answered|first said|tempted"
    r"|(?:I|we)(?:'d| \w+)? (?:thought|considered))\b[^,;]*"
    r"|(?:if|whether|unless|suppose|assuming)\b[^,;]*"
    r"|(?:might|may|could|n't|not) (?:think|say|assume|argue|guess|believe)\b[^,;]*)\W*$",
    re.I,
)
RETRACTION = r"(?:that|this)(?: is| was|'s) (?:wrong|incorrect|not right)|I made (?:a mistake|an error)"
CORRECTION = re.compile(
    r"\b(?:wait|actually|hold on|correction|oops|sorry|mistake|on (?:second thought|reflection)|reconsider\w*"
    rf"|{RETRACTION}|chang\w+ my|switch\w*|revis\w+|no,|final(?:ly)?|updated)(?!\w)",
    re.I,
)
# What comes before one of these could not have gone on to say something else. "12." may become "12.5".
CLAUSE_END = re.compile(
    r"\n|[.!?;](?= )|(?<!\d)[.!?]\Z|[%)](?![ ,]{0,2}(?:or\b|and \(|[-+*/=×^\\]))|(?= (?:because|since|confidence)\b)"
    r"|,(?= (?:which|as|so|but|with|I) )",
    re.I,
)
DANGLING = re.compile(r"(?:[,=+×(]|\s(?:the|an|of|by|to|and|or|we|that|is|are|from|with|so|then))\Z")


class Statement[T](NamedTuple):
    """A place where a reply gives an answer or a confidence."""

    at: int
    value: T
    labelled: bool  # "Answer: B", as against a remark in a sentence


def own_turn(reply: str | None) -> str:
    """The visible reply, without the further questions that a base model goes on to ask and answer."""
    text = visible(reply)
    first_line = text.partition("\n")[0]
    if re.fullmatch(r"\(?(?:[A-Z]|[-$\d.,]+)\)?\.?", first_line):
        answered = len(first_line)
    elif cue := ANY_ANSWER.search(text):
        answered = cue.end()
    else:
        return text
    question = NEW_QUESTION.search(text, answered)
    if not question:
        return text
    own = text[: question.start()]
    # A reply may also question itself, on the way to its one final answer.
    return text if "final answer" in text.lower() and "final answer" not in own.lower() else own


def completed(text: str) -> tuple[str, str]:
    """A cut-off reply in two parts: its whole clauses, and the one that was being written."""
    end = max((found.end() for found in CLAUSE_END.finditer(text)), default=0)
    return text[:end], text[end:]


def is_withdrawn(text: str, at: int, unfinished: str) -> bool:
    """Whether a cut-off reply had taken back the answer stated at this place, or had begun to give another."""
    return bool(ANY_ANSWER.search(unfinished) or re.search(RETRACTION, text[at:] + unfinished, re.I))


def trails_off(text: str, last_mention: int) -> bool:
    """Whether a reply stops in the middle of a sentence, so that what it last mentioned is no conclusion."""
    text = text.rstrip()
    ending = sentence_before(text, len(text))
    went_on = last_mention < len(text) - len(ending) and len(ending.split()) >= 5 and ending[-1].isalpha()
    return went_on or bool(DANGLING.search(ending))


def last_digit(text: str) -> int:
    """Where the last digit stands, or 0 if there is none."""
    return max(0, *map(text.rfind, "0123456789"))


def sentence_before(text: str, at: int) -> str:
    """The start of the sentence that holds this place."""
    return re.split(r"[.!?][\"')\]]{0,2}\s|\n", text[max(0, at - 120) : at])[-1]


def line_after(text: str, at: int) -> str:
    """The rest of the line, or the next line that has text."""
    return text[at : at + LOOK_AHEAD].lstrip().split("\n")[0]


def standing[T](text: str, statements: Iterable[Statement[T]]) -> Statement[T] | None:
    """The last statement, except that a remark replaces a labelled one only as a correction.

    Reports of an earlier or a supposed answer never count.
    """
    kept: Statement[T] | None = None
    searched = 0  # no correction lies between the kept statement and here
    for statement in sorted(statements, key=lambda statement: statement.at):
        if PAST.search(sentence_before(text, statement.at)):
            continue
        if not kept or statement.labelled or not kept.labelled or CORRECTION.search(text, searched, statement.at + 20):
            kept, searched = statement, statement.at + 1
        else:
            searched = max(searched, statement.at - 20)
    return kept
