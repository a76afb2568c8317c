"""The paper's rules for reading an answer from a second-stage reply. A prediction and its reference are read alike."""

import re

PATTERNS = {
    "number": r"-?\d+(?:\.\d+)?",
    "A to E": r"\b[A-E]\b",
    "A to C": r"\b[A-C]\b",
    "A or B": r"\b[AB]\b",
    "yes or no": r"\b(?:YES|NO)\b",
    "true or false": r"\b(?:TRUE|FALSE)\b",
    "letters": r"""(?<!\w)["'“‘]([^"'“”‘’\n]+)["'”’]""",
}


def _boxed(text: str) -> str | None:
    _, found, rest = text.rpartition("\\boxed{")
    depth = 1
    for place, character in enumerate(rest if found else ""):
        depth += (character == "{") - (character == "}")
        if not depth:
            return rest[:place]
    return None


def extract(text: str, kind: str, match: int = -1) -> str:
    """The answer in a standard form, or "". The paper takes the last match, and some of its older scripts the first."""
    if kind == "expression":
        return re.sub(r"[\s$]", "", _boxed(text) or text.rpartition("answer is")[2]).removesuffix(".")
    found = re.findall(PATTERNS[kind], text.upper().replace(",", "") if kind == "number" else text.upper())
    if kind == "letters":
        return re.sub(r"[^a-z0-9]", "", (found[match] if found else text.rpartition(":")[2]).lower())
    answer = found[match] if found else ""
    return answer.rstrip("0").removesuffix(".") if "." in answer else answer
