"""Read which option a reply chooses."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from string import ascii_uppercase

from fastslow.answers.confidence import read_confidence
from fastslow.answers.statements import ANSWER_CUE, Statement, line_after, sentence_before, standing, visible

VERB = (
    r"choose|chose|choosing|pick(?:ing)?|select(?:ing)?|go(?:ing)? (?:with|for)|keep(?:ing)?|say|guess"
    r"|going to say|stand by"
    r"|(?:stick|stay)(?:ing)? (?:with|to)|(?:switch|chang|revis)(?:e|ed|ing)?(?: my \w+)?(?: from \w)? to"
)
DECIDING = (
    rf"\b(?:I(?:'ll|'d|'m| am| will| would| now| still| have| must)*|let me|so|but) (?:{VERB})\b"
    r"|(?:\b(?:it's|it is|it must be|it has to be|should be|make that|leaves|(?:chang|switch)ed from \w to)|^answer)"
    r"(?= (?:option )?\(?(?-i:[A-Z])\b(?! (?:is|was|has)\b))"
    r"|\b(?:actually|wait|rather|I mean),?(?= \(?(?-i:[A-Z])\)?(?:[.,!]|$))"
)
CUE = re.compile(
    rf"{ANSWER_CUE}|(?P<heading>^(?:choice|option|final|correction|prediction) ?:)|{DECIDING}", re.I | re.M
)
PRAISED = re.compile(
    r"(?:\b[Oo]ption |\b[Cc]hoice |(?<![\w°]))\(?([A-Z])\)?(?: \([^()\n]{1,80}\))? (?:is|seems|looks) "
    r"(?:the |my )?(?:most likely|correct|right|best|answer|final answer)\b"
)
FILLER = re.compile(
    rf"^(?:\W|(?:I(?:'ll|'d|'m| am| will| would)? (?:{VERB}|think|believe)|it's|it is|the letter|letter|option|choice"
    r"|still|now|most|likely|probably|clearly|definitely|actually|therefore|thus|indeed)\b)*",
    re.I,
)
LETTER = re.compile(r"([A-Za-z])(?![\w'°]|[-.]\w)")
AFTER_LETTER = re.compile(
    r" (?:is|because|since|as|with|and|or|but|which|for|based|given|here|instead)\b| ?(?:[^\w ]|$)"
)
SECOND_LETTER = re.compile(
    r"\W{0,2}(?:\([^()]*\) )?(?:(?:or|/) ?(?:maybe |possibly |option )?\(?[A-Z]\b"
    r"|(?:and|&|,) ?\W?[A-Z]\W?(?:[.,;\]]| are|$))"
)
DENIAL = re.compile(
    r"(?:\bnot|n't|\bcannot|\bnever|\bneither|\bnor|\bthan|\bunlike|\bout)(?: (?:be|an?|the|option))* \W?$", re.I
)
REJECTED = re.compile(r"\W{0,2}(?:is|are|does|seems|can) ?(?:not|n't|wrong|incorrect|unlikely)\b", re.I)
UNDECIDED = re.compile(
    r"\b(?:either|(?:cannot|can't|unable to|impossible to) (?:be )?"
    r"(?:tell|determin|say|decid|choos|answer|help|see|identif)"
    r"|none of|not enough|no way to)",
    re.I,
)
UNCHANGED = re.compile(r"no reason to change|\bunchanged|(?:keep|keeping|stand by) it\b|still stands|changed: no", re.I)
LISTED = re.compile(
    r"^ ?(?:(?i:option) )?[(\[\"']?([A-Z]|[a-z](?=\W*$|\) ))(?:[.):,;\]\"'](?!\w)| [-–—(]| *$)(.*)", re.M
)


@dataclass(frozen=True)
class Reading:
    answer: str | None
    confidence: float | None


def _mentions(text: str, options: dict[str, str]) -> list[tuple[int, str]]:
    """Where options are named by their text and not denied. "West Virginia" does not also name "Virginia"."""
    taken: dict[int, int] = {}  # for each position, the length of the option found there
    found = []
    folded = text.lower()
    for letter, option in sorted(options.items(), key=lambda pair: -len(pair[1])):
        if len(option) < 2 and not option.isdigit() or option not in folded:
            continue
        for match in re.finditer(rf"(?<![\w-])(?<!\d[.,]){re.escape(option)}(?!\w|[.,]\d)", folded):
            if taken.get(match.start(), 0) > len(option):
                continue
            taken |= dict.fromkeys(range(*match.span()), len(option))
            determiner = option in ("no", "yes") and re.match(
                r" (?!it\b|they\b|the\b|because\b)\w", folded[match.end() :]
            )
            if not (
                determiner or DENIAL.search(sentence_before(text, match.start())) or REJECTED.match(text, match.end())
            ):
                found.append((match.start(), letter))
    return sorted(found)


def _chosen(phrase: str, options: dict[str, str]) -> set[str]:
    """The letters that a phrase opens by choosing: none, one, or several."""
    head = FILLER.sub("", phrase)
    letter = LETTER.match(head)
    # "E. coli" and "D major" open with a letter that is part of an option's text.
    if letter and not any(len(option) > 2 and head.lower().startswith(option) for option in options.values()):
        name, rest = letter[1].upper(), head[1:]
        if SECOND_LETTER.match(rest):
            return {name, "?"}
        is_word = letter[1] in "aAI" and not AFTER_LETTER.match(rest)
        if not is_word or (letter[1] == "A" and rest[1:].lower().startswith(options["A"])):
            return set() if REJECTED.match(rest) else {name}
    if re.match("not ", head, re.I) and not any(option.startswith("not ") for option in options.values()):
        contrast = re.split(r"\bbut\b", head, maxsplit=1)
        return _chosen(contrast[1], options) if len(contrast) > 1 else set()
    whole = head.lower().rstrip(".")
    opened = {name for name, option in options.items() if option.split(";")[0] == whole}
    if opened and whole not in options.values():
        return opened
    named = _mentions(phrase, options)
    clause_end = re.search(r"[,;:(]|\. | because | since | as |$", phrase[named[0][0] :]) if named else None
    return {letter for at, letter in named if clause_end and at <= named[0][0] + clause_end.start()}


def _statements(text: str, options: dict[str, str]) -> Iterator[Statement[set[str]]]:
    for cue in CUE.finditer(text):
        phrase, labelled = line_after(text, cue.end()), bool(cue["label"] or cue["heading"])
        if re.match(r"(?:confidence|changed|reason)\b", phrase, re.I):
            continue
        undecided = UNDECIDED.search(re.split("[.,;]", phrase)[0])
        chosen = _chosen(phrase, options)
        if undecided and not any(UNDECIDED.search(options.get(letter, "")) for letter in chosen):
            chosen = {"?"} if labelled or "either" in undecided[0].lower() else set()
        if chosen and not re.match(r"[^.\n]{0,30}\?", phrase):
            yield Statement(cue.start(), chosen, labelled)
    for praise in PRAISED.finditer(text):
        if not any(option.endswith(text[: praise.end(1)].lower()[-6:]) for option in options.values()):
            several = re.search(r"\b[A-Z]\)? (?:or|and|nor) $", sentence_before(text, praise.start()))
            yield Statement(praise.start(), {praise[1], "?"} if several else {praise[1]}, False)
    # A letter that opens a line is an answer, unless the reply is going through the options.
    listed = list(LISTED.finditer(text))
    if len({line[1].upper() for line in listed}) > 1:
        listed = [line for line in listed if not line[2].strip(" .)]")]
    for line in listed:
        if chosen := _chosen(line[0], options):
            yield Statement(line.start(1), chosen, False)


def _mentioned(text: str, options: dict[str, str]) -> set[str]:
    """With no statement of an answer, the options that the reply names at all."""
    text = re.sub(r"(?i)confidence\b[^\n]*|[\d.]+ ?% (?:sure|confident|certain)", "", text)
    conclusion = re.search(r"\b(?i:so|but|therefore),? (?:it|the \w+) (?:is|must be|looks like) (.{1,200})\s*\Z", text)
    if conclusion and (concluded := _chosen(conclusion[1], options)) and not UNDECIDED.search(conclusion[1]):
        return concluded
    if not any(UNDECIDED.search(option) for option in options.values()) and UNDECIDED.search(text):
        return set()
    if opening := re.match(r"([A-Z]) (?:because|since|with)\b", text):
        return {opening[1]}
    named = _mentions(text, options)
    first = re.split(r"[.,!\n]", text)[0].strip().lower()
    if whole := {letter for letter, option in options.items() if option == first}:
        return whole if len(text.split("\n")) < len(options) or len(named) < len(options) else set()
    lettered = {
        found[found.lastindex or 0]
        for found in re.finditer(
            r"\b(?i:option|choice|so|therefore|thus|hence),? \(?([A-HJ-Z])\b(?! [a-z]+ [a-z])|\(([A-Z])\)", text
        )
        if not (DENIAL.search(sentence_before(text, found.start())) or REJECTED.match(text, found.end()))
    }
    return lettered or {letter for _, letter in named}


def read_choice(text: str | None, choices: Sequence[str]) -> Reading:
    """The letter of the option finally chosen, and the confidence finally stated, from 0 to 1."""
    if isinstance(choices, str) or not 1 <= len(choices) <= len(ascii_uppercase):
        raise ValueError("choices must be a list of 1 to 26 option texts.")
    text = visible(text or "")
    plain = [visible(str(choice)).lower().rstrip(".") for choice in choices]
    options = {
        letter: re.sub(r"^the (\w+) one$|^(?:the|an?) (?=..)", r"\1", option)
        for letter, option in zip(ascii_uppercase, plain, strict=False)
    }
    statements = list(_statements(text, options))
    stated = standing(text, statements)
    if not stated and statements and UNCHANGED.search(text):
        stated = statements[0]
    chosen = stated.value if stated else set() if statements else _mentioned(text, options)
    answer = next(iter(chosen)) if len(chosen) == 1 and chosen <= options.keys() else None
    return Reading(answer, read_confidence(text, plain))
