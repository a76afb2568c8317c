"""Read a reader's options and right answers, however they are written, without guessing."""

import ast
import re
from collections.abc import Callable, Sequence
from functools import partial
from string import ascii_uppercase
from typing import Any, NamedTuple

from fastslow.readers.tabular import parse_json

MAX_LIST_CHARACTERS = 100_000  # of a list that is written in one cell
QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
LETTER_PREFIX = re.compile(r"\(?([A-Z])[.):] ?\S")


class Options(NamedTuple):
    """A question's options in the order shown, and what its file calls each one, if anything."""

    texts: tuple[str, ...]
    labels: tuple[str, ...] = ()


def as_text(cell: Any) -> str:
    """A cell's text, which is empty where the cell is missing."""
    is_missing = cell is None or cell != cell  # NaN alone differs from itself
    return "" if is_missing else str(cell).replace("\xa0", " ").strip()


def _with_commas(array: re.Match[str]) -> str:
    return "[" + ", ".join(re.findall(QUOTED, array[0])) + "]"


def _literal(text: str) -> Any:
    """What JSON, Python or NumPy printed as this text, or None. Nothing in it is run."""
    try:
        return parse_json(text, "the cell")
    except ValueError:
        pass
    # NumPy prints no commas, and Python would join the neighbouring strings into one.
    text = re.sub(rf"\A\[\s*(?:{QUOTED}[\s,]*)+\]\Z", _with_commas, text)
    text = re.sub(r"\barray\((?=\[)|(?<=\]),\s*dtype=[^()]{1,12}\)", "", text) if text.startswith("{") else text
    if re.fullmatch(r"\[[-\d.\s]+\]", text):
        return text[1:-1].split()
    try:
        return ast.literal_eval(text)
    except ValueError, SyntaxError, TypeError, MemoryError, RecursionError:
        return None


def _written_list(text: str) -> Any:
    if len(text) > MAX_LIST_CHARACTERS:
        raise ValueError(f"its choices are over the limit of {MAX_LIST_CHARACTERS:,} characters")
    if text[0] in "[{(" and isinstance(parsed := _literal(text), list | tuple | dict):
        return parsed
    if re.match(r"""[\[{]\s*["']""", text):
        raise ValueError("its choices begin as a list, but are not a valid one")
    return text.split("|" if "|" in text else "\n")


def _texts_and_labels(given: Any) -> tuple[Sequence[Any], Sequence[Any]]:
    if isinstance(given, dict) and "text" in given:  # ARC, as `datasets` holds it
        texts, labels = given["text"], given.get("label") or []
        if isinstance(texts, list) and isinstance(labels, list) and len(labels) in (0, len(texts)):
            return texts, labels
        raise ValueError("its choices need a list of texts, and as many labels")
    if isinstance(given, dict):  # such as {"A": "one", "B": "two"}
        lettered = {name: text for name, text in given.items() if re.fullmatch("[A-Za-z]", str(name))}
        return list((lettered or given).values()), list(lettered or given)
    if not isinstance(given, list | tuple):
        return [given], []
    if not any(isinstance(option, dict) for option in given):
        return given, []
    if not all(isinstance(option, dict) and "text" in option for option in given):
        raise ValueError('a choice that is an object needs a "text"')
    return [option["text"] for option in given], [option["label"] for option in given if "label" in option]


def _in_letter_order(texts: list[str], letters: list[str]) -> list[str]:
    """Each text under its own letter, so that "both A and B" keeps its meaning."""
    by_letter = dict(zip(letters, texts, strict=True))
    return [by_letter.get(letter, "") for letter in ascii_uppercase]


def read_options(given: Any) -> Options:
    """The options in a cell, or in a list of cells. An open question has none."""
    if isinstance(given, str):
        given = _written_list(given.strip()) if given.strip() else []
    texts, labels = ([as_text(cell) for cell in part] for part in _texts_and_labels(given))
    if labels and len({label.upper() for label in labels}) != len(texts):
        raise ValueError("its choices need one label each, all different")
    if labels and all(re.fullmatch("[A-Za-z]", label) for label in labels):
        letters = [label.upper() for label in labels]
        if "A" in letters:  # and not F, G, H, as some tests alternate them
            texts, labels = _in_letter_order(texts, letters), list(ascii_uppercase)
    while texts and not texts[-1]:
        texts.pop()
    prefixes = [found[1] for text in texts if (found := LETTER_PREFIX.match(text))]
    if not labels and len(prefixes) == len(texts) and "".join(sorted(prefixes)) == ascii_uppercase[: len(texts)]:
        texts = _in_letter_order(texts, prefixes)[: len(texts)]
    if len(texts) == 1 or len(texts) > len(ascii_uppercase):
        raise ValueError('it needs 2 to 26 choices, in columns A, B, ..., as ["one", "two"], or as one|two')
    if "" in texts:
        raise ValueError(f"choice {ascii_uppercase[texts.index('')]} is empty, but a later one is not")
    return Options(tuple(texts), tuple(labels[: len(texts)]))


def _plain(text: str) -> str:
    """Spreadsheets change the case of "true" and add ".0" to numbers."""
    return re.sub(r"(?<=\d)\.0+$", "", " ".join(text.casefold().split()))


def _only_place(answer: str, among: tuple[str, ...]) -> int | None:
    places = [at for at, each in enumerate(among) if each == answer]
    places = places or [at for at, each in enumerate(among) if _plain(each) == _plain(answer)]
    return places[0] if len(places) == 1 else None


def _as_label(answer: str, options: Options) -> int | None:
    return _only_place(answer, options.labels)


def _as_option(answer: str, options: Options) -> int | None:
    return _only_place(answer, options.texts)


def _as_letter(answer: str, options: Options) -> int | None:
    """As in "B", "(b)", "option B" and "B. its text"."""
    found = re.fullmatch(r"(?:option |choice )?\(?(?P<letter>[a-z])(?:[.):](?: (?P<text>.+))?)?", _plain(answer))
    if not found:
        return None
    place = ord(found["letter"]) - ord("a")
    return place if place < len(options.texts) and found["text"] in (None, _plain(options.texts[place])) else None


def _as_number(first: int, answer: str, options: Options) -> int | None:
    number = _plain(answer)
    if not re.fullmatch("[0-9]{1,9}", number):
        return None
    return int(number) - first if 0 <= int(number) - first < len(options.texts) else None


READINGS: dict[str, Callable[[str, Options], int | None]] = {
    "a letter": _as_letter,
    "an option's text": _as_option,
    "a number from 0": partial(_as_number, 0),
    "a number from 1": partial(_as_number, 1),
}


def _ways_of_writing(answers: list[str], options: list[Options], answers_from: int | None) -> list[str]:
    """The readings that fit the whole file. Where none does, letters and texts may mix."""
    misfits = {
        name: list(map(reading, answers, options, strict=True)).count(None) for name, reading in READINGS.items()
    }
    if answers_from is not None and any(_plain(answer).isdecimal() for answer in answers):
        return [f"a number from {answers_from}"]
    if fitting := [name for name in READINGS if not misfits[name]]:
        return fitting
    # Blame the row that breaks the file's usual way, not the first row.
    usual = min(READINGS, key=misfits.__getitem__)
    return [usual] if "number" in usual else ["a letter", "an option's text"]


def read_answers(
    places: list[str], answers: list[str], options: list[Options], answers_from: int | None = None
) -> list[str]:
    """Each row's right letter. `answers_from` says whether numbers count from 0 or from 1."""
    labelled = list(map(_as_label, answers, options, strict=True))
    if None not in labelled and (answers_from is None or not all(answer.isdecimal() for answer in answers)):
        return [ascii_uppercase[place] for place in labelled if place is not None]
    ways = _ways_of_writing(answers, options, answers_from)
    letters = []
    for place, answer, offered, label in zip(places, answers, options, labelled, strict=True):
        found = {way: READINGS[way](answer, offered) for way in ways}
        if answers_from is None and not any("number" in way for way in ways):
            found["a label"] = label
        meanings = {way: ascii_uppercase[at] for way, at in found.items() if at is not None}
        if not meanings:
            raise ValueError(f"{place}: the answer {answer!r} is not {' or '.join(ways)} that fits its choices.")
        if len(set(meanings.values())) > 1:
            either = " or ".join(f"{way} ({letter})" for way, letter in meanings.items())
            remedy = ", or pass answers_from=0 or answers_from=1" if "number" in either else ""
            raise ValueError(f'{place}: the answer {answer!r} is ambiguous: {either}. Write it as "option B"{remedy}.')
        letters.append(next(iter(meanings.values())))
    return letters
