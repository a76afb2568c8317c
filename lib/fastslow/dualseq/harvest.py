"""Training traces from what already exists, as the paper's A.2 proposes: a file's versions, or a model's attempts."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from fastslow.dualseq.actions import DELETE, LEFT, RIGHT
from fastslow.dualseq.semantics import END, EOS, MODEL, RMV_R, RMV_S, USER
from fastslow.models.chat import shared_start


def word_tokens(text: str) -> list[str]:
    """Tokens that join back into the text. A bracket is a token of its own, so no text can spell an action."""
    return re.findall(r" ?\w+| ?[^\w\s]|\s", text)


def changes(old: list[str], new: list[str]) -> list[tuple[int, list[str], list[str]]]:
    """For each change: where it begins in the new version, the words that go, and those that come."""
    # Lines are matched first, which is much faster, and then the words of those that differ.
    found, place = [], 0
    lines = SequenceMatcher(None, old, new, autojunk=False)
    for tag, old_start, old_end, new_start, new_end in lines.get_opcodes():
        before = [word for line in old[old_start:old_end] for word in word_tokens(line)]
        after = [word for line in new[new_start:new_end] for word in word_tokens(line)]
        if tag != "equal":
            for kind, gone_start, gone_end, start, end in SequenceMatcher(None, before, after).get_opcodes():
                if kind != "equal":
                    found.append((place + start, before[gone_start:gone_end], after[start:end]))
        place += len(after)
    return found


def from_versions(versions: Sequence[str]) -> list[str]:
    """A thought that types the first version and edits it into each of the others. Its Comp is the last."""
    thought, old, cursor = [MODEL], list[str](), 0
    for version in versions:
        new = version.splitlines(keepends=True)
        for start, gone, added in changes(old, new):
            distance = start + len(gone) - cursor
            thought += [RIGHT if distance > 0 else LEFT] * abs(distance)
            thought += [DELETE] * len(gone) + added
            cursor = start + len(added)
        old = new
    return [*thought, END]


def _sentences(text: str) -> list[list[str]]:
    return [[*word_tokens(sentence), EOS] for sentence in re.split(r"(?<=[.!?\n])(?=\s)", text) if sentence]


def from_attempts(question: str, failed: Sequence[str], succeeded: str) -> list[str]:
    """A thought that writes each failure, and takes back whatever the next attempt does not begin with."""
    thought, written = [USER, *word_tokens(question), MODEL], list[list[str]]()
    for attempt in map(_sentences, [*failed, succeeded]):
        kept = shared_start(written, attempt)
        thought += [RMV_R] if written and not kept else [RMV_S] * (len(written) - kept)
        thought += [token for sentence in attempt[kept:] for token in sentence]
        written = attempt
    return [*thought, END]


def response(output: Sequence[str]) -> str:
    """The text of the response in an output that was made from `word_tokens`."""
    return "".join(token for token in output[list(output).index(MODEL) + 1 :] if token not in (EOS, END))
