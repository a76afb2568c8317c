"""Rules that hold for any kind of answer: what is markup, and which of several statements stands."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")

THINK = "(?:think|thinking|reasoning)"
JSON_FIELD = re.compile(r"""["'](\w[\w ]*)["']\s*:\s*(?:"((?:[^"\\]|\\.)*)"?|'([^'\n]*)'|(\[[^\]]*\]|[^,{}\[\n]*))""")
# From the first quoted name to the last brace, or to the end if the object is cut off.
JSON_OBJECT = re.compile(r"""\{\s*["']\w[\w ]*["']\s*:(?:.*\}|.*)""", re.S)
ANSWER_CUE = (
    r"\b(?:answer|(?:correct|best|right|final|my) (?:choice|option|pick|guess|selection))"
    r"(?: (?:to|for) (?:the|this|your) \w+)?(?: \([^()\n]{0,20}\))?"
    r"(?:[ \t]*(?P<label>[:=→]|->|\n|[-–—] )"
    r"|,? (?:\w+ly |here |then |now )?(?:is|must be|should be|would be|remains)\b:?)"
)
PAST = re.compile(
    r"\b(?:(?:initial|first|original|previous|earlier|old|prior|fast|stage 1|alternative|wrong|incorrect|tempting)"
    r"(?: \w+)?|(?:I was|initially|originally|at first|first answered|first said|thought|considered|tempted)\b[^,;]*"
    r"|(?:if|whether|unless|suppose|assuming)\b[^,;]*"
    r"|(?:might|may|could|n't|not) (?:think|say|assume|argue|guess|believe)\b[^,;]*)\W*$",
    re.I,
)
CORRECTION = re.compile(
    r"\b(?:wait|actually|hold on|correction|oops|sorry|mistake|on (?:second thought|reflection)|reconsider\w*"
    r"|(?:that|this)(?: is| was|'s) (?:wrong|incorrect)|chang\w+ my|switch\w*|revis\w+|no,|final(?:ly)?|updated)(?!\w)",
    re.I,
)


class Statement(NamedTuple, Generic[T]):
    at: int
    value: T
    labelled: bool  # "Answer: B", as against a remark in a sentence


def _as_lines(found: re.Match[str]) -> str:
    """A JSON object's answer and confidence. A number at the very end of a cut-off object may itself be cut."""
    fields = [
        (field[1].replace("_", " "), field[field.lastindex or 0])
        for field in JSON_FIELD.finditer(re.sub(r"[\d.]+\Z", "", found[0]))
    ]
    stated = [f"{name}: {value}" for name, value in fields if re.search("(answer|choice)$|confid", name, re.I)]
    return "\n" + "\n".join(stated) + "\n" if stated else found[0]


def visible(text: str) -> str:
    """The reply without private reasoning or markup. Tags, boxes and JSON fields become labelled lines."""
    text = re.sub("[²³]", "^2", text)  # NFKC would turn a unit's power into a number
    text = re.sub(r"(?<=\d)(?=[¼½¾⅓⅔])", " ", text)
    text = unicodedata.normalize("NFKC", text).translate(str.maketrans("−⁄’“”\r", '-/\'""\n'))
    text = re.split(f"</{THINK}>", text, flags=re.I)[-1]
    text = re.split(f"<{THINK}>", text, flags=re.I)[0]
    text = re.sub(r"[\d.,]{60,}|</?(?:b|i|u|em|strong|code)>", " ", text)
    text = JSON_OBJECT.sub(_as_lines, text)
    text = re.sub(
        r"<((?:final_)?answer|confidence)>\s*", lambda tag: f"\n{tag[1].replace('_', ' ')}: ", text, flags=re.I
    )
    text = re.sub(r"(?im)^\|\W*([\w ]*(?:answer|confidence))\W*?\|", r"\1:", text)
    text = re.sub(r"(?<![\w%])–(?=\d)", "-", text)
    text = re.sub(r"</\w+>", "\n", text).replace("{,}", ",").replace("\\%", "%").replace("\\$", "$")
    text = re.sub(r"\\(?:text|math)\w*\{([^{}]*)\}", r"\1", text)
    text = re.sub(r"\\[dt]?frac\{([^{}]*)\}\{([^{}]*)\}", r" \1/\2", text)
    text = re.sub(r"\$?\\boxed\{([^{}]*)\}\$?", lambda box: f"\nAnswer: {box[1].replace('- ', '-').strip()}\n", text)
    text = re.sub(r"^#### *(?=[-$\d.,]+ *$)", "Answer: ", text, flags=re.M)
    text = re.sub(
        r"\*\*+|__+|`+|\\[()\[\],!]|^ *(?:#+|>|[-*•] ) *|(?<![\w*])[*_](?=\w)|(?<=\w)[*_](?![\w*])",
        "",
        text,
        flags=re.M,
    )
    return re.sub(r"[ \t|]+", " ", text).strip()


def sentence_before(text: str, at: int) -> str:
    return re.split(r"[.!?]\s|\n", text[max(0, at - 120) : at])[-1]


def line_after(text: str, at: int) -> str:
    return text[at : at + 600].lstrip().split("\n")[0]


def standing(text: str, statements: Iterable[Statement[T]]) -> Statement[T] | None:
    """The last statement, except that a remark replaces a labelled one only as a correction.

    Reports of an earlier or a supposed answer never count.
    """
    kept: Statement[T] | None = None
    for statement in sorted(statements, key=lambda statement: statement.at):
        if PAST.search(sentence_before(text, statement.at)):
            continue
        if (
            not kept
            or statement.labelled
            or not kept.labelled
            or CORRECTION.search(text, kept.at + 1, statement.at + 20)
        ):
            kept = statement
    return kept
