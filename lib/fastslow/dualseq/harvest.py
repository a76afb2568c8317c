"""Training traces from what already exists, as the paper's A.2 proposes: a file's versions, or a model's attempts."""

import re
import subprocess
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import takewhile
from pathlib import Path

from fastslow.dualseq.actions import DELETE, LEFT, RIGHT
from fastslow.dualseq.semantics import END, EOS, MODEL, RMV_R, RMV_S, USER, compress
from fastslow.resources import ROOT
from fastslow.store import Entry, Row

MAX_BYTES, MAX_VERSIONS = 100_000, 500


def words(text: str) -> list[str]:
    """Tokens that join back into the text. A bracket is a token of its own, so no text can spell an action."""
    return re.findall(r" ?\w+| ?[^\w\s]|\s", text)


def _changes(old: list[str], new: list[str]) -> list[tuple[int, int, list[str]]]:
    """For each change: where it begins in the new version, how many words go, and which come."""
    # Lines are matched first, which is much faster, and then the words of those that differ.
    found, place = [], 0
    for tag, i, j, k, m in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        before, after = ([word for line in lines for word in words(line)] for lines in (old[i:j], new[k:m]))
        if tag != "equal":
            edits = SequenceMatcher(None, before, after).get_opcodes()
            found += [(place + c, b - a, after[c:d]) for kind, a, b, c, d in edits if kind != "equal"]
        place += len(after)
    return found


def from_versions(versions: Sequence[str]) -> list[str]:
    """A thought that types the first version and edits it into each of the others. Its Comp is the last."""
    thought, old, cursor = [MODEL], list[str](), 0
    for version in versions:
        for start, gone, added in _changes(old, new := version.splitlines(keepends=True)):
            distance = start + gone - cursor
            thought += [*[RIGHT if distance > 0 else LEFT] * abs(distance), *[DELETE] * gone, *added]
            cursor = start + len(added)
        old = new
    return [*thought, END]


def _git(folder: Path, *arguments: str) -> bytes:
    done = subprocess.run(["git", "--literal-pathspecs", *arguments], cwd=folder, capture_output=True, check=False)
    if done.returncode:
        raise ValueError(f"git could not read the history in {folder}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def versions(file: str | Path) -> list[str]:
    """Each committed version of a UTF-8 text file, oldest first, along the current branch and through renames."""
    path = Path(file)
    options = ("--follow", "--first-parent", "--raw", "--no-abbrev", "--format=", "--diff-filter=d")
    log = _git(path.parent, "log", *options, f"--max-count={MAX_VERSIONS + 1}", "--", path.name).decode(
        errors="replace"
    )
    blobs = re.findall(r"^:\d+ 100\d+ \w+ (\w+)", log, re.MULTILINE)[::-1]
    if not 0 < len(blobs) <= MAX_VERSIONS:
        raise ValueError(
            f"{path} " + (f"has over {MAX_VERSIONS} versions, the limit." if blobs else "was never committed.")
        )
    if any(int(_git(path.parent, "cat-file", "-s", blob)) > MAX_BYTES for blob in blobs):
        raise ValueError(f"A version of {path} is over the limit of {MAX_BYTES:,} bytes.")
    try:
        return [_git(path.parent, "cat-file", "blob", blob).decode() for blob in blobs]
    except UnicodeDecodeError:
        raise ValueError(f"A version of {path} is not UTF-8 text.") from None


def tally(file: str | Path, first: int = MAX_VERSIONS) -> Row:
    """What the trace of a file's first versions holds, and whether its Comp is the last of them."""
    texts = versions(file)[:first]
    thought = from_versions(texts)
    counts = {"moves": thought.count(LEFT) + thought.count(RIGHT), "deletions": thought.count(DELETE)}
    sizes = {"versions": len(texts), "thought": len(thought), "output": len(words(texts[-1]))}
    return sizes | counts | {"exact": response(compress(thought)) == texts[-1]}


def own_tally(file: str, first: int) -> Row:
    """For one of this project's files. It is stored, since an installed copy has no history."""
    entry = Entry("dualseq", f"history {file}", {"file": file, "first": first}, model_run=False)
    return entry.once(lambda: tally(ROOT / file, first))


def _sentences(text: str) -> list[list[str]]:
    return [[*words(sentence), EOS] for sentence in re.split(r"(?<=[.!?\n])(?=\s)", text) if sentence]


def from_attempts(question: str, failed: Sequence[str], succeeded: str) -> list[str]:
    """A thought that writes each failure, and takes back whatever the next attempt does not begin with."""
    thought, written = [USER, *words(question), MODEL], list[list[str]]()
    for attempt in map(_sentences, [*failed, succeeded]):
        kept = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(written, attempt, strict=False))))
        thought += [RMV_R] if written and not kept else [RMV_S] * (len(written) - kept)
        thought += [token for sentence in attempt[kept:] for token in sentence]
        written = attempt
    return [*thought, END]


def response(output: Sequence[str]) -> str:
    """The text of the response in an output that was made from `words`."""
    return "".join(token for token in output[list(output).index(MODEL) + 1 :] if token not in (EOS, END))
