"""Read a stated confidence."""

import re

from fastslow.answers.statements import Statement, standing

NUMBER = r"-?(?:\d+(?:\.\d+)?|\.\d+)"
AMOUNT = rf"(?P<value>{NUMBER})(?: ?(?P<percent>%|per ?cent)| ?(?:/|out of) ?(?P<scale>\d+))?"
NAMED = re.compile(
    r"\b(?:confidence|certainty|conf(?=:)|probability(?=:))"
    r"(?: (?:level|score|rating|percentage))?(?: in (?:this|my|the)(?: \w+)? answer)?"
    r"(?: ?[(\[](?:(?:[01]%? ?(?:-|–|to)|out of) ?(?P<top>\d+))?[^()\[\]\n]{0,12}[)\]])?"
    r"(?P<label> ?[:=\n]| [-–—] )?"
    r"(?:\s|[~≈(\"']|\b(?:is|of|at|now|still|about|around|roughly|approximately|has|remains|stays|to|from"
    r"|(?:de|in)crease[sd]|drops|dropped|falls|fell|rises|rose|very|high|low|medium|moderate)\b){0,16}"
    rf"(?:{NUMBER} ?%? ?(?:->|→) ?|(?<=from ){NUMBER} ?%? to )?{AMOUNT}(?P<range> ?(?:-|–|to) ?\d)?",
    re.I,
)
TRAILING = re.compile(
    rf"(?<![\d.])(?P<range>\d+%? ?(?:-|–|to) ?)?{AMOUNT} (?:sure|confiden\w+|certain\w*)\b(?! ?:)", re.I
)
BESIDE_LETTER = re.compile(rf"^(?:(?:final )?answer: ?)?\(?[A-Z]\)?(?:, | \(){AMOUNT}\)?\.?$", re.I | re.M)
UNSTATED = re.compile(r"\bconfidence ?:", re.I)


def _share(found: re.Match[str]) -> float | None:
    parts = found.groupdict()
    value = float(parts["value"])
    if parts.get("range") or (parts["value"] == "1" and not (parts["percent"] or parts["scale"] or parts.get("top"))):
        return None  # a range, or a bare 1 that may be 1% or certainty
    scale = 100.0 if parts["percent"] else float(parts["scale"] or parts.get("top") or (1 if value <= 1 else 100))
    return round(value / scale, 12) if scale and 0 <= value <= scale else None


def read_confidence(text: str, choices: list[str]) -> float | None:
    named = {found.start(): found for found in NAMED.finditer(text)}
    statements = [Statement(at, _share(found), bool(found["label"])) for at, found in named.items()]
    statements += [
        Statement(found.start(), _share(found), False)
        for found in TRAILING.finditer(text)
        if found["percent"] or found["scale"]
    ]
    if not any("%" in choice for choice in choices):
        beside = BESIDE_LETTER.finditer(text)
        statements += [Statement(found.end() - 1, _share(found), False) for found in beside if found["percent"]]
    # A later label with no number withdraws an earlier confidence, unless its line gives one in words of its own.
    statements += [
        Statement(found.start(), None, True)
        for found in UNSTATED.finditer(text)
        if found.start() not in named and not TRAILING.search(text[found.end() : found.end() + 60].split("\n")[0])
    ]
    stated = standing(text, statements)
    return stated.value if stated else None
