"""Read the number that a reply ends on."""

import re

from fastslow.answers.statements import ANSWER_CUE, Statement, line_after, standing, visible

NUMBER = re.compile(
    r"(?:(?<![\w)%])(?<![\d)] )(?P<sign>-))?[$€£]?(?<![\w^.])(?<!\^\{)"
    r"(?P<whole>\d{1,3}(?:,\d{3})+(?:\.\d+)?(?!\d)|\d+(?:\.\d+)?(?:e[-+]?\d{1,2})?|\.\d+)"
    r"(?:(?: (?P<numerator>\d+))?/(?P<denominator>\d+))?(?: (?P<scale>thousand|million|billion)\b)?"
)
SCALES = {None: 1.0, "thousand": 1e3, "million": 1e6, "billion": 1e9}
WORDS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen twenty"
).split()
SPELLED = re.compile(rf"(answer(?: is|:) )({'|'.join(WORDS)})(?=\.|$)", re.I | re.M)
CONFIDENCE = re.compile(r"confidence\b[^\n]*|[\d.]+ ?% (?:sure|confiden\w+|certain)", re.I)
REASON = re.compile(r",? (?:because|since)\b| \((?=[^()]*\)\W*$)")
ALTERNATIVES = re.compile(
    r"\d\S{0,20}(?: \w+)? or (?:maybe |possibly )?\W?\d|\d,\d{1,2},\d\b|between \W?[\d.,]+ and \W?\d"
)
GIVING_UP = re.compile(r"\b(?:cannot|can't|unable to|impossible to|not enough|no way to)\b", re.I)


def _value(found: re.Match[str]) -> float | None:
    value = float(found["whole"].replace(",", ""))
    if found["denominator"]:
        if not (denominator := float(found["denominator"])):
            return None
        value = value + float(found["numerator"]) / denominator if found["numerator"] else value / denominator
    return value * SCALES[found["scale"]] * (-1 if found["sign"] else 1)


def _result(phrase: str, position: int) -> float | None:
    """The first (0) or last (-1) number of a phrase, not counting its working or its reasons."""
    main = REASON.split(phrase)[0]
    phrase = main if NUMBER.search(main) else phrase
    if ALTERNATIVES.search(phrase) or GIVING_UP.search(phrase):
        return None
    phrase = re.sub(r"\bnot \W?[\d.,]+", "", phrase)
    if "=" in (clause := re.split(r"[,;] ", phrase)[position]):
        phrase, position = clause.rsplit("=")[-1], 0
    numbers = list(NUMBER.finditer(phrase))
    return _value(numbers[position]) if numbers else None


def _sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.!?])\s+(?=\D)|\n", text)


def read_number(text: str | None) -> float | None:
    """The final numeric answer without its unit, or None if the reply gives none, or several."""
    text = CONFIDENCE.sub("", visible(text or ""))
    text = re.sub(r"(?<![\d.,])\d{1,3}(?: \d{3})+(?![\d/])", lambda grouped: grouped[0].replace(" ", ""), text)
    text = re.sub(r"(?i)\b(?<=is )(?:minus|negative) (?=\d)", "-", text)
    text = SPELLED.sub(lambda word: f"{word[1]}{WORDS.index(word[2].lower())}", text)
    statements = []
    for cue in re.finditer(
        rf"{ANSWER_CUE}|\b(?:correction:|make that|(?:wait|actually|no),? it(?:'s| is| should be))", text, re.I
    ):
        phrase = _sentences(line_after(text, cue.end()))[0]
        if NUMBER.search(phrase) or GIVING_UP.search(phrase):
            statements.append(Statement(cue.start(), _result(phrase, 0), bool(cue["label"])))
    if stated := standing(text, statements):
        return stated.value
    last = [sentence for sentence in _sentences(text) if NUMBER.search(sentence) or GIVING_UP.search(sentence)]
    return _result(last[-1], -1) if last else None
