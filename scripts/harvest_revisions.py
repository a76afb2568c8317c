"""Write the real edits that `tasks.Dialogues` trains on: small changes to this project's files, from its git history.

Each word becomes a letter, so an edit keeps its place, its size and its repeats. Run it only for a new task, as the
published models were trained on the file as it stands.
"""

import csv
import subprocess
from itertools import pairwise
from random import Random
from string import ascii_lowercase

from fastslow.dualseq import harvest, history
from fastslow.dualseq.tasks.requests import REVISIONS
from fastslow.resources import ROOT

SHORTEST, LONGEST = 6, 10  # words in a passage
LARGEST_CHANGE = 3  # words that go, and words that come


def words(tokens):
    return [token.strip() for token in tokens if token.strip()]


def revisions(before, after, rng):
    """A passage round each small change, with the words that go and those that come."""
    lines = after.splitlines(keepends=True)
    tokens = [token for line in lines for token in harvest.word_tokens(line)]
    for start, gone, added in harvest.changes(before.splitlines(keepends=True), lines):
        end = start + len(added)
        left, right = words(tokens[max(0, start - 50) : start]), words(tokens[end : end + 50])
        old, new = words(gone), words(added)
        if old == new or max(len(old), len(new)) > LARGEST_CHANGE or not left:
            continue
        if not old:  # an insertion is named by the word that it follows
            old = [left.pop()]
            new = old + new
        context = rng.randint(SHORTEST, LONGEST) - len(old)
        on_left = rng.randint(0, context)
        passage = left[max(0, len(left) - on_left) :] + old + right[: context - on_left]
        if len(passage) >= SHORTEST and passage.count(old[-1]) == 1:
            yield passage, old, new


def in_letters(parts):
    letters = dict(zip(dict.fromkeys(word for part in parts for word in part), ascii_lowercase, strict=False))
    return tuple("".join(letters[word] for word in part) for part in parts)


if __name__ == "__main__":
    listed = subprocess.run(["git", "ls-files", "*.md", "lib/*.py"], cwd=ROOT, capture_output=True, check=True)
    found = {}  # a pattern belongs to the first file that has it, so no split shares one with another
    for file in listed.stdout.decode().splitlines():
        rng = Random(file)
        for before, after in pairwise(history.versions(ROOT / file)):
            for revision in revisions(before, after, rng):
                found.setdefault(in_letters(revision), file)
    with REVISIONS.open("w", newline="") as out:
        rows = [(file, *pattern) for pattern, file in found.items()]
        csv.writer(out, lineterminator="\n").writerows([("file", "passage", "old", "new"), *rows])
